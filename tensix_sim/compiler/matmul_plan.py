"""Shares a matmul's output among cores, and sizes its blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.graph import Value
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.loops import counted
from tensix_sim.compiler.plan import Buffer
from tensix_sim.compiler.schedule import Target, smaller_sizes
from tensix_sim.numerics import TILE, ceil_div


class Team(NamedTuple):
    """A rectangle of cores that need the same tiles. The first reads them and multicasts to the others."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def receivers(self) -> int:
        return (self.x1 - self.x0 + 1) * (self.y1 - self.y0 + 1) - 1


class Share(NamedTuple):
    """One core's groups, its rows and columns of tiles in each, and who it shares each operand with."""

    groups: range
    rows: range
    columns: range
    left_team: Team
    right_team: Team


class Block(NamedTuple):
    """A block of the output, in tiles. `column_step` counts the core's blocks along a row."""

    group: tt.Index
    row: tt.Index
    height: int
    column: tt.Index
    width: int
    column_step: tt.Index
    is_first_row: bool


class Split(NamedTuple):
    """Into how many parts groups, rows and columns are cut, and the rectangle of cores that takes them."""

    groups: int
    rows: int
    columns: int
    width: int
    height: int


def _rectangle(parts: int, grid: tuple[int, int]) -> tuple[int, int]:
    """The largest rectangle of at most `parts` cores; the widest, since DRAM serves a row best."""
    shapes = [(w, min(grid[1], parts // w)) for w in range(min(grid[0], parts), 0, -1)]
    return max(shapes, key=math.prod)


def _splits(groups: int, rows: int, columns: int, grid: tuple[int, int]) -> Iterator[Split]:
    width, height = min(grid[0], columns), min(grid[1], rows)
    yield Split(1, height, width, width, height)
    by_columns, by_rows = _rectangle(columns, grid), _rectangle(rows, grid)
    yield Split(1, 1, math.prod(by_columns), *by_columns)
    yield Split(1, math.prod(by_rows), 1, *by_rows)
    cores = math.prod(grid)
    if (by_group := min(groups, cores)) > 1:
        by_row = min(rows, cores // by_group)
        yield Split(by_group, by_row, min(columns, cores // by_group // by_row), *grid)


def _part(total: int, parts: int, index: int) -> range:
    return tt.split_work_to_cores((parts, 1), total)[index]


def _even_blocks(
    tiles: range, steps: int, first_apart: bool = False
) -> Iterator[tuple[tt.Index, tt.Index, int]]:
    """The number, start and size of `steps` nearly equal blocks, so that unequal shares keep in step."""
    size, larger = divmod(len(tiles), steps)
    cuts = sorted({0, int(first_apart), larger, min(steps, len(tiles))})
    for first, stop in pairwise(cuts):
        start, own = tiles.start + first * size + min(first, larger), size + (first < larger)
        for block in counted(stop - first):
            yield first + block, start + block * own, own


@dataclass
class MatmulPlan:
    """Output blocks of at most `block` x `block` tiles, from `depth` K blocks of each operand at a time."""

    value: Value
    target: Target
    tile_rows: int
    block: int
    depth: int
    may_keep_right: bool

    def __post_init__(self) -> None:
        self.left, self.right = self.value.args[0], self.value.matrices[0]
        self.transpose = bool(self.value.params[0])
        self.groups = math.prod(self.right.shape[:-2])
        self.rows, self.columns = self.tile_rows // self.groups, self.value.tiles
        self.k_tiles, self.k_ragged = self.left.tiles, self.left.length % TILE
        self.k_block = min(self.target.k_block, self.k_tiles)
        self.split = min(
            _splits(self.groups, self.rows, self.columns, self.target.schedule.grid), key=self._work
        )
        most_rows = ceil_div(self.rows, self.split.rows)
        most_columns = ceil_div(self.columns, self.split.columns)
        self.row_steps, self.column_steps = (
            ceil_div(most_rows, self.block),
            ceil_div(most_columns, self.block),
        )
        self.height, self.width = (
            ceil_div(most_rows, self.row_steps),
            ceil_div(most_columns, self.column_steps),
        )

    def _work(self, split: Split) -> int:
        """The tile products and the tiles brought in, on the busiest core for each step of K."""
        rows, columns = ceil_div(self.rows, split.rows), ceil_div(self.columns, split.columns)
        return ceil_div(self.groups, split.groups) * (rows * columns + rows + columns)

    @property
    def out(self) -> Home:
        return self.value.output or self.value.home

    @property
    def k_steps(self) -> int:
        return ceil_div(self.k_tiles, self.k_block)

    @property
    def keeps_right(self) -> bool:
        """Whether the weights stay in L1, read once for all rows."""
        return self.may_keep_right and self.groups == 1 and self.row_steps > 1

    @cached_property
    def buffers(self) -> dict[str, Buffer]:
        """By role. Sums that take several K blocks build up in the output's buffer if its format will do."""
        left, right, fmt = self.left.value, self.right, self.value.format
        right_depth = self.column_steps * self.k_steps if self.keeps_right else self.depth
        area = self.height * self.width
        buffers = {
            "left": Buffer(left.name, left.format, self.height * self.k_block, self.depth),
            "right": Buffer(right.name, right.format, self.k_block * self.width, right_depth),
            "out": Buffer(self.out.origin or f"{self.value.name}.spill", self.out.format, area, self.depth),
        }
        if self.k_tiles > self.k_block and self.out.format is not fmt:
            buffers["sums"] = Buffer("partial.sums", fmt, area, direct=self.value.precision != "bf16")
        if self.k_ragged:
            buffers["left_edge"] = Buffer("left.edge", left.format, self.height)
            buffers["right_edge"] = Buffer("right.edge", right.format, self.width)
        return buffers

    @property
    def bytes(self) -> int:
        return sum(buffer.bytes for buffer in self.buffers.values())

    def notes(self) -> Iterator[str]:
        yield f"output blocks of {self.height}x{self.width} tiles, K in blocks of {self.k_block}"
        if self.row_steps > 1 and self.groups == 1 and not self.keeps_right:
            yield f"{self.right.origin} is streamed for each block of rows: L1 has no room for it"
        if self.multicast:
            yield f"{len(self.multicast)}D multicast on {self.split.width}x{self.split.height} cores"

    @cached_property
    def multicast(self) -> tuple[str, ...]:
        """The operands that cores share. Partners must keep in step, so each needs a tile for every block."""
        split = self.split
        in_step = (
            self.columns // split.columns >= self.column_steps and self.rows // split.rows >= self.row_steps
        )
        shared = (("left", split.columns), ("right", split.rows))
        return tuple(role for role, parts in shared if parts > 1 and split.groups == 1 and in_step)

    def blocks(self, share: Share, first_row_apart: bool = False) -> Iterator[Block]:
        """Loops over a core's blocks. `is_first_row` is set only with `first_row_apart`."""
        for group in tt.loop(len(share.groups)):
            rows = _even_blocks(share.rows, self.row_steps, first_row_apart)
            for number, (_, row, height) in enumerate(rows):
                is_first = first_row_apart and not number
                for step, column, width in _even_blocks(share.columns, self.column_steps):
                    yield Block(share.groups.start + group, row, height, column, width, step, is_first)

    def share(self, core: tt.Core) -> Share | None:
        split, alone = self.split, Team(core.x, core.y, core.x, core.y)
        place = core.y * split.width + core.x
        if core.x >= split.width or place >= split.groups * split.rows * split.columns:
            return None
        group, within = divmod(place, split.rows * split.columns)
        row, column = divmod(within, split.columns)
        everyone = Team(0, 0, split.width - 1, split.height - 1)
        left = everyone._replace(y0=core.y, y1=core.y) if split.rows > 1 else everyone
        right = everyone._replace(x0=core.x, x1=core.x) if split.columns > 1 else everyone
        return Share(
            _part(self.groups, split.groups, group),
            _part(self.rows, split.rows, row),
            _part(self.columns, split.columns, column),
            left if "left" in self.multicast else alone,
            right if "right" in self.multicast else alone,
        )


def plan_matmul(value: Value, target: Target, tile_rows: int) -> MatmulPlan:
    """The plan with the largest blocks that fit."""
    for (block, depth), keep in product(smaller_sizes(target.block, target.depth), (True, False)):
        plan = MatmulPlan(value, target, tile_rows, block, depth, keep)
        if plan.bytes <= target.l1_bytes and len(plan.buffers) <= target.buffers:
            return plan
    fix = "lower --k-block" if plan.k_block > 1 else ""
    raise target.overflow(f"the matmul of line {value.line}", value.line, plan.bytes, len(plan.buffers), fix)
