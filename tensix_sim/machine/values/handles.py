"""Handles on tile values, and their evaluation in batches.

The threads move handles. An operation makes a new handle at once and leaves the arithmetic for later, when
many like it can be done in one call. Which handles it takes is settled by the pipeline, so a wrong index
still gives a wrong answer.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Final, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.numerics import TILE, Format, Stored

Padding: TypeAlias = NDArray[np.uint8]
"""For each element: REAL, MASKED or UNMASKED."""

REAL, MASKED, UNMASKED = 0, 1, 2
NO_PADDING: Padding = np.zeros((TILE, TILE), np.uint8)
BATCH: Final = 64
_MAX_WAITING: Final = 2048

UNCOMPUTED_BYTE = 0xE7
"""What a run for timing alone leaves for each byte of a result, so that a read of one can be noticed."""


class Tile:
    """Its values are `batch[row]`. `format` is that of a tile in memory, and None for one in Src or Dst."""

    __slots__ = ("batch", "computed", "format", "level", "padding", "raw", "row", "source", "unpacked")

    def __init__(
        self, batch: Any, row: int, format: Format | None, padding: Padding | None = None, level: int = 0
    ) -> None:
        self.batch = batch
        self.row = row
        self.format = format
        self.padding = padding
        self.computed = False  # packed from the FPU's arithmetic, so it holds no indices
        self.level = level  # how many unevaluated operations deep it is
        self.source: Any = None  # until it is evaluated: its operands, or the key that fetches it
        self.raw: bytes | None = None  # its bytes, if it came from them
        self.unpacked: Tile | None = None  # kept, since a matmul unpacks each tile many times


def gather(tiles: list[Tile]) -> Any:
    """The values of evaluated tiles as one batch. Often they are neighbours in one already."""
    runs: list[Any] = []
    start = 0
    for stop in range(1, len(tiles) + 1):
        first = tiles[start]
        if stop == len(tiles) or not _follows(tiles[stop], first, stop - start):
            runs.append(first.batch[first.row : first.row + stop - start])
            start = stop
    return np.concatenate(runs) if len(runs) > 1 else runs[0]


def _follows(tile: Tile, first: Tile, distance: int) -> bool:
    return tile.batch is first.batch and tile.row == first.row + distance


class TileOperation(Protocol):
    format: Format | None

    def evaluate(
        self, values: Sequence[Any], paddings: Sequence[Padding] | None
    ) -> tuple[Any, Padding | None]:
        """The results for batches of operands. `paddings` is None if none of them has any."""


class TileSource(Protocol):
    @property
    def format(self) -> Format: ...

    def fetch(self, keys: Sequence[Any]) -> Stored: ...


class _FromBytes(NamedTuple):
    format: Format

    def fetch(self, keys: Sequence[bytes]) -> Stored:
        return numerics.from_bytes(np.frombuffer(b"".join(keys), np.uint8), self.format)


_FROM_BYTES = {fmt: _FromBytes(fmt) for fmt in Format}


def _of_bytes(raw: bytes, fmt: Format) -> Tile:
    tile = Tile(None, 0, fmt)
    tile.raw = raw
    return tile


@cache
def _uncomputed(fmt: Format | None) -> Tile:
    return _of_bytes(bytes([UNCOMPUTED_BYTE]) * fmt.tile_bytes, fmt) if fmt else Tile(None, 0, None)


class Evaluator:
    def __init__(self, computes: bool = True) -> None:
        """Unless it `computes`, tiles only move."""
        self.computes = computes
        self._fetching: dict[TileSource, list[Tile]] = {}
        self._waiting: list[dict[TileOperation, list[Tile]]] = []  # by level
        self._count = 0
        self.after_flush: list[Callable[[], None]] = []

    def fetch(self, source: TileSource, key: Any) -> Tile:
        self._count += 1
        if self._count > _MAX_WAITING:
            self.flush()
        tile = Tile(None, 0, source.format, None, 1)
        tile.source = key
        if source in self._fetching:
            self._fetching[source].append(tile)
        else:
            self._fetching[source] = [tile]
        return tile

    def decode(self, raw: bytes, fmt: Format) -> Tile:
        if not self.computes:
            return _of_bytes(raw, fmt)
        tile = self.fetch(_FROM_BYTES[fmt], raw)
        tile.raw = raw
        return tile

    def defer(self, operation: TileOperation, *operands: Tile) -> Tile:
        if not self.computes:
            return _uncomputed(operation.format)
        self._count += 1
        if self._count > _MAX_WAITING:
            self.flush()
        level = 0
        for operand in operands:
            if operand.level > level:
                level = operand.level
        tile = Tile(None, 0, operation.format, None, level + 1)
        tile.source = operands
        while level >= len(self._waiting):
            self._waiting.append({})
        alike = self._waiting[level].get(operation)
        if alike is None:
            alike = self._waiting[level][operation] = []
        alike.append(tile)
        return tile

    def value(self, tile: Tile) -> Any:
        if tile.level:
            self.flush()
        return tile.batch[tile.row]

    def flush(self) -> None:
        with np.errstate(all="ignore"):
            while self._fetching:
                source, wanted = self._fetching.popitem()
                for tiles in _batches(wanted):
                    _give(tiles, source.fetch([tile.source for tile in tiles]))
            while self._waiting:
                for operation, alike in self._waiting.pop(0).items():
                    while alike:  # an operation that adds to Dst has an operand more
                        count = len(alike[0].source)
                        now = [tile for tile in alike if len(tile.source) == count]
                        alike = [tile for tile in alike if len(tile.source) != count]
                        for tiles in _batches(now):
                            _evaluate(operation, tiles, count)
        self._count = 0
        for action in self.after_flush:
            action()


def _batches(tiles: list[Tile]) -> list[list[Tile]]:
    return [tiles[first : first + BATCH] for first in range(0, len(tiles), BATCH)]


def _evaluate(operation: TileOperation, tiles: list[Tile], operands: int) -> None:
    columns: list[list[Tile]] = [[tile.source[position] for tile in tiles] for position in range(operands)]
    values = [gather(column) for column in columns]
    paddings = None
    if [operand for column in columns for operand in column if operand.padding is not None]:
        paddings = [
            np.array([NO_PADDING if operand.padding is None else operand.padding for operand in column])
            for column in columns
        ]
    results, padding = operation.evaluate(values, paddings)
    _give(tiles, results)
    if padding is not None:
        for index in np.flatnonzero(padding.any(axis=(1, 2))).tolist():
            tiles[index].padding = padding[index]


def _give(tiles: list[Tile], batch: Any) -> None:
    for row, tile in enumerate(tiles):
        tile.batch, tile.row, tile.level, tile.source = batch, row, 0, None
