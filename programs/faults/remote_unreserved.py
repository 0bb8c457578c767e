"""One core sends tiles to another without waiting to hear that there is room."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(2, 1))
    x = p.input("x", "bf16", (32, 64))
    y = p.output("y", "bf16", (32, 64))
    cb = p.circular_buffer("tiles", "bf16", pages=1)
    sent = p.semaphore("sent")

    @p.reader
    def reader(core: tt.Core) -> None:
        for i in tt.loop(2):
            tt.cb_reserve_back(cb, 1)
            page = tt.get_write_ptr(cb)
            if core.index == 0:
                tt.noc_async_read_tile(i, x, page)
                tt.noc_async_read_barrier()
                tt.noc_async_write(page, tt.get_noc_addr(1, 0, page), 2048)  # fault: remote-unreserved
                tt.noc_semaphore_inc(tt.get_noc_addr(1, 0, sent), 1)
                tt.noc_async_write_barrier()
            else:
                tt.noc_semaphore_wait_min(sent, i + 1)
                tt.cb_push_back(cb, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        if core.index == 1:
            for i in tt.loop(2):
                tt.cb_wait_front(cb, 1)
                tt.noc_async_write_tile(i, y, tt.get_read_ptr(cb))
                tt.noc_async_write_barrier()
                tt.cb_pop_front(cb, 1)

    return p
