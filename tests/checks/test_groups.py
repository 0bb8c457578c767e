"""Core groups: one recording of the compute kernel serves several cores."""

import numpy as np
import pytest

from tensix_sim import BadInput, simulate
from tensix_sim import metal as tt

TILES = [3, 2, 3, 2]  # of each core


def relu(recorded, **grouping):
    p = tt.Program(grid=(2, 2))
    x, y = p.input("x", "bf16", (32, 32 * sum(TILES))), p.output("y", "bf16", (32, 32 * sum(TILES)))
    a, out = p.circular_buffer("a", "bf16", 2), p.circular_buffer("out", "bf16", 2)

    @p.reader
    def reader(core):
        for i in tt.loop(TILES[core.index]):
            tt.cb_reserve_back(a, 1)
            tt.noc_async_read_tile(sum(TILES[: core.index]) + i, x, tt.get_write_ptr(a))
            tt.noc_async_read_barrier()
            tt.cb_push_back(a, 1)

    @p.compute(**grouping)
    def compute(core):
        recorded.append(core.index)
        tt.compute_kernel_hw_startup(a, a, out)
        tt.copy_tile_init(a)
        tt.relu_tile_init()
        for _ in tt.loop(TILES[core.index]):
            tt.cb_wait_front(a, 1)
            tt.cb_reserve_back(out, 1)
            tt.tile_regs_acquire()
            tt.copy_tile(a, 0, 0)
            tt.relu_tile(0)
            tt.tile_regs_commit()
            tt.tile_regs_wait()
            tt.pack_tile(0, out)
            tt.tile_regs_release()
            tt.cb_pop_front(a, 1)
            tt.cb_push_back(out, 1)

    @p.writer
    def writer(core):
        for i in tt.loop(TILES[core.index]):
            tt.cb_wait_front(out, 1)
            tt.noc_async_write_tile(sum(TILES[: core.index]) + i, y, tt.get_read_ptr(out))
            tt.noc_async_write_barrier()
            tt.cb_pop_front(out, 1)

    return p


def test_a_group_is_recorded_once_and_runs_the_same():
    each, first = [], []
    plain, grouped = simulate(relu(each)), simulate(relu(first, group=lambda core: TILES[core.index]))
    assert (each, first) == ([0, 1, 2, 3], [0, 1])
    assert grouped.summary == plain.summary
    np.testing.assert_array_equal(grouped.outputs["y"], plain.outputs["y"])


def test_a_core_in_the_wrong_group_runs_that_group_s_kernel():
    result = simulate(relu([], group=lambda core: 0), keep_going=True)
    assert "deadlock" in [found.code for found in result.diagnostics]


def test_a_group_must_be_a_function():
    with pytest.raises(BadInput, match="group must be a function"):
        relu([], group=[0, 1])
