"""A read from DRAM starts 16 bytes into a tile, which only L1 allows."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32))
    cb = p.circular_buffer("tiles", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb, 1)
        tt.noc_async_read(tt.get_noc_addr(0, x, 16), tt.get_write_ptr(cb), 32)  # fault: misaligned
        tt.noc_async_read_barrier()

    return p
