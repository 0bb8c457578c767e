"""A matmul takes a new Dst section for each step of K, so only the last step is kept."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 64))
    y = p.output("y", "bf16", (32, 32))
    cb_in = p.circular_buffer("in", "bf16", pages=2)
    cb_out = p.circular_buffer("out", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        for i in tt.loop(2):
            tt.cb_reserve_back(cb_in, 1)
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(cb_in))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb_in, 1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.mm_init(cb_in, cb_in, cb_out)
        tt.cb_wait_front(cb_in, 2)
        tt.cb_reserve_back(cb_out, 1)
        for k in range(2):
            tt.tile_regs_acquire()  # belongs outside the loop, as do the three calls that close it
            tt.matmul_tiles(cb_in, cb_in, k, k, 0)
            tt.tile_regs_commit()
            tt.tile_regs_wait()
            if k == 1:
                tt.pack_tile(0, cb_out)
            tt.tile_regs_release()  # fault: dst-discarded
        tt.cb_push_back(cb_out, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(cb_out, 1)
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb_out))
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb_out, 1)

    return p
