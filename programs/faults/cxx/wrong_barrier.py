"""The reader waits for its writes instead of its reads, and pushes a page that is still empty."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 128))
    y = p.output("y", "bf16", (32, 128))
    cb = p.circular_buffer("tiles", "bf16", pages=2)
    reader, writer = "wrong_barrier.cpp", "../../kernels/cxx/write_tiles.cpp"
    p.kernel("reader", reader, compile_args=[cb, *tt.accessor_args(x)], runtime_args=[x, 4])
    p.kernel("writer", writer, compile_args=[cb, *tt.accessor_args(y)], runtime_args=[y, 4])
    return p
