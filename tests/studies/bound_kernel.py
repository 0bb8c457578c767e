"""A copying kernel whose bottleneck is chosen by construction."""

from tensix_sim import metal as tt


def build(tiles=8, depth=2, block=1, grid=(1, 1), reads=1, exps=0, packs=1):
    """Each block is read `reads` times, one barrier each; each tile gets `exps` passes and `packs` packs."""
    p = tt.Program(grid=grid)
    cores = grid[0] * grid[1]
    x = p.input("x", "bf16", (32 * cores, 32 * tiles))
    y = p.output("y", "bf16", (32 * cores, 32 * tiles))
    cb_in = p.circular_buffer("in", "bf16", pages=depth * block)
    cb_out = p.circular_buffer("out", "bf16", pages=depth * block)

    @p.reader
    def reader(core):
        for i in tt.loop(tiles // block):
            tt.cb_reserve_back(cb_in, block)
            for _ in range(reads):
                for j in range(block):
                    tile = core.index * tiles + i * block + j
                    tt.noc_async_read_tile(tile, x, tt.get_write_ptr(cb_in) + j * cb_in.page_bytes)
                tt.noc_async_read_barrier()
            tt.cb_push_back(cb_in, block)

    @p.compute
    def compute(core):
        tt.compute_kernel_hw_startup(cb_in, cb_in, cb_out)
        tt.copy_tile_init(cb_in)
        tt.exp_tile_init()
        with tt.zone("=main, loop"):
            for _ in tt.loop(tiles):
                tt.cb_wait_front(cb_in, 1)
                tt.cb_reserve_back(cb_out, 1)
                tt.tile_regs_acquire()
                tt.copy_tile(cb_in, 0, 0)
                for _ in range(exps):
                    tt.exp_tile(0)
                tt.tile_regs_commit()
                tt.tile_regs_wait()
                for _ in tt.loop(packs):
                    tt.pack_tile(0, cb_out, 0, out_of_order_output=True)
                tt.tile_regs_release()
                tt.cb_pop_front(cb_in, 1)
                tt.cb_push_back(cb_out, 1)

    @p.writer
    def writer(core):
        for i in tt.loop(tiles):
            tt.cb_wait_front(cb_out, 1)
            tt.noc_async_write_tile(core.index * tiles + i, y, tt.get_read_ptr(cb_out))
            tt.noc_async_writes_flushed()
            tt.cb_pop_front(cb_out, 1)
        tt.noc_async_write_barrier()

    return p


def reference(inputs):
    return inputs["x"]
