"""An in-order pack ignores the page that it is given, so the tiles are not swapped."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 64))
    y = p.output("y", "bf16", (32, 64))
    cb_in = p.circular_buffer("in", "bf16", pages=2)
    cb_out = p.circular_buffer("out", "bf16", pages=2)

    @p.reader
    def reader(core: tt.Core) -> None:
        for i in tt.loop(2):
            tt.cb_reserve_back(cb_in, 1)
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(cb_in))
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb_in, 1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(cb_in, cb_in, cb_out)
        tt.copy_init(cb_in)
        tt.cb_wait_front(cb_in, 2)
        tt.cb_reserve_back(cb_out, 2)
        for i in tt.loop(2):
            tt.tile_regs_acquire()
            tt.copy_tile(cb_in, i, 0)
            tt.tile_regs_commit()
            tt.tile_regs_wait()
            tt.pack_tile(0, cb_out, 1 - i)  # fault: ignored-argument
            tt.tile_regs_release()
        tt.cb_push_back(cb_out, 2)

    @p.writer
    def writer(core: tt.Core) -> None:
        for i in tt.loop(2):
            tt.cb_wait_front(cb_out, 1)
            tt.noc_async_write_tile(i, y, tt.get_read_ptr(cb_out))
            tt.noc_async_write_barrier()
            tt.cb_pop_front(cb_out, 1)

    return p
