"""The compute kernel tries to read from DRAM, which only the reader and the writer can."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32))
    cb = p.circular_buffer("tiles", "bf16", pages=1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.noc_async_read_tile(0, x, cb.address)  # fault: wrong-kernel

    return p
