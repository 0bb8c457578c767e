"""Adds two tensors, a block of tiles at a time, with the blocks shared out over a grid of cores."""

from typing import Any

from tensix_sim import metal as tt


def build(tiles: int = 256, block: int = 4, depth: int = 2, grid: tuple[int, int] = (1, 1)) -> tt.Program:
    p = tt.Program(grid)
    a, b = (p.input(name, "bf16", (32, 32 * tiles)) for name in "ab")
    y = p.output("y", "bf16", (32, 32 * tiles))
    cb_a, cb_b, cb_out = (p.circular_buffer(name, "bf16", depth * block) for name in ("a", "b", "out"))
    tile_bytes = tt.get_tile_size(cb_a)
    shares = tt.split_work_to_cores(grid, tiles)

    def runs(core: tt.Core) -> list[tuple[int, int, int]]:
        """First tile, number of blocks and block size: whole blocks, then a smaller one for what is left.

        All three kernels take their counts from here. Working them out three times is how kernels hang.
        """
        share = shares[core.index]
        blocks, rest = divmod(len(share), block)
        return [(share.start, blocks, block), (share.stop - rest, min(rest, 1), rest)]

    @p.reader
    def reader(core: tt.Core) -> None:
        for first, blocks, size in runs(core):
            for i in tt.loop(blocks):
                for tensor, cb in ((a, cb_a), (b, cb_b)):
                    tt.cb_reserve_back(cb, size)
                    for j in range(size):
                        address = tt.get_write_ptr(cb) + j * tile_bytes
                        tt.noc_async_read_page(first + i * size + j, tensor, address)
                tt.noc_async_read_barrier()  # one for all, so that the reads overlap
                tt.cb_push_back(cb_a, size)
                tt.cb_push_back(cb_b, size)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.compute_kernel_hw_startup(cb_a, cb_b, cb_out)
        tt.add_init(cb_a, cb_b)
        for _first, blocks, size in runs(core):
            for _ in tt.loop(blocks):
                tt.cb_wait_front(cb_a, size)
                tt.cb_wait_front(cb_b, size)
                tt.tile_regs_acquire()
                for j in range(size):
                    tt.add_tiles(cb_a, cb_b, j, j, j)
                tt.tile_regs_commit()
                tt.cb_pop_front(cb_a, size)
                tt.cb_pop_front(cb_b, size)

                tt.cb_reserve_back(cb_out, size)
                tt.tile_regs_wait()
                tt.pack_block(0, cb_out, size)
                tt.tile_regs_release()
                tt.cb_push_back(cb_out, size)

    @p.writer
    def writer(core: tt.Core) -> None:
        for first, blocks, size in runs(core):
            for i in tt.loop(blocks):
                tt.cb_wait_front(cb_out, size)
                for j in range(size):
                    tt.noc_async_write_page(first + i * size + j, y, tt.get_read_ptr(cb_out) + j * tile_bytes)
                tt.noc_async_writes_flushed()  # the pages may be reused as soon as the data has left
                tt.cb_pop_front(cb_out, size)
        tt.noc_async_write_barrier()

    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": inputs["a"] + inputs["b"]}
