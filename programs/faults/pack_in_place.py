"""Compute packs into a page that it is waiting on, as sort and top-k do.

That is legal, but no later unpack of the page is ordered after the pack.
"""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32))
    cb_in = p.circular_buffer("in", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb_in, 1)
        tt.noc_async_read_tile(0, x, tt.get_write_ptr(cb_in))
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb_in, 1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.init_sfpu(cb_in, cb_in)
        tt.cb_wait_front(cb_in, 1)
        tt.tile_regs_acquire()
        tt.copy_tile(cb_in, 0, 0)
        tt.tile_regs_commit()
        tt.tile_regs_wait()
        tt.pack_tile(True, 0, cb_in, 0)  # fault: pack-in-place
        tt.tile_regs_release()

    return p
