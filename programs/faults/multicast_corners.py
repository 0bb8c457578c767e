"""NoC 1 runs the other way, so its rectangles start at the high corner. This one wraps around the chip."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(3, 1))
    go = p.semaphore("go")

    @p.writer
    def writer(core: tt.Core) -> None:
        if core.x == 0:
            tt.noc_semaphore_set(go, 1)
            others = tt.get_noc_multicast_addr(1, 0, 2, 0, go)
            tt.noc_semaphore_set_multicast(go, others, 2)  # fault: multicast-corners
            tt.noc_async_write_barrier()
        else:
            tt.noc_semaphore_wait(go, 1)

    return p
