"""The reader and the writer both push to one buffer.

Each has a write pointer of its own, so both fill page 0.
"""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    cb = p.circular_buffer("tiles", "bf16", pages=2)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.generate_reduce_scaler(cb, 1.0)

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.generate_bcast_col_scalar(cb, 1e-5)  # fault: two-producers

    return p
