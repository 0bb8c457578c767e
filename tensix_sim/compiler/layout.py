"""How rows lie in tiles, and the tensors that launches read and write."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tensix_sim import metal as tt
from tensix_sim.isa import ops
from tensix_sim.isa.bound import Bound
from tensix_sim.numerics import TILE, Format, ceil_div

Array = NDArray[np.float32]


def tiles_in(length: int) -> int:
    return ceil_div(length, TILE)


@dataclass(frozen=True)
class Home:
    """A tensor as the launches see it. `origin` is the program's input or output, or `None` for scratch."""

    name: str
    format: Format
    shape: tuple[int, ...]
    memory: str = "dram"
    origin: str | None = None
    is_output: bool = False
    layout: str = "tile"

    @property
    def tile_rows(self) -> int:
        return math.prod(self.shape[:-2]) * tiles_in(self.shape[-2])

    @property
    def tile_columns(self) -> int:
        return tiles_in(self.shape[-1])

    @property
    def in_dram(self) -> bool:
        return self.memory.startswith("dram")

    def declare(self, program: tt.Program, grid: tuple[int, int] | None = None) -> tt.Tensor:
        """The tensor in that launch. If it is sharded, that is over `grid`, or else the launch's."""
        for tensor in program.tensors:
            if tensor.name == self.name:
                return tensor
        add = program.output if self.is_output else program.input if self.origin else program.scratch
        return add(self.name, self.format, self.shape, memory=self.memory, grid=grid, layout=self.layout)

    def staged(self, array: Array) -> Array:
        """An input in this shape, its rows repeated from the top if there are too few."""
        if self.layout == "row_major":  # a table, whose rows are filled out to whole tiles
            spare = self.shape[-1] - array.shape[-1]
            return np.pad(array, ((0, 0), (0, spare))) if spare else array
        rows = array.reshape(-1, self.shape[-1])
        repeats = math.prod(self.shape[:-1]) // len(rows)
        return (np.tile(rows, (repeats, 1)) if repeats > 1 else rows).reshape(self.shape)


@dataclass(frozen=True)
class RowLayout:
    """The rows in segments that each start on a tile, so that no tile holds two groups or causal heads."""

    rows: int
    segment: int

    @classmethod
    def of(cls, bound: Bound) -> "RowLayout":
        statements = [step.statement for step in bound.steps]
        groups = {name: math.prod(tensor.shape[:-2]) for name, tensor in bound.tensors.items()}
        grouped = {*bound.scratch, *(name for each in statements for name in ops.grouped_tensors(each))}
        lengths = [bound.rows // groups[name] for name in grouped]
        for each in statements:
            if isinstance(each, ops.Attention) and each.causal:
                length = bound.rows // groups[each.k] // int(each.heads or 1)
                lengths += [length] * (length > 1)  # a lone row sees every key, so it needs no mask
        segment = math.gcd(bound.rows, *lengths)
        return cls(bound.rows, segment if segment % TILE else bound.rows)

    @property
    def tile_rows(self) -> int:
        return self.rows // self.segment * tiles_in(self.segment)

    def shape(self, length: int, period: int | None = None) -> tuple[int, ...]:
        """The shape for rows that repeat after `period`: long enough for its rows of tiles to repeat too."""
        period = period or self.rows
        if self.fits_a_tile(period):
            return (min(TILE, self.segment), length)
        if self.segment == self.rows:
            return (min(math.lcm(period, TILE), self.rows), length)
        return (math.lcm(period, self.segment) // self.segment, self.segment, length)

    def fits_a_tile(self, period: int) -> bool:
        """Whether rows that repeat after `period` make every row of tiles the same."""
        return TILE % period == 0 and self.segment % period == 0

    def tile_row(self, home: Home, row: tt.Index) -> tt.Index:
        """The row of tiles of `home` that serves the program's row of tiles `row`."""
        return row if home.tile_rows == self.tile_rows else row % home.tile_rows
