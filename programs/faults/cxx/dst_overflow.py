"""Five tiles fit a Dst section in bf16, but fp32 accumulation leaves four slots."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(fp32_dest=True)
    x = p.input("x", "bf16", (32, 32))
    y = p.output("y", "bf16", (32, 32))
    cb_in = p.circular_buffer("in", "bf16", pages=1, index=0)
    cb_out = p.circular_buffer("out", "bf16", pages=1, index=16)
    reader, writer = "../../kernels/cxx/read_tiles.cpp", "../../kernels/cxx/write_tiles.cpp"
    p.kernel("reader", reader, compile_args=[cb_in, *tt.accessor_args(x)], runtime_args=[x, 1])
    p.kernel("compute", "dst_overflow.cpp")
    p.kernel("writer", writer, compile_args=[cb_out, *tt.accessor_args(y)], runtime_args=[y, 1])
    return p
