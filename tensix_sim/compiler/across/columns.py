"""What reads a tensor by its columns: the transpose, and the reduction of each column."""

import math
from dataclasses import replace
from functools import partial

from tensix_sim import metal as tt
from tensix_sim.compiler.across.dealt import DealtStage
from tensix_sim.compiler.actions import sfpu
from tensix_sim.compiler.blockwise import BlockKernel
from tensix_sim.compiler.loops import blocks, counted, hand_to_packer
from tensix_sim.compiler.units import copying
from tensix_sim.numerics import TILE, Format


class _ByColumns(DealtStage):
    @property
    def groups(self) -> int:
        return math.prod(self.source.shape[:-2])

    @property
    def group_rows(self) -> int:
        """A group's rows of tiles in the result."""
        return self.layout.tile_rows // self.groups

    def _step(
        self, kernel: BlockKernel, op: str, slots: tuple[int, ...], *params: float, first: tt.Index = 0
    ) -> None:
        """An SFPU call on a 32-bit Dst, in `slots` counted from `first`."""
        call = sfpu(op, replace(self.value, precision="fp32"), slots, params, approx=False)
        kernel.units.require(call.needs({}))
        call.run({}, lambda _: 0, 0, first)


class Transposition(_ByColumns):
    """A job is one tile of the result."""

    reason = "the reader swaps the places of the tiles, and each is transposed on its way to Dst"

    @property
    def jobs(self) -> int:
        return self.layout.tile_rows * self.value.tiles

    def read(self, jobs: range) -> None:
        for first, size in blocks(len(jobs), self.block):
            self.read_tiles(size, partial(self._page, jobs.start + first))

    def _page(self, first: tt.Index, tile: tt.Index) -> tt.Index:
        width, height = self.value.tiles, self.group_rows
        row, column = (first + tile) // width, (first + tile) % width
        return (row // height * width + column) * height + row % height

    def compute(self, kernel: BlockKernel, jobs: int) -> None:
        tt.transpose_init(self.cb["in"])
        for _, size in blocks(jobs, self.block):
            kernel.wait("in")
            kernel.reserve("out")
            for tile, slot in kernel.through_dst(size, "out"):
                tt.transpose_tile(self.cb["in"], tile, slot)
                if (fmt := self.source.format).is_integer:
                    self._step(kernel, "typecast", (0,), fmt.code, Format.FP32.code, first=slot)
            kernel.push("out")
            kernel.pop("in")

    def write(self, jobs: range) -> None:
        for first, size in blocks(len(jobs), self.block):
            self.write_tiles(size, jobs.start + first)


class ColumnReduction(_ByColumns):
    """A job is one group's column of tiles. The value's parameter is 1 for a maximum, and 0 for a sum."""

    reason = "each core folds whole columns of tiles in a 32-bit Dst, and then the 32 rows of what is left"
    slots = 2
    dst_format = Format.FP32
    out_batch = 1

    @property
    def jobs(self) -> int:
        return self.groups * self.value.tiles

    @property
    def _height(self) -> int:
        return self.source.tile_rows // self.groups

    def read(self, jobs: range) -> None:
        for job in counted(len(jobs)):
            for first, size in blocks(self._height, self.block):
                self.read_tiles(size, partial(self._page, jobs.start + job, first))

    def _page(self, job: tt.Index, first: tt.Index, tile: tt.Index) -> tt.Index:
        width = self.value.tiles
        return (job // width * self._height + first + tile) * width + job % width

    def compute(self, kernel: BlockKernel, jobs: int) -> None:
        is_max, rows = self.value.params[0], self.source.shape[-2]
        neutral, fold, finish = (-math.inf, "larger", "col_max") if is_max else (0.0, "add", "col_total")
        fmt, step = self.source.format, partial(self._step, kernel)
        last = (self._height - 1) // self.block * self.block  # where the block with the ragged tile starts

        def take(tile: tt.Index, real_rows: int = TILE) -> None:
            kernel.units.forget("sfpu")
            tt.copy_tile(self.cb["in"], tile, 1)
            if fmt.is_integer:
                step("typecast", (1,), fmt.code, Format.FP32.code)
            elif is_max:
                step("replace_nan", (1,), neutral)
            if real_rows < TILE:
                step("fill_padding", (1,), real_rows, TILE, neutral)
            step(fold, (0, 1, 0))

        kernel.units.require(copying(self.cb["in"]))
        for _ in counted(jobs):
            kernel.units.forget("sfpu")
            tt.tile_regs_acquire()
            step("fill", (0,), neutral)
            for _ in counted(last // self.block):
                kernel.wait("in")
                for tile in counted(self.block):
                    take(tile)
                kernel.pop("in")
            kernel.wait("in")
            for tile in counted(self._height - last - 1):
                take(tile)
            take(self._height - last - 1, rows - (self._height - 1) * TILE)
            kernel.pop("in")
            step(finish, (0,))
            kernel.reserve("out")
            hand_to_packer()
            tt.pack_tile(0, self.cb["out"])
            tt.tile_regs_release()
            kernel.push("out")

    def write(self, jobs: range) -> None:
        width = self.value.tiles
        for job in (jobs.start + turn for turn in counted(len(jobs))):
            self.write_tiles(self.group_rows, job // width * self.group_rows * width + job % width, width)
