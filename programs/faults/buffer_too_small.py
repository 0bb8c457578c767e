"""A reservation grows with the tensor, and outgrows its buffer."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 96))
    cb = p.circular_buffer("tiles", "bf16", pages=2)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb, x.tile_cols)  # fault: cb-too-small
        for i in tt.loop(x.tile_cols):  # fine until a row is three tiles wide
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(cb) + i * cb.page_bytes)
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb, x.tile_cols)

    return p
