"""Looks up rows of a table, as ttnn's embedding does: the reader follows the indices."""

from collections.abc import Iterator
from itertools import groupby

from tensix_sim import metal as tt
from tensix_sim.compiler.across.dealt import DealtStage
from tensix_sim.compiler.blockwise import BlockKernel
from tensix_sim.compiler.layout import tiles_in
from tensix_sim.compiler.loops import counted
from tensix_sim.compiler.plan import Buffer
from tensix_sim.numerics import FACE, TILE


class Lookup(DealtStage):
    """A job is `out_batch` tiles of one row of tiles. The table has a row to a page."""

    reason = "the table lies row by row, so only the rows that the indices name are read"

    @property
    def out_batch(self) -> int:
        """It divides the row, since a block is tilized whole."""
        return max(size for size in range(1, self.block + 1) if self.value.tiles % size == 0)

    @property
    def jobs(self) -> int:
        return self.layout.tile_rows * self.value.tiles // self.out_batch

    def buffers(self) -> list[Buffer]:
        rows, out = super().buffers()
        rows.batch = out.batch
        return [rows, out, Buffer("indices", self.value.args[0].value.home.format, 1)]

    def read(self, jobs: range) -> None:
        indices, cb, width = self.value.args[0].value.home, self.cb["in"], self.out_batch
        size, per_row = width * cb.page_bytes // TILE, self.value.tiles // width
        tt.cb_reserve_back(self.cb["indices"], 1)
        at = tt.get_write_ptr(self.cb["indices"])
        for job, real in self._with_real_rows(jobs, per_row):
            tt.noc_async_read_page(self.layout.tile_row(indices, job // per_row), self.tensors[indices], at)
            tt.noc_async_read_barrier()
            tt.cb_reserve_back(cb, width)
            for row in counted(TILE):
                first_element = row % real // FACE * FACE * TILE + row % real % FACE * FACE
                index = tt.l1_read(at + first_element * indices.format.element_bits // 8, indices.format)
                part = tt.get_noc_addr(index, self.tensors[self.source], job % per_row * size)
                tt.noc_async_read(part, tt.get_write_ptr(cb) + row * size, size)
            tt.noc_async_read_barrier()
            tt.cb_push_back(cb, width)

    def _with_real_rows(self, jobs: range, per_row: int) -> Iterator[tuple[tt.Index, int]]:
        """Padding holds no index, so its rows repeat the real ones."""
        segment = self.layout.segment
        height = tiles_in(segment)
        for real, run in groupby(jobs, lambda job: min(TILE, segment - job // per_row % height * TILE)):
            first, *others = run
            for turn in counted(1 + len(others)):
                yield first + turn, real

    def compute(self, kernel: BlockKernel, jobs: int) -> None:
        rows, out = self.cb["in"], self.cb["out"]
        tt.tilize_init(rows, self.out_batch, out)
        for _ in counted(jobs):
            kernel.wait("in")
            kernel.reserve("out")
            tt.tilize_block(rows, self.out_batch, out)
            kernel.push("out")
            kernel.pop("in")
        tt.tilize_uninit(rows, out)

    def write(self, jobs: range) -> None:
        for job in counted(len(jobs)):
            self.write_tiles(self.out_batch, (jobs.start + job) * self.out_batch)
