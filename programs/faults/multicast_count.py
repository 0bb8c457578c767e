"""The sender counts itself among the receivers, so its write barrier never returns."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(4, 1))
    go = p.semaphore("go")

    @p.reader
    def reader(core: tt.Core) -> None:
        if core.index == 0:
            tt.noc_semaphore_set(go, 1)
            everyone = tt.get_noc_multicast_addr(0, 0, 3, 0, go)
            tt.noc_semaphore_set_multicast(go, everyone, 4)  # fault: multicast-count
            tt.noc_async_write_barrier()
        else:
            tt.noc_semaphore_wait(go, 1)

    return p
