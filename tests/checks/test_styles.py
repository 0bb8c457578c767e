"""Ways to synchronise cores: each passes as it is, and fails with one call changed."""

import numpy as np
import pytest

from tensix_sim import check, simulate
from tensix_sim import metal as tt
from tensix_sim.checks.arrivals import SIGNALS_REMEMBERED
from tests.checks.styles import STYLES
from tests.metal.kit import TIMINGS, blame, edited, errors, marks, places, run_both_forms, saved

WARNINGS = {"credits": [("warning", "remote-unreserved")]}

BROKEN = {
    "a barrier that is one signal short": (
        "barrier",
        {"noc_semaphore_wait_min": "tt.noc_semaphore_wait_min(full, cores * number - 1)"},
        "race",
    ),
    "a gather that is one signal short": (
        "gather for two",
        {"noc_semaphore_wait_min(full": "tt.noc_semaphore_wait_min(full, (cores - 1) * (i + 1) - 1)"},
        "race",
    ),
    "a count that never goes down": (
        "up and down",
        {"noc_semaphore_inc(on(core.index, sem": ""},
        "read-unwritten",
    ),
    "a pop before the answer": (
        "answered",
        {"own.pop_front": "", "noc_semaphore_wait(free": "own.pop_front(1)\n@"},
        "write-in-flight",
    ),
    "a credit too many": (
        "credits",
        {"credits = ": 'credits = p.semaphore("credits", 3)'},
        "remote-unreserved",
    ),
    "a credit before the pop": (
        "credits",
        {
            "noc_semaphore_inc(on(core.index - 1": "",
            "save(core.index, o": "tt.noc_semaphore_inc(on(core.index - 1, credits), 1)\n@",
        },
        "remote-unreserved",
    ),
}


@pytest.mark.parametrize("overrides", [{}, TIMINGS[1]], ids=str)
@pytest.mark.parametrize("style", STYLES)
def test_style_is_legal(style, overrides, tmp_path):
    x = np.random.default_rng(0).integers(-100, 100, (32 * 6, 32 * 7)).astype(np.float32)
    options = {"defines": {"n": 7, "width": 3}, "overrides": overrides}
    findings, result = run_both_forms(tmp_path, STYLES[style], {"x": x}, **options)
    assert [(found.severity, found.code) for found in findings] == WARNINGS.get(style, [])
    np.testing.assert_array_equal(result.outputs["y"], x)


@pytest.mark.parametrize("name", BROKEN)
def test_broken_style_is_an_error(name, tmp_path):
    style, edits, code = BROKEN[name]
    findings, _ = run_both_forms(tmp_path, edited(edits, STYLES[style]), timing_only=True)
    assert errors(findings)[0].code == code


@pytest.mark.parametrize(("short", "codes"), [(0, []), (1, ["race"])])
def test_senders_may_run_far_ahead_of_a_wait(short, codes):
    p, signals = tt.Program((3, 1)), 2 * SIGNALS_REMEMBERED
    x, count = p.input("x", "bf16", (32, 32)), p.semaphore("count")
    y, page = p.output("y", "bf16", (32, 32)), p.circular_buffer("cb", "bf16", 1).address

    @p.reader
    def reader(core):
        if core.x == 1:
            tt.noc_async_read_page(0, x, page)
            tt.noc_async_read_barrier()
        if core.x:
            for _ in tt.loop(signals):
                tt.noc_semaphore_inc(tt.get_noc_addr(0, 0, count), 1)
            tt.noc_async_atomic_barrier()
        else:
            tt.noc_semaphore_wait_min(count, signals + 1 - short)
            tt.noc_async_read(tt.get_noc_addr(1, 0, page), page, 2048)
            tt.noc_async_read_barrier()
            tt.noc_async_write_page(0, y, page)
            tt.noc_async_write_barrier()

    assert [found.code for found in check(p)] == codes


@pytest.mark.parametrize("told", [True, False])
def test_the_reader_may_send_on_a_page_that_the_writer_has_waited_for(told, tmp_path):
    send = "tt.noc_async_write_tile(i, y, out.address + i % depth * 2048)"
    edits = {
        "b = ": 'go, done = p.semaphore("go"), p.semaphore("done")',
        "cb_push_back(a": f"""
            @
            tt.noc_semaphore_wait_min(go, i + {int(told)})
            {send if told else blame("read-unwaited", send)}
            tt.noc_async_write_barrier()
            tt.noc_semaphore_set(done, i + 1)
        """,
        "def writer": """
            for o in tt.loop(n):
                tt.cb_wait_front(out, 1)
                tt.noc_semaphore_set(go, o + 1)
                tt.noc_semaphore_wait_min(done, o + 1)
                tt.cb_pop_front(out, 1)
        """,
    }
    source = edited(edits)
    assert places(check(saved(tmp_path, source)))[:1] == marks(source)


def test_scratch_memory_may_follow_a_buffer_that_is_reserved_ahead(tmp_path):
    edits = {
        "cb_reserve_back(a": """
            tt.cb_reserve_back(a, 2)
            tt.noc_async_read_tile(i, x, b.address)
        """
    }
    assert check(saved(tmp_path, edited(edits))) == []


def test_a_shard_under_a_buffer_may_be_written_by_its_tiles():
    p = tt.Program((2, 1))
    x, y = p.input("x", "bf16", (64, 32)), p.output("y", "bf16", (64, 32), memory="height_sharded")
    out, page = p.circular_buffer("out", "bf16", 1, tensor=y), p.circular_buffer("cb", "bf16", 1).address

    @p.reader
    def reader(core):
        out.reserve_back(1)
        tt.noc_async_read_page(core.x, x, page)
        tt.noc_async_read_barrier()
        tt.noc_async_write_page(core.x, y, page)
        tt.noc_async_write_barrier()
        out.push_back(1)

    assert check(p) == []


@pytest.mark.parametrize("halves", [2, 1])
def test_millions_of_parts_are_followed(halves):
    p, n = tt.Program((8, 8)), 30_000
    x, y = p.input("x", "bf16", (32, 32)), p.output("y", "bf16", (32 * 64, 32 * n))
    page = p.circular_buffer("cb", "bf16", 1).address

    @p.reader
    def reader(core):
        tt.noc_async_read_page(0, x, page)
        tt.noc_async_read_barrier()
        for i in tt.loop(n):
            for half in tt.loop(halves):
                tt.noc_async_write(page, tt.get_noc_addr(core.index * n + i, y, 1024 * half), 1024)
        tt.noc_async_write_barrier()

    assert [(found.code, found.count) for found in check(p)] == [("tile-unwritten", 64 * n)] * (2 - halves)


@pytest.mark.parametrize("wait", [tt.noc_semaphore_wait, tt.noc_semaphore_wait_min])
def test_all_reduce_over_shards(wait):
    p, n, cores = tt.Program((3, 2)), 9, 6
    x = p.input("x", "bf16", (32 * cores, 32 * n), memory="height_sharded")
    y = p.output("y", "bf16", (32 * cores, 32 * n), memory="height_sharded")
    own, out = (p.circular_buffer(each.name, "bf16", n, tensor=each) for each in (x, y))
    terms, total = p.circular_buffer("terms", "bf16", cores), p.circular_buffer("total", "bf16", 1)
    go, gathered, summed, summed_so_far = map(p.semaphore, ("go", "gathered", "summed", "summed_so_far"))

    def everyone(address):
        return tt.get_noc_multicast_addr(2, 1, 0, 0, address)

    @p.reader
    def reader(core):
        for i in tt.loop(n):
            out.reserve_back(1)
            if core.index == 0:
                terms.reserve_back(cores)
                for other in tt.loop(cores):
                    tt.noc_semaphore_inc(tt.get_noc_addr(other % 3, other // 3, go), 1)
            wait(go, i + 1)
            there = tt.get_noc_addr(0, 0, terms.address + 2048 * core.index)
            tt.noc_async_write(own.address + 2048 * i, there, 2048)
            tt.noc_async_writes_flushed()
            tt.noc_semaphore_inc(tt.get_noc_addr(0, 0, gathered), 1)
            if core.index == 0:
                wait(gathered, cores * (i + 1))
                terms.push_back(cores)
            wait(summed, i + 1)
            out.push_back(1)
        tt.noc_async_write_barrier()

    @p.compute
    def compute(core):
        tt.binary_op_init_common(terms, terms, total)
        tt.add_init(terms, terms, acc_to_dest=True)
        for _ in tt.loop(0 if core.index else n):
            terms.wait_front(cores)
            total.reserve_back(1)
            tt.acquire_dst()
            for pair in tt.loop(cores // 2):
                tt.add_tiles(terms, terms, 2 * pair, 2 * pair + 1, 0)
            tt.pack_tile(0, total)
            tt.release_dst()
            total.push_back(1)
            terms.pop_front(cores)

    @p.writer
    def writer(core):
        for o in tt.loop(0 if core.index else n):
            total.wait_front(1)
            there = everyone(out.address + 2048 * o)
            tt.noc_async_write_multicast_loopback_src(total.get_read_ptr(), there, 2048, cores)
            tt.noc_semaphore_set(summed_so_far, o + 1)
            tt.noc_semaphore_set_multicast_loopback_src(summed_so_far, everyone(summed), cores)
            tt.noc_async_write_barrier()
            total.pop_front(1)

    data = np.random.default_rng(0).integers(-9, 9, (cores, 32, 32 * n)).astype(np.float32)
    result = simulate(p, {"x": data.reshape(-1, 32 * n)})
    assert result.diagnostics == []
    np.testing.assert_array_equal(result.outputs["y"], np.tile(data.sum(axis=0), (cores, 1)))
