"""The writer skips a tile by popping it, without waiting for it first."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 64))
    y = p.output("y", "bf16", (32, 32))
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
        tt.cb_pop_front(cb, 1)  # fault: pop-unwaited
        tt.cb_wait_front(cb, 1)
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb))
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb, 1)

    return p
