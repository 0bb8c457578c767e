"""A scalar is given as the integer 3, where the call takes the bits of a float."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32))
    y = p.output("y", "bf16", (32, 32))
    cb_in = p.circular_buffer("in", "bf16", pages=1)
    cb_out = p.circular_buffer("out", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.cb_reserve_back(cb_in, 1)
        tt.noc_async_read_tile(0, x, tt.get_write_ptr(cb_in))
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb_in, 1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(cb_in, cb_out)
        tt.copy_init(cb_in)
        tt.binop_with_scalar_tile_init()
        tt.cb_wait_front(cb_in, 1)
        tt.cb_reserve_back(cb_out, 1)
        tt.tile_regs_acquire()
        tt.copy_tile(cb_in, 0, 0)
        tt.mul_unary_tile(0, 3)  # fault: scalar-bits
        tt.tile_regs_commit()
        tt.tile_regs_wait()
        tt.pack_tile(0, cb_out)
        tt.tile_regs_release()
        tt.cb_push_back(cb_out, 1)

    @p.writer
    def writer(core: tt.Core) -> None:
        tt.cb_wait_front(cb_out, 1)
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb_out))
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb_out, 1)

    return p
