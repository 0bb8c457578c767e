"""Where the pages of a tensor lie: in which DRAM bank or on which core, and at what address."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.chip import Chip
from tensix_sim.machine.tensor import Tensor
from tensix_sim.numerics import ceil_div

Home = int | tuple[int, int]
"""A DRAM bank's number, or the place of a core."""

L1_ALIGNMENT = 16


def aligned(size: int, alignment: int) -> int:
    return ceil_div(size, alignment) * alignment


@dataclass(frozen=True)
class Placement:
    """A tensor takes the same range of addresses in each of its homes, a page every `stride` bytes.

    Interleaved, page i is in home i mod n. Sharded, each home has a rectangle of pages, row by row.
    """

    tensor: Tensor = field(compare=False)
    address: int
    stride: int
    homes: tuple[Home, ...] = field(repr=False)
    page_grid: tuple[int, int]
    shard: tuple[int, int] | None
    shards_across: int

    @classmethod
    def of(cls, tensor: Tensor, chip: Chip, address: int = 0) -> "Placement":
        homes: tuple[Home, ...]
        shard, (rows, cols) = tensor.shard, tensor.page_grid
        if tensor.in_dram:
            homes, alignment = tuple(range(chip["dram.banks"])), chip["dram.alignment"]
            shard = (rows, ceil_div(cols, len(homes))) if tensor.memory == "dram_sharded" else None
        else:
            width, height = tensor.grid if shard else chip.grid
            homes, alignment = tuple((x, y) for y in range(height) for x in range(width)), L1_ALIGNMENT
        across = {"height_sharded": 1, "block_sharded": tensor.grid[0]}.get(tensor.memory, len(homes))
        return cls(tensor, address, aligned(tensor.page_bytes, alignment), homes, (rows, cols), shard, across)

    @cached_property
    def slots(self) -> int:
        """The pages that each home has room for."""
        return self.shard[0] * self.shard[1] if self.shard else ceil_div(self.tensor.pages, len(self.homes))

    @property
    def size(self) -> int:
        """The bytes that it takes in each home."""
        return self.slots * self.stride

    def locate(self, page: Any) -> tuple[Any, Any]:
        """The number of the page's home, and its address there. It takes an array of pages too.

        A page that the tensor lacks has an address all the same, past its end, as on the chip.
        """
        if not self.shard:
            slot, home = divmod(page, len(self.homes))
            return home, self.address + slot * self.stride
        (height, width), (beyond, page) = self.shard, divmod(page, self.tensor.pages)
        row, col = divmod(page, self.page_grid[1])
        slot = beyond * self.slots + row % height * width + col % width
        return row // height * self.shards_across + col // width, self.address + slot * self.stride

    def page_at(self, home: Home, address: int) -> tuple[int, int] | None:
        """The page that holds an address, and the offset in it."""
        slot, offset = divmod(address - self.address, self.stride)
        if not 0 <= slot < self.slots or home not in self._numbers:
            return None
        page = self.page_in(self._numbers[home], slot)
        return (int(page), offset) if page >= 0 else None

    def pages_by_home(self) -> Iterator[tuple[Home, NDArray[np.int64]]]:
        """Each home's pages in the order of their addresses, with -1 where it has room to spare."""
        slots = np.arange(self.slots)
        return ((home, self.page_in(number, slots)) for number, home in enumerate(self.homes))

    @cached_property
    def _numbers(self) -> dict[Home, int]:
        return {home: number for number, home in enumerate(self.homes)}

    def page_in(self, home: Any, slot: Any) -> Any:
        """The page in a slot of the home with that number, or -1. It takes arrays too."""
        if not self.shard:
            page = slot * len(self.homes) + home
            return (page + 1) * (page < self.tensor.pages) - 1
        (rows, cols), (height, width) = self.page_grid, self.shard
        down, across = divmod(home, self.shards_across)
        row, col = down * height + slot // width, across * width + slot % width
        return (row * cols + col + 1) * ((row < rows) & (col < cols)) - 1
