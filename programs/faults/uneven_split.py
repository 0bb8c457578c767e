"""Five tiles are split over two cores by rounding down, so the last is never written."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(2, 1))
    x = p.input("x", "bf16", (32, 160))
    y = p.output("y", "bf16", (32, 160))
    cb = p.circular_buffer("tiles", "bf16", pages=2)
    each = x.tiles // 2

    @p.reader
    def reader(core: tt.Core) -> None:
        for i in tt.loop(each):
            tt.cb_reserve_back(cb, 1)
            tt.noc_async_read_tile(core.index * each + i, x, tt.get_write_ptr(cb))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        for i in tt.loop(each):
            tt.cb_wait_front(cb, 1)
            tt.noc_async_write_tile(core.index * each + i, y, tt.get_read_ptr(cb))  # fault: tile-unwritten
            tt.noc_async_write_barrier()
            tt.cb_pop_front(cb, 1)

    return p
