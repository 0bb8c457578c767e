"""Two cores send a tile each, and the receiver takes the first signal to be the first core's."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(3, 1))
    x = p.input("x", "bf16", (32, 64))
    y = p.output("y", "bf16", (32, 64))
    cb = p.circular_buffer("tiles", "bf16", pages=2)
    arrived = p.semaphore("arrived")

    @p.reader
    def reader(core: tt.Core) -> None:
        if core.x < 2:
            page = tt.get_write_ptr(cb) + core.x * cb.page_bytes
            tt.noc_async_read_tile(core.x, x, page)
            tt.noc_async_read_barrier()
            tt.noc_async_write(page, tt.get_noc_addr(2, 0, page), cb.page_bytes)
            tt.noc_async_write_barrier()
            tt.noc_semaphore_inc(tt.get_noc_addr(2, 0, arrived), 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        if core.x == 2:
            for i in tt.loop(2):
                tt.noc_semaphore_wait_min(arrived, i + 1)  # it should wait for both
                tt.noc_async_write_tile(i, y, tt.get_read_ptr(cb) + i * cb.page_bytes)  # fault: race
            tt.noc_async_write_barrier()

    return p
