"""A matmul on a grid: each core owns a block of the output, and each input tile leaves DRAM once.

The first core of each row reads that row's part of `a` and multicasts it along the row. The first core of
each column does the same for `b`, on the other NoC.
"""

from typing import Any

import numpy as np

from tensix_sim import metal as tt

Place = tuple[int, int]


class SharedBuffer:
    """A buffer that the first core of a line fills on all its cores, `rows` x `cols` tiles at a time."""

    def __init__(self, p: tt.Program, tensor: tt.Tensor, rows: int, cols: int, depth: int) -> None:
        self.tensor, self.cols, self.tiles = tensor, cols, rows * cols
        self.cb = p.circular_buffer(tensor.name, "bf16", depth * self.tiles)
        self.room = p.semaphore(f"{tensor.name}_room")  # counts the receivers that have reserved the pages
        self.filled = p.semaphore(f"{tensor.name}_filled")  # the sender's flag

    def fill(self, here: Place, first: Place, last: Place, corner: tt.Index) -> None:
        """Bring in the block whose top left tile is `corner`, on the line of cores from `first` to `last`."""
        self.cb.reserve_back(self.tiles)
        if here == first:
            self.read(corner)
            if first != last:
                self.multicast(first, last)
        else:
            tt.noc_semaphore_set(self.filled, 0)
            tt.noc_semaphore_inc(tt.get_noc_addr(*first, self.room), 1)
            tt.noc_semaphore_wait(self.filled, 1)
        self.cb.push_back(self.tiles)

    def read(self, corner: tt.Index) -> None:
        for i in range(self.tiles):
            page = corner + i // self.cols * self.tensor.tile_cols + i % self.cols
            tt.noc_async_read_page(page, self.tensor, self.cb.get_write_ptr() + i * self.cb.page_bytes)
        tt.noc_async_read_barrier()

    def multicast(self, first: Place, last: Place) -> None:
        receivers, pages = last[0] - first[0] + last[1] - first[1], self.cb.get_write_ptr()
        tt.noc_semaphore_wait(self.room, receivers)  # nobody may still be using the pages
        tt.noc_semaphore_set(self.room, 0)
        tt.noc_semaphore_set(self.filled, 1)
        corners = (*last, *first) if tt.noc.get_noc_id() else (*first, *last)  # NoC 1 runs the other way
        data, flag = (tt.get_noc_multicast_addr(*corners, at) for at in (pages, self.filled))
        tt.noc_async_write_multicast(pages, data, self.tiles * self.cb.page_bytes, receivers, linked=True)
        tt.noc_semaphore_set_multicast(self.filled, flag, receivers)  # the link keeps it behind the data
        tt.noc_async_write_barrier()


def build(
    k: int = 256, rt: int = 2, ct: int = 2, k_block: int = 2, depth: int = 2, grid: Place = (3, 2)
) -> tt.Program:
    """Each core makes `rt` x `ct` output tiles, which must fit Dst. So the output grows with the grid."""
    steps, rest = divmod(k, 32 * k_block)
    if rest:
        raise ValueError(f"k must be a multiple of {32 * k_block}")
    p = tt.Program(grid)
    m, n = 32 * rt * grid[1], 32 * ct * grid[0]
    a = SharedBuffer(p, p.input("a", "bf16", (m, k)), rt, k_block, depth)
    b = SharedBuffer(p, p.input("b", "bf16", (k, n), default="weight"), k_block, ct, depth)
    y = p.output("y", "bf16", (m, n))
    out = p.circular_buffer("out", "bf16", rt * ct)

    @p.reader(noc=1)
    def along_the_row(core: tt.Core) -> None:
        for step in tt.loop(steps):
            corner = core.y * rt * a.tensor.tile_cols + step * k_block
            a.fill((core.x, core.y), (0, core.y), (grid[0] - 1, core.y), corner)
        tt.noc_async_atomic_barrier()

    @p.writer(noc=0)
    def down_the_column_then_output(core: tt.Core) -> None:
        for step in tt.loop(steps):
            corner = step * k_block * y.tile_cols + core.x * ct
            b.fill((core.x, core.y), (core.x, 0), (core.x, grid[1] - 1), corner)
        out.wait_front(rt * ct)
        for i in range(rt * ct):
            page = (core.y * rt + i // ct) * y.tile_cols + core.x * ct + i % ct
            tt.noc_async_write_page(page, y, out.get_read_ptr() + i * out.page_bytes)
        tt.noc_async_full_barrier()  # for the increments too
        out.pop_front(rt * ct)

    @p.compute
    def compute(core: tt.Core) -> None:
        tt.mm_block_init(a.cb, b.cb, out, False, ct, rt, k_block)
        out.reserve_back(rt * ct)
        tt.tile_regs_acquire()  # one Dst section sums all of K
        for _ in tt.loop(steps):
            a.cb.wait_front(a.tiles)
            b.cb.wait_front(b.tiles)
            for i in range(k_block):
                tt.matmul_block(a.cb, b.cb, i, i * ct, 0, False, ct, rt, k_block)
            a.cb.pop_front(a.tiles)
            b.cb.pop_front(b.tiles)
        tt.tile_regs_commit()
        tt.tile_regs_wait()
        tt.pack_block(0, out, rt * ct)
        tt.tile_regs_release()
        out.push_back(rt * ct)

    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": np.matmul(inputs["a"], inputs["b"], dtype=np.float64)}
