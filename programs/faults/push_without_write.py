"""A page is pushed and read, but nothing was ever written to it."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    y = p.output("y", "bf16", (32, 32))
    cb = p.circular_buffer("tiles", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb, 1)
        tt.cb_push_back(cb, 1)  # the read that should fill it is missing

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(cb, 1)
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb))  # fault: read-unwritten
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb, 1)

    return p
