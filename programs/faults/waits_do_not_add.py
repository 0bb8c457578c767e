"""Two waits for one page cover the same page, so the first tile is written twice."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 64))
    y = p.output("y", "bf16", (32, 64))
    cb = p.circular_buffer("tiles", "bf16", pages=2)

    @p.reader
    def reader(core: tt.Core) -> None:
        for i in tt.loop(2):
            tt.cb_reserve_back(cb, 1)
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(cb))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        for i in tt.loop(2):
            tt.cb_wait_front(cb, 1)  # the second of these should be for 2
            tt.noc_async_write_tile(i, y, tt.get_read_ptr(cb))
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb, 2)  # fault: page-unread

    return p
