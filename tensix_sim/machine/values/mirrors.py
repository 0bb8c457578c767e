"""The host's array, standing in for a tensor's bytes in DRAM for as long as only whole tiles are moved.

That way a large input or output is held once, and its tiles are converted as they pass.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.machine.tensor import Tensor
from tensix_sim.machine.values import host
from tensix_sim.machine.values.handles import BATCH, Evaluator, Padding, Tile, gather
from tensix_sim.numerics import TILE, Format, Stored

_MOST_UNSETTLED = 2048


def can_mirror(tensor: Tensor) -> bool:
    whole_tiles = tensor.layout == "tile" and not host.is_ragged(tensor)
    return tensor.in_dram and whole_tiles and _is_its_own_value(tensor.format)


@cache
def _is_its_own_value(fmt: Format) -> bool:
    """Whether the host reads back exactly the lanes that are stored, so that they lose nothing there."""
    stored = numerics.host_encode(np.zeros((1, TILE, TILE), np.float32), fmt)
    return numerics.host_decode(stored, fmt) is stored


class _Mirror:
    def __init__(self, tensor: Tensor, array: NDArray[Any], evaluator: Evaluator) -> None:
        self.array, self.format, self._evaluator = array, tensor.format, evaluator
        self.pages, self._across = tensor.pages, tensor.tile_cols
        self._tiles = array.reshape(-1, TILE, self._across, TILE).swapaxes(1, 2)

    def _gather(self, pages: Sequence[int]) -> Stored:
        return self._tiles[np.divmod(pages, self._across)]


class InputMirror(_Mirror):
    """The array is the user's, so it is never written."""

    def __init__(self, tensor: Tensor, array: NDArray[Any], evaluator: Evaluator) -> None:
        super().__init__(tensor, array, evaluator)
        self._exact = host.needs_no_rounding(array, tensor.format)

    def load(self, page: int) -> Tile:
        return self._evaluator.fetch(self, page)

    def fetch(self, pages: Sequence[int]) -> Stored:
        tiles = host.widened(self._gather(pages))
        return tiles if self._exact else numerics.host_encode(tiles, self.format)


class OutputMirror(_Mirror):
    def __init__(self, tensor: Tensor, array: NDArray[Any], evaluator: Evaluator) -> None:
        super().__init__(tensor, array, evaluator)
        self._unsettled: dict[int, Tile] = {}
        self._paddings: dict[int, Padding | None] = {}
        self._computed = bytearray(tensor.pages)
        evaluator.after_flush.append(self._settle)

    def load(self, page: int) -> Tile:
        tile = self._unsettled.get(page)
        if tile is None:
            tile = Tile(self._gather([page]), 0, self.format, self._paddings.get(page))
            tile.computed = bool(self._computed[page])
        return tile

    def store(self, page: int, tile: Tile) -> None:
        self._unsettled[page] = tile
        if len(self._unsettled) > _MOST_UNSETTLED:
            self._evaluator.flush()

    def _settle(self) -> None:
        pages, tiles = list(self._unsettled), list(self._unsettled.values())
        for first in range(0, len(pages), BATCH):
            where = np.divmod(pages[first : first + BATCH], self._across)
            self._tiles[where] = gather(tiles[first : first + BATCH])
        for page, tile in self._unsettled.items():
            self._computed[page] = tile.computed
            if tile.padding is not None or page in self._paddings:
                self._paddings[page] = None if tile.padding is None else tile.padding.copy()
        self._unsettled.clear()
