"""Softmax along rows of any width that fits L1, with the maximum subtracted and the padding masked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tensix_sim import metal as tt


@contextmanager
def tile_into(cb: tt.CircularBuffer) -> Iterator[None]:
    """Push to `cb` what the body leaves in Dst slot 0."""
    tt.tile_regs_acquire()
    yield
    tt.tile_regs_commit()
    tt.cb_reserve_back(cb, 1)
    tt.tile_regs_wait()
    tt.pack_tile(0, cb)
    tt.tile_regs_release()
    tt.cb_push_back(cb, 1)


def build(rows: int = 128, cols: int = 200) -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (rows, cols))
    y = p.output("y", "bf16", (rows, cols))
    width, last = x.tile_cols, x.tile_cols - 1
    cb_in, cb_exp = (p.circular_buffer(name, "bf16", width) for name in ("in", "exp"))
    cb_scaler, cb_mask, cb_edge, cb_max, cb_recip = (
        p.circular_buffer(name, "bf16", 1) for name in ("scaler", "mask", "edge", "max", "recip")
    )
    cb_out = p.circular_buffer("out", "bf16", 2)
    # A row's last tile is taken from `edge`, where its padding is minus infinity.
    masked_row = ((cb_in, last), (cb_edge, 1))

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.generate_reduce_scaler(cb_scaler, 1.0)
        tt.generate_padding_mask(cb_mask, cols=cols - 32 * last, real=0.0, padding=-np.inf)
        for row in tt.loop(x.tile_rows):
            tt.cb_reserve_back(cb_in, width)
            for i in tt.loop(width):
                tt.noc_async_read_page(row * width + i, x, tt.get_write_ptr(cb_in) + i * cb_in.page_bytes)
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb_in, width)

    def row_maximum() -> None:
        tt.cb_wait_front(cb_in, width)
        tt.add_init(cb_in, cb_mask)
        with tile_into(cb_edge):
            tt.add_tiles(cb_in, cb_mask, last, 0, 0)
        tt.cb_wait_front(cb_edge, 1)  # unpack is another thread than pack, so compute waits for itself
        tt.reduce_init("max", "row", cb_in, cb_scaler, cb_max)
        with tile_into(cb_max):
            for cb, count in masked_row:
                for i in tt.loop(count):
                    tt.reduce_tile("max", "row", cb, cb_scaler, i, 0, 0)
        tt.reduce_uninit()

    def exponentials() -> None:
        tt.cb_wait_front(cb_max, 1)
        tt.sub_bcast_cols_init(cb_in, cb_max)
        tt.exp_tile_init()
        for cb, count in masked_row:
            for i in tt.loop(count):
                with tile_into(cb_exp):
                    tt.sub_tiles_bcast_cols(cb, cb_max, i, 0, 0)
                    tt.exp_tile(0)
        tt.cb_pop_front(cb_in, width)
        tt.cb_pop_front(cb_edge, 1)
        tt.cb_pop_front(cb_max, 1)

    def normalise() -> None:
        tt.cb_wait_front(cb_exp, width)
        tt.reduce_init("sum", "row", cb_exp, cb_scaler, cb_recip)
        tt.recip_tile_init()
        with tile_into(cb_recip):
            for i in tt.loop(width):
                tt.reduce_tile("sum", "row", cb_exp, cb_scaler, i, 0, 0)
            tt.recip_tile(0)
        tt.reduce_uninit()
        tt.cb_wait_front(cb_recip, 1)
        tt.mul_bcast_cols_init(cb_exp, cb_recip)
        for i in tt.loop(width):
            with tile_into(cb_out):
                tt.mul_tiles_bcast_cols(cb_exp, cb_recip, i, 0, 0)
        tt.cb_pop_front(cb_exp, width)
        tt.cb_pop_front(cb_recip, 1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(cb_in, cb_mask, cb_out)
        tt.cb_wait_front(cb_scaler, 1)  # constant tiles are never popped
        tt.cb_wait_front(cb_mask, 1)
        for _ in tt.loop(x.tile_rows):
            for stage in (row_maximum, exponentials, normalise):
                with tt.zone(stage.__name__):
                    stage()

    @p.writer
    def writer(core: tt.Core) -> None:
        for i in tt.loop(y.tiles):
            tt.cb_wait_front(cb_out, 1)
            tt.noc_async_write_page(i, y, tt.get_read_ptr(cb_out))
            tt.noc_async_write_barrier()
            tt.cb_pop_front(cb_out, 1)

    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    x = inputs["x"].astype(np.float64)
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return {"y": powers / powers.sum(axis=1, keepdims=True)}
