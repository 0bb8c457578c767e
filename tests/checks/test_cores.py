"""Kernels that span cores: multicast, semaphores, remote reads and shards."""

import numpy as np
import pytest

from tensix_sim import check, simulate
from tensix_sim import metal as tt
from tests.metal.kit import TIMINGS, blame, edited, errors, marks, outcome, places, run_both_forms, saved

BROADCAST = """\
from tensix_sim import metal as tt

def build(n=5, depth=2):
    p = tt.Program((2, 2))
    x = p.input("x", "bf16", (32, 32 * n))
    y = p.output("y", "bf16", (32 * 4, 32 * n))
    cb = p.circular_buffer("cb", "bf16", depth)
    ready, sent = p.semaphore("ready"), p.semaphore("sent")

    def everyone(address):
        return tt.get_noc_multicast_addr(0, 0, 1, 1, address)

    def send(i, page):
        tt.noc_async_read_tile(i, x, page)
        tt.noc_async_read_barrier()
        tt.noc_semaphore_wait(ready, 3)
        tt.noc_semaphore_set(ready, 0)
        tt.noc_async_write_multicast(page, everyone(page), 2048, 3)
        tt.noc_semaphore_set(sent, 1)
        tt.noc_semaphore_set_multicast(sent, everyone(sent), 3)
        tt.noc_async_write_barrier()

    def receive():
        tt.noc_semaphore_set(sent, 0)
        tt.noc_semaphore_inc(tt.get_noc_addr(0, 0, ready), 1)
        tt.noc_semaphore_wait(sent, 1)

    @p.reader
    def reader(core):
        for i in tt.loop(n):
            tt.cb_reserve_back(cb, 1)
            receive() if core.index else send(i, tt.get_write_ptr(cb))
            tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core):
        for o in tt.loop(n):
            tt.cb_wait_front(cb, 1)
            tt.noc_async_write_tile(core.index * n + o, y, tt.get_read_ptr(cb))
            tt.noc.async_write_barrier()
            tt.cb_pop_front(cb, 1)

    return p
"""

FAULTS = {
    "the flag is reset while it is being sent": {
        "noc_semaphore_set_multicast": "@\n" + blame("write-in-flight", "tt.noc_semaphore_set(sent, 0)")
    },
    "too many receivers": {
        "noc_async_write_multicast": blame(
            "multicast-count",
            "tt.noc_async_write_multicast(page, everyone(page), 2048, 4)",
        )
    },
    "too few receivers": {
        "noc_semaphore_set_multicast": blame(
            "multicast-count",
            "tt.noc_semaphore_set_multicast_loopback_src(sent, everyone(sent), 3)",
        )
    },
    "stepped past": {
        "noc_semaphore_inc": "tt.noc_semaphore_inc(tt.get_noc_addr(0, 0, ready), 2)",
        "noc_semaphore_wait(ready": blame("semaphore-overshoot"),
    },
    "never reset": {"noc_semaphore_set(ready": "", "noc_semaphore_wait(ready": blame("semaphore-overshoot")},
    "one signal short": {"noc_semaphore_wait(ready": blame("deadlock", "tt.noc_semaphore_wait(ready, 4)")},
    "signal before reserving": {
        "cb_reserve_back": "core.index or @",
        "noc_semaphore_wait(sent": "@\ntt.cb_reserve_back(cb, 1)",
        "noc_async_write_multicast": blame("remote-unreserved"),
    },
    "reset after inviting": {
        "noc_semaphore_set(sent, 0": "",
        "noc_semaphore_inc": "@\ntt.noc_semaphore_set(sent, 0)",
        "noc_semaphore_set_multicast": blame("race"),
    },
    "flag on the other NoC": {
        "noc_semaphore_set_multicast": "tt.noc_semaphore_set_multicast(sent, everyone(sent), 3, noc=1)\n"
        "tt.noc_async_write_barrier(1)",
        "cb_push_back": blame("race"),
    },
    "two writers": {
        "noc_async_write_tile": blame(
            "tile-two-writers", "tt.noc_async_write_tile(core.x * n + o, y, cb.get_read_ptr())"
        )
    },
    "a core left out": {
        "y = ": 'y = p.output("y", "bf16", (32 * 5, 32 * n))',
        "noc_async_write_tile": blame("tile-unwritten"),
    },
}


def whole_numbers(*shape):
    return np.random.default_rng(0).integers(-100, 100, shape).astype(np.float32)


@pytest.mark.parametrize("overrides", [{}, *TIMINGS[:3]], ids=str)
def test_multicast_reaches_every_core(overrides, tmp_path):
    x = whole_numbers(32, 160)
    findings, result = run_both_forms(tmp_path, BROADCAST, {"x": x}, overrides=overrides)
    assert findings == []
    np.testing.assert_array_equal(result.outputs["y"], np.tile(x, (4, 1)))


@pytest.mark.parametrize("name", FAULTS)
def test_fault_across_cores(name, tmp_path):
    source = edited(FAULTS[name], BROADCAST)
    findings, _ = run_both_forms(tmp_path, source, defines={"n": 23}, timing_only=True)
    assert places(errors(findings))[:1] == marks(source), "\n".join(map(str, findings))
    slow = outcome(saved(tmp_path, source), defines={"n": 23}, overrides=TIMINGS[1])[0]
    assert slow == findings


def test_long_multicast_is_checked_by_its_steady_state(tmp_path):
    assert check(saved(tmp_path, BROADCAST), defines={"n": 500_000}) == []


def test_core_reads_its_neighbours_l1():
    p = tt.Program((3, 1))
    x, y = p.input("x", "bf16", (32, 96)), p.output("y", "bf16", (32, 96))
    own, fetched = (p.circular_buffer(name, "bf16", 1) for name in ("own", "fetched"))
    loaded = p.semaphore("loaded")

    @p.reader
    def reader(core):
        tt.noc_async_read_page(core.x, x, own.get_write_ptr())
        tt.noc_async_read_barrier()
        tt.noc_semaphore_inc(tt.get_noc_addr((core.x - 1) % 3, 0, loaded), 1)
        tt.noc_semaphore_wait_min(loaded, 1)
        tt.noc_async_read(
            tt.get_noc_addr((core.x + 1) % 3, 0, own.get_read_ptr()), fetched.get_write_ptr(), 2048
        )
        tt.noc_async_read_barrier()
        tt.noc_async_write_page(core.x, y, fetched.get_read_ptr())
        tt.noc_async_full_barrier()

    data = whole_numbers(32, 96)
    result = simulate(p, {"x": data})
    assert result.diagnostics == []
    np.testing.assert_array_equal(result.outputs["y"], np.roll(data, -32, axis=1))


def sharded_relu(memory, shape, short=0):
    p = tt.Program((2, 2))
    x, y = p.input("x", "bf16", shape, memory=memory), p.output("y", "bf16", shape, memory=memory)
    tiles = x.shard[0] * x.shard[1]
    cb_in, cb_out = (p.circular_buffer(each.name, "bf16", tiles, tensor=each) for each in (x, y))
    p.reader(lambda core: cb_in.push_back(tiles))

    @p.compute
    def compute(core):
        tt.init_sfpu(cb_in, cb_out)
        tt.relu_tile_init()
        for _ in tt.loop(tiles - short):
            cb_in.wait_front(1)
            cb_out.reserve_back(1)
            tt.acquire_dst()
            tt.copy_tile(cb_in, 0, 0)
            tt.relu_tile(0)
            tt.pack_tile(0, cb_out)
            tt.release_dst()
            cb_out.push_back(1)
            cb_in.pop_front(1)

    return p


@pytest.mark.parametrize("memory", ["height_sharded", "width_sharded", "block_sharded"])
@pytest.mark.parametrize("shape", [(128, 256), (150, 70)])
def test_buffers_on_shards(memory, shape):
    x = whole_numbers(*shape)
    result = simulate(sharded_relu(memory, shape), {"x": x})
    assert result.diagnostics == []
    np.testing.assert_array_equal(result.outputs["y"], np.maximum(x, 0))


def test_shard_with_a_tile_never_written():
    (found,) = check(sharded_relu("block_sharded", (128, 128), short=1))
    assert (found.code, "4 of its 16 tiles missing" in found.message) == ("tile-unwritten", True)


@pytest.mark.parametrize("memory", ["l1", "height_sharded", "width_sharded", "block_sharded"])
def test_pages_of_a_tensor_in_l1(memory, tmp_path):
    placed = f'(64, 96), memory="{memory}", grid=(2, 2))'
    source = edited(
        {"x = ": f'x = p.input("x", "bf16", {placed}', "y = ": f'y = p.output("y", "bf16", {placed}'}
    )
    x = whole_numbers(64, 96)
    np.testing.assert_array_equal(simulate(saved(tmp_path, source), {"x": x}).outputs["y"], np.maximum(x, 0))


def test_work_is_split_as_ttnn_does():
    assert tt.split_work_to_cores((2, 2), 6) == [range(2), range(2, 4), range(4, 5), range(5, 6)]
    assert [len(share) for share in tt.split_work_to_cores((2, 2), 2, row_wise=False)] == [1, 0, 1, 0]


@pytest.mark.parametrize(("faulty", "count"), [("True", 24), ("core.index == 2", 6), ("core.x", 12)])
def test_counts_add_up_over_cores_that_are_alike(faulty, count, tmp_path):
    edits = {
        "p = ": "p = tt.Program((2, 2))",
        "y = ": 'y = p.output("y", "bf16", (32 * 4, 32 * n))',
        "noc_async_read_barrier": f"{faulty} or @",
        "noc_async_write_tile": "tt.noc_async_write_tile(core.index * n + o, y, out.get_read_ptr())",
    }
    (found,) = check(saved(tmp_path, edited(edits)))
    assert (found.code, found.count) == ("read-in-flight", count)


@pytest.mark.parametrize("flushed", [False, True])
def test_a_signal_does_not_tell_the_sender_that_its_source_is_free(flushed):
    p = tt.Program((2, 1))
    x, sent = p.input("x", "bf16", (32, 64)), p.semaphore("sent")
    source, target = p.circular_buffer("source", "bf16", 1), p.circular_buffer("target", "bf16", 2)

    @p.reader
    def reader(core):
        for i in tt.loop(0 if core.x else 2):
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(source))
            tt.noc_async_read_barrier()
            there = tt.get_noc_addr(1, 0, tt.get_write_ptr(target) + 2048 * i)
            tt.noc_async_write(tt.get_write_ptr(source), there, 2048)
            tt.noc_semaphore_inc(tt.get_noc_addr(1, 0, sent), 1)
            if flushed:
                tt.noc_async_writes_flushed()
        tt.noc_async_full_barrier()

    assert [found.code for found in check(p)] == ([] if flushed else ["write-in-flight"])


def gather(root, awaited, in_turn=False):
    """Three cores send a tile each to `root`, which writes tile k out once `awaited(k)` have signalled."""
    p = tt.Program((4, 1))
    x, y = p.input("x", "bf16", (32, 96)), p.output("y", "bf16", (32, 96))
    cb, arrived, turn = p.circular_buffer("cb", "bf16", 3), p.semaphore("arrived"), p.semaphore("turn")
    senders = [core for core in range(4) if core != root]

    @p.reader
    def reader(core):
        if core.x == root:
            for k in range(3):
                tt.noc_semaphore_wait_min(arrived, awaited(k))
                tt.noc_async_write_page(k, y, cb.get_read_ptr() + 2048 * k)
        else:
            k = senders.index(core.x)
            page = cb.get_write_ptr() + 2048 * k
            tt.noc_async_read_page(k, x, page)
            tt.noc_async_read_barrier()
            tt.noc_semaphore_wait_min(turn, int(in_turn and k > 0))
            tt.noc_async_write(page, tt.get_noc_addr(root, 0, page), 2048)
            tt.noc_async_write_barrier()
            tt.noc_semaphore_inc(tt.get_noc_addr(root, 0, arrived), 1)
            if in_turn and k < 2:
                tt.noc_semaphore_inc(tt.get_noc_addr(senders[k + 1], 0, turn), 1)
        tt.noc_async_full_barrier()

    return p


@pytest.mark.parametrize("root", range(4))
def test_a_count_does_not_say_which_senders_have_signalled(root):
    assert [(found.code, found.count) for found in check(gather(root, lambda k: k + 1))] == [("race", 2)]
    x = whole_numbers(32, 96)
    for program in (gather(root, lambda k: 3), gather(root, lambda k: k + 1, in_turn=True)):
        result = simulate(program, {"x": x})
        assert result.diagnostics == []
        np.testing.assert_array_equal(result.outputs["y"], x)


def two_cores(work):
    p = tt.Program((2, 1))
    x, y = p.input("x", "bf16", (32, 32)), p.output("y", "bf16", (32, 32))
    scratch, turn = p.scratch("scratch", "bf16", (32, 32)), p.semaphore("turn")
    page = p.circular_buffer("cb", "bf16", 1).address

    def copy(source, target, start=0, size=2048):
        tt.noc_async_read_page(0, source, page)
        tt.noc_async_read_barrier()
        tt.noc_async_write(page + start, tt.get_noc_addr(0, target, start), size)
        tt.noc_async_write_barrier()

    p.reader(lambda core: work(core.x, copy, x, y, scratch, turn))
    return [found.message for found in check(p)]


def test_cores_may_share_a_tile_but_not_its_bytes():
    assert two_cores(lambda core, copy, x, y, *_: copy(x, y, 1024 * core, 1024)) == []
    assert two_cores(lambda core, copy, x, y, *_: copy(x, y, 512 * core, 1536)) == [
        "cores (0, 0) and (1, 0) both write byte 512 of tile 0 of 'y'"
    ]
    assert two_cores(lambda core, copy, x, y, *_: copy(x, y, 512 * core, 2048 - 512 * core)) == [
        "cores (0, 0) and (1, 0) both write byte 512 of tile 0 of 'y'"
    ]


@pytest.mark.parametrize("from_input", [True, False])
def test_cores_hand_a_temporary_on(from_input):
    def relay(core, copy, x, y, scratch, turn):
        tt.noc_semaphore_wait_min(turn, core)
        copy(x if from_input and not core else scratch, scratch)
        if core:
            copy(scratch, y)
        else:
            tt.noc_semaphore_inc(tt.get_noc_addr(1, 0, turn), 1)
            tt.noc_async_atomic_barrier()

    assert two_cores(relay) == ([] if from_input else ["tile 0 of 'scratch' is read before it is written"])


def test_multicasts_take_linked_where_metalium_does(tmp_path):
    edits = {
        "noc_async_write_multicast": "tt.noc_async_write_multicast(page, everyone(page), 2048, 3, True, 0)"
    }
    assert check(saved(tmp_path, edited(edits, BROADCAST))) == []
