"""Each kernel counts its own NoC's acknowledgements, so two on one NoC miscount each other's."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 64))
    left, right = (p.circular_buffer(name, "bf16", pages=1) for name in ("left", "right"))

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.noc_async_read_page(0, x, tt.get_write_ptr(left))
        tt.noc_async_read_barrier()

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.noc_async_read_page(1, x, tt.get_write_ptr(right), noc=0)  # fault: shared-noc
        tt.noc_async_read_barrier(0)

    return p
