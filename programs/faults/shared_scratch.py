"""The reader and the writer use one page as scratch memory, in no certain order."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32))
    y = p.output("y", "bf16", (32, 32))
    cb = p.circular_buffer("tiles", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.noc_async_read_tile(0, x, tt.get_write_ptr(cb))
        tt.noc_async_read_barrier()  # this tells the writer nothing

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb))  # fault: race
        tt.noc_async_write_barrier()

    return p
