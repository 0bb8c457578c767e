"""Tensors as kernels see them: numbered tiles, each with a home in DRAM or in some core's L1."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tensix_sim.base.diagnostics import Location, bad_input, suggest
from tensix_sim.numerics import TILE, Format, ceil_div

MEMORIES = ("dram", "l1", "height_sharded", "width_sharded", "block_sharded", "dram_sharded")
LAYOUTS = ("tile", "row_major")


def parse_memory(text: str) -> str:
    """One of `MEMORIES`, from that name, its first word, or ttnn's spelling."""
    word = str(text).lower().replace("-", "_").removesuffix("_interleaved").removeprefix("l1_")
    for memory in MEMORIES:
        if word in (memory, memory.removesuffix("_sharded")):
            return memory
    raise bad_input("bad-argument", f"unknown memory '{text}'", suggest(word, MEMORIES))


@dataclass(frozen=True, eq=False)
class Tensor:
    """A tensor of a `Program`. Its last two dimensions are padded to tiles, which are numbered row by row.

    Those are its pages. With the layout `row_major`, each row is a page instead.
    """

    name: str
    format: Format
    shape: tuple[int, ...]
    role: Literal["input", "output", "scratch"]
    memory: str
    grid: tuple[int, int]  # the cores that a sharded tensor lies on
    default: Any = field(default=None, repr=False)
    _shard: tuple[int, int] | None = field(default=None, repr=False)
    _declared: Location | None = field(default=None, repr=False)
    layout: str = "tile"

    @property
    def in_dram(self) -> bool:
        return self.memory in ("dram", "dram_sharded")

    @cached_property
    def page_grid(self) -> tuple[int, int]:
        """Its pages, down and across."""
        return (self.tile_rows, self.tile_cols) if self.layout == "tile" else (math.prod(self.shape[:-1]), 1)

    @cached_property
    def pages(self) -> int:
        return math.prod(self.page_grid)

    @cached_property
    def page_bytes(self) -> int:
        return self.format.tile_bytes if self.layout == "tile" else self.shape[-1] * self.format.element_bytes

    @cached_property
    def matrix(self) -> tuple[int, int]:
        """Rows and columns of each matrix. A one-dimensional tensor is one row."""
        return (self.shape[-2] if len(self.shape) > 1 else 1, self.shape[-1])

    @cached_property
    def tile_rows(self) -> int:
        """Rows of tiles, over all leading dimensions."""
        return math.prod(self.shape[:-2]) * ceil_div(self.matrix[0], TILE)

    @cached_property
    def tile_cols(self) -> int:
        """Tiles in one row."""
        return ceil_div(self.matrix[1], TILE)

    @cached_property
    def tiles(self) -> int:
        """The number of tiles."""
        return self.tile_rows * self.tile_cols

    @cached_property
    def shard(self) -> tuple[int, int] | None:
        """The rows and columns of pages that one core holds, if the tensor is sharded over cores."""
        width, height = self.grid
        splits = {
            "height_sharded": (width * height, 1),
            "width_sharded": (1, width * height),
            "block_sharded": (height, width),
        }.get(self.memory)
        if splits is None:
            return None
        return self._shard or (ceil_div(self.page_grid[0], splits[0]), ceil_div(self.page_grid[1], splits[1]))


def shard_owner(tensor: Tensor, page: int) -> tuple[int, int]:
    """The core that holds `page` of a sharded tensor."""
    assert tensor.shard
    row, col = divmod(page, tensor.page_grid[1])
    down, across = row // tensor.shard[0], col // tensor.shard[1]
    if tensor.memory == "block_sharded":
        return across, down
    y, x = divmod(down + across, tensor.grid[0])  # one of the two is zero
    return x, y


def shard_pages(tensor: Tensor, x: int, y: int) -> list[int | None]:
    """The tensor's pages in the shard of core (x, y), in L1 order; None where the shard overhangs."""
    assert tensor.shard
    (rows, cols), (height, width) = tensor.page_grid, tensor.shard
    rank = y * tensor.grid[0] + x
    down, across = {"height_sharded": (rank, 0), "width_sharded": (0, rank)}.get(tensor.memory, (y, x))
    return [
        row * cols + col if row < rows and col < cols else None
        for row in range(down * height, (down + 1) * height)
        for col in range(across * width, (across + 1) * width)
    ]
