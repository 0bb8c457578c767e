"""One read takes two tiles, but neighbouring tiles lie in different DRAM banks."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 64))
    cb = p.circular_buffer("tiles", "bf16", pages=2)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb, 2)
        tt.noc_async_read(tt.get_noc_addr(0, x), tt.get_write_ptr(cb), 4096)  # fault: bad-address
        tt.noc_async_read_barrier()

    return p
