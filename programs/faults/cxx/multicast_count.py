"""The sender counts itself among the receivers, so its write barrier never returns."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(grid=(4, 1))
    corners = [*tt.worker_core(0, 0), *tt.worker_core(3, 0)]
    p.kernel("reader", "multicast_count.cpp", compile_args=[p.semaphore("go")], common_args=corners)
    return p
