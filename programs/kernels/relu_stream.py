"""ReLU over a stream of tiles: the smallest complete set of three kernels."""

from typing import Any

import numpy as np

from tensix_sim import metal as tt


def build(tiles: int = 256, depth: int = 2) -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32 * tiles))
    y = p.output("y", "bf16", (32, 32 * tiles))
    cb_in = p.circular_buffer("in", "bf16", pages=depth)
    cb_out = p.circular_buffer("out", "bf16", pages=depth)

    @p.reader
    def reader(core: tt.Core) -> None:
        for i in tt.loop(tiles):
            tt.cb_reserve_back(cb_in, 1)
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(cb_in))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb_in, 1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(cb_in, cb_in, cb_out)
        tt.copy_tile_init(cb_in)
        tt.relu_tile_init()
        for _ in tt.loop(tiles):
            tt.cb_wait_front(cb_in, 1)
            tt.cb_reserve_back(cb_out, 1)
            tt.tile_regs_acquire()
            tt.copy_tile(cb_in, 0, 0)
            tt.relu_tile(0)
            tt.tile_regs_commit()
            tt.tile_regs_wait()
            tt.pack_tile(0, cb_out)
            tt.tile_regs_release()
            tt.cb_pop_front(cb_in, 1)
            tt.cb_push_back(cb_out, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        for i in tt.loop(tiles):
            tt.cb_wait_front(cb_out, 1)
            tt.noc_async_write_tile(i, y, tt.get_read_ptr(cb_out))
            tt.noc_async_write_barrier()
            tt.cb_pop_front(cb_out, 1)

    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": np.maximum(inputs["x"], 0)}
