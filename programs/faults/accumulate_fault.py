"""A sum in 32-bit Dst cancels to minus one in its last place, which Wormhole gets wrong.

The result should be about -1.2e-7, and is -16.
"""

import numpy as np

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program(fp32_dest=True, fidelity="LoFi")
    x = p.input("x", "fp32", (32, 32), default=np.full((32, 32), -1 - 2.0**-23))
    y = p.output("y", "bf16", (32, 32))
    cb_in = p.circular_buffer("in", "fp32", pages=1, unpack_to_dest=True)
    cb_ones = p.circular_buffer("ones", "bf16", pages=1)
    cb_out = p.circular_buffer("out", "bf16", pages=1)

    @p.reader
    def reader(core: tt.Core) -> None:
        tt.generate_padding_mask(cb_ones)
        tt.cb_reserve_back(cb_in, 1)
        tt.noc_async_read_tile(0, x, tt.get_write_ptr(cb_in))
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb_in, 1)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(cb_in, cb_in, cb_out)
        tt.copy_init(cb_in)
        tt.cb_wait_front(cb_in, 1)
        tt.cb_wait_front(cb_ones, 1)
        tt.cb_reserve_back(cb_out, 1)
        tt.tile_regs_acquire()
        tt.copy_tile(cb_in, 0, 0)
        tt.reconfig_data_format(cb_ones, cb_ones)
        tt.mul_init(cb_ones, cb_ones)
        tt.mul_tiles(cb_ones, cb_ones, 0, 0, 0)  # fault: accumulate-fault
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
