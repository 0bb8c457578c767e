"""Three cores signal, and the fourth waits for exactly two: it can miss that moment."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(4, 1))
    done = p.semaphore("done")

    @p.reader
    def reader(core: tt.Core) -> None:
        if core.index == 0:
            tt.noc_semaphore_wait(done, 2)  # fault: semaphore-overshoot
        else:
            tt.noc_semaphore_inc(tt.get_noc_addr(0, 0, done), 1)
            tt.noc_async_atomic_barrier()

    return p
