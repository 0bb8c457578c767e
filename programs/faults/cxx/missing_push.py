"""The reader pushes two tiles, but compute waits for three."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 96))
    y = p.output("y", "bf16", (32, 96))
    cb_in = p.circular_buffer("in", "bf16", pages=2, index=0)
    cb_out = p.circular_buffer("out", "bf16", pages=2, index=16)
    reader, writer = "../../kernels/cxx/read_tiles.cpp", "../../kernels/cxx/write_tiles.cpp"
    p.kernel("reader", reader, compile_args=[cb_in, *tt.accessor_args(x)], runtime_args=[x, 2])  # one short
    p.kernel("compute", "missing_push.cpp")
    p.kernel("writer", writer, compile_args=[cb_out, *tt.accessor_args(y)], runtime_args=[y, 3])
    return p
