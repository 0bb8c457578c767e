"""A read from DRAM starts 16 bytes into a tile, which only L1 allows."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32))
    p.circular_buffer("tiles", "bf16", pages=1, index=0)
    p.kernel("reader", "misaligned_read.cpp", compile_args=tt.accessor_args(x), runtime_args=[x])
    return p
