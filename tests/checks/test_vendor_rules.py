"""What the NoC orders and what memory allows. Each fault has a legal twin, which must draw no finding."""

import numpy as np
import pytest

from tensix_sim import check
from tensix_sim import metal as tt
from tensix_sim.run.bundled import bundled_programs
from tests.checks.test_cores import BROADCAST
from tests.metal.kit import RELU, blame, edited, marks, outcome, places, run_both_forms, saved

HAND_OVER = """\
from tensix_sim import metal as tt

def build():
    p = tt.Program((2, 1))
    x, y = p.input("x", "bf16", (32, 32)), p.output("y", "bf16", (32, 32))
    cb = p.circular_buffer("cb", "bf16", 1)
    sent = p.semaphore("sent")

    @p.reader
    def reader(core):
        page = tt.get_write_ptr(cb)
        if core.x == 0:
            tt.noc_async_read_page(0, x, page)
            tt.noc_async_read_barrier()
            tt.noc_async_write(page, tt.get_noc_addr(1, 0, page), 2048)
            tt.noc_async_write_barrier()
            tt.noc_semaphore_inc(tt.get_noc_addr(1, 0, sent), 1)
            tt.noc_async_atomic_barrier()
        else:
            tt.noc_semaphore_wait(sent, 1)
            tt.noc_async_write_page(0, y, page)
            tt.noc_async_writes_flushed()

    return p
"""
LINKED = "tt.noc_async_write_multicast(page, everyone(page), 2048, 3, True)"


def example(name):
    return bundled_programs()[f"faults/{name}"].read_text().replace("# fault: ", "# was: ")


# The source, the edits that break it, those that make its twin, and the chip.
PAIRS = {
    "an increment passes a write": (
        HAND_OVER,
        {
            "noc_async_write_barrier": "",
            "noc_semaphore_inc": blame("race") + "\ntt.noc_async_write_barrier()",
        },
        {"noc_async_write_barrier": "tt.noc_async_writes_flushed()"},
        "wormhole",
    ),
    "an increment is in flight at exit": (
        HAND_OVER,
        {"noc_async_atomic_barrier": "", "noc_semaphore_inc": blame("exit-in-flight")},
        {"noc_async_atomic_barrier": "tt.noc_async_full_barrier()"},
        "wormhole",
    ),
    "a flag passes its data": (
        BROADCAST,
        {"noc_semaphore_set_multicast": blame("race")},
        {"noc_async_write_multicast": LINKED},
        "blackhole",
    ),
    "a barrier inside a link": (
        BROADCAST,
        {"noc_async_write_multicast": f"{LINKED}\n" + blame("open-link", "tt.noc_async_write_barrier()")},
        {"noc_async_write_multicast": f"{LINKED}\ntt.noc_async_writes_flushed()"},
        "wormhole",
    ),
    "corners in the other NoC's order": (
        example("multicast_corners"),
        {"noc_semaphore_set_multicast": blame("multicast-corners")},
        {"others =": "others = tt.get_noc_multicast_addr(2, 0, 1, 0, go)"},
        "wormhole",
    ),
    "both kernels on one NoC": (
        example("one_noc_for_both"),
        {"noc_async_read_page(1": blame("shared-noc")},
        {
            "noc_async_read_page(1": "tt.noc_async_read_page(1, x, tt.get_write_ptr(right))",
            "noc_async_read_barrier(0": "tt.noc_async_read_barrier()",
        },
        "wormhole",
    ),
    "a write that has not left at exit": (
        HAND_OVER,
        {"noc_async_writes_flushed": "", "noc_async_write_page": blame("exit-in-flight")},
        {},
        "wormhole",
    ),
    "addresses that are not congruent": (
        RELU,
        {
            "noc_async_read_barrier": "@\n"
            + blame("misaligned", "tt.noc_async_read(tt.get_noc_addr(i, x, 16), tt.get_write_ptr(a), 16)")
            + "\n@"
        },
        {
            "noc_async_read_barrier": "@\n"
            "tt.noc_async_read(tt.get_noc_addr(i, x, 8), tt.get_write_ptr(a) + 8, 8)\n@"
        },
        "wormhole",
    ),
    "a read runs into the next buffer": (
        RELU,
        {
            "noc_async_read_barrier": "@\n"
            + blame("bad-address", "tt.noc_async_read_page(i, x, tt.get_write_ptr(a) + 2 * 2048)")
            + "\n@"
        },
        {"noc_async_read_barrier": "@\ntt.noc_async_read_page(i, x, tt.get_write_ptr(b))\n@"},
        "wormhole",
    ),
    "the tail of a page is from the last lap": (
        RELU,
        {
            "noc_async_read_tile": "size = 2048 - 1024 * (i // depth % 2)\n"
            "tt.noc_async_read(tt.get_noc_addr(i, x), tt.get_write_ptr(a), size)",
            "copy_tile(": blame("read-stale"),
        },
        {"noc_async_read_tile": "tt.noc_async_read(tt.get_noc_addr(i, x), tt.get_write_ptr(a), 2048)"},
        "wormhole",
    ),
    "a page is overwritten through its alias": (
        example("aliased_buffers"),
        {"noc_async_write_page": blame("buffer-overlap")},
        {"noc_async_write_page": "tt.noc_async_write_page(0, y, tt.get_read_ptr(second))"},
        "wormhole",
    ),
    "the writer changes a tile that the reader may be reading": (
        RELU,
        {
            "y = ": '@\nz = p.scratch("z", "bf16", (32, 32))',
            "noc_async_read_tile": "@\n" + blame("race", "tt.noc_async_read_tile(0, z, tt.get_write_ptr(b))"),
            "noc_async_write_tile": "@\ntt.noc_async_write_tile(0, z, tt.get_read_ptr(out))",
        },
        {"noc_async_read_tile": "@\ntt.noc_async_read_tile(0, x, tt.get_write_ptr(b))"},
        "wormhole",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_fault_is_found_at_its_line_and_its_twin_is_not(name, tmp_path):
    source, breaking, mending, chip = PAIRS[name]
    broken = edited(breaking, source)
    found = outcome(saved(tmp_path, broken), chip=chip)[0]
    assert marks(broken)[0] in places(found), "\n".join(map(str, found))
    assert run_both_forms(tmp_path, edited(mending, source), chip=chip)[0] == []


def test_a_rule_that_the_released_docs_lacked_only_warns_a_python_kernel():
    for name in ("multicast_corners", "barrier_while_linked", "one_noc_for_both", "aliased_buffers"):
        assert {found.severity for found in check(f"faults/{name}")} == {"warning"}


def test_a_deadlock_leads_with_the_core_that_never_signals(tmp_path):
    source = edited({"noc_semaphore_inc": "core.index == 2 or @"}, BROADCAST)
    first = check(saved(tmp_path, source.replace("receive()", "receive(core)")))[0]
    assert first.code == "deadlock" and "the reader of core (0, 1) never signals" in first.message
    assert "pages" not in first.fix


def shard_program(tiles):
    """It fills a shard through a buffer, and reads it back by page."""
    p = tt.Program()
    x, y = p.input("x", "bf16", (32, 64)), p.output("y", "bf16", (32, 64))
    shard = p.output("shard", "bf16", (32, 64), memory="height_sharded")
    cb, out = p.circular_buffer("cb", "bf16", 2, tensor=shard), p.circular_buffer("out", "bf16", 1)

    @p.reader
    def reader(core):
        for tile in range(tiles):
            tt.cb_reserve_back(cb, 1)
            tt.noc_async_read_page(tile, x, tt.get_write_ptr(cb))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core):
        tt.cb_wait_front(cb, tiles)
        for tile in range(2):
            tt.noc_async_read_page(tile % tiles, shard, tt.get_write_ptr(out))
            tt.noc_async_read_barrier()
            tt.noc_async_write_page(tile, y, tt.get_write_ptr(out))
            tt.noc_async_write_barrier()
        tt.cb_pop_front(cb, tiles)

    return p


def test_a_shard_is_the_same_bytes_by_buffer_and_by_page_and_must_be_whole():
    x = np.arange(2048, dtype=np.float32).reshape(32, 64) % 97
    findings, result = outcome(shard_program(2), {"x": x})
    assert findings == []
    np.testing.assert_array_equal(result.outputs["y"], x)
    assert [found.code for found in check(shard_program(1))] == ["tile-unwritten"]
