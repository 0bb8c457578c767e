"""A linked multicast is not acknowledged until the next one closes its link, so the barrier never returns."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(3, 1))
    first, second = p.semaphore("first", 1), p.semaphore("second", 1)

    @p.reader
    def reader(core: tt.Core) -> None:
        if core.x == 0:
            tt.noc_semaphore_set_multicast(first, tt.get_noc_multicast_addr(1, 0, 2, 0, first), 2, True)
            tt.noc_async_write_barrier()  # fault: open-link
            tt.noc_semaphore_set_multicast(second, tt.get_noc_multicast_addr(1, 0, 2, 0, second), 2)
            tt.noc_async_write_barrier()

    return p
