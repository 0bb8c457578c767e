"""Each core signals its right-hand neighbour, but the last has none."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(2, 1))
    turn = p.semaphore("turn")

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.noc_semaphore_inc(tt.get_noc_addr(core.x + 1, 0, turn), 1)  # fault: no-such-core
        tt.noc_async_atomic_barrier()

    return p
