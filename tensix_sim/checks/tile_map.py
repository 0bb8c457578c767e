"""A value for each tile of a tensor. Few values differ, so each step treats many tiles at once."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Tiles = NDArray[np.int64]
Value = TypeVar("Value", bound=Hashable)


def grouped(keys: NDArray[np.integer], tiles: Tiles) -> Iterator[tuple[int, Tiles]]:
    """Each key with the tiles that have it, in order of first appearance."""
    if (keys != keys[:1]).any():
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        for places in sorted(groups, key=lambda places: places[0]):
            yield int(keys[places[0]]), tiles[places]
    elif len(keys):
        yield int(keys[0]), tiles


class TileMap(Generic[Value]):
    def __init__(self, tiles: int, initial: Value) -> None:
        self._codes = np.zeros(tiles, np.int32)
        self._values = [initial]
        self._code_of = {initial: 0}

    def is_initial(self, tile: int) -> bool:
        return 0 <= tile < len(self._codes) and not self._codes[tile]

    def get(self, tiles: Tiles) -> Iterator[tuple[Value, Tiles]]:
        """Each value that the tiles have, with those that have it."""
        return ((self._values[code], alike) for code, alike in grouped(self._codes[tiles], tiles))

    def other_than(self, value: Value) -> Tiles:
        return np.flatnonzero(self._codes != self._code_of.get(value, -1))

    def set(self, tiles: Tiles, value: Value) -> None:
        if value not in self._code_of:
            self._code_of[value] = len(self._values)
            self._values.append(value)
        self._codes[tiles] = self._code_of[value]
