"""A read's size is given in elements, so only half of the page is filled."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32))
    y = p.output("y", "bf16", (32, 32))
    cb = p.circular_buffer("tiles", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb, 1)
        tt.noc_async_read(tt.get_noc_addr(0, x), tt.get_write_ptr(cb), 32 * 32)  # a tile has 2,048 bytes
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(cb, 1)
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb))  # fault: read-unwritten
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb, 1)

    return p
