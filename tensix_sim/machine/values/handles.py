"""Handles on tile values, and their evaluation in batches.

The threads move handles. An operation makes a new handle at once and leaves the arithmetic for later, when
many like it can be done in one call. Which handles it takes is settled by the pipeline, so a wrong index
still gives a wrong answer.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.numerics import TILE, Format, Stored

Padding = NDArray[np.uint8]
"""For each element: REAL, MASKED or UNMASKED."""

REAL, MASKED, UNMASKED = 0, 1, 2
NO_PADDING: Padding = np.zeros((TILE, TILE), np.uint8)
BATCH = 64
_MAX_WAITING = 2048

UNCOMPUTED_BYTE = 0xE7
"""What a run for timing alone leaves for each byte of a result, so that a read of one can be noticed."""


class Tile:
    """Its values are `batch[row]`. `format` is that of a tile in memory, and None for one in Src or Dst."""

    __slots__ = ("batch", "computed", "format", "level", "padding", "raw", "row", "unpacked")

    def __init__(
        self, batch: Any, row: int, format: Format | None, padding: Padding | None = None, level: int = 0
    ) -> None:
        self.batch = batch
        self.row = row
        self.format = format
        self.padding = padding
        self.computed = False  # packed from the FPU's arithmetic, so it holds no indices
        self.level = level  # how many unevaluated operations deep it is
        self.raw: bytes | None = None  # its bytes, if it came from them
        self.unpacked: Tile | None = None  # kept, since a matmul unpacks each tile many times


def gather(tiles: Sequence[Tile]) -> Any:
    """The values of evaluated tiles as one batch. Often they are neighbours in one already."""
    batch = tiles[0].batch
    rows = [tile.row for tile in tiles if tile.batch is batch]
    if len(rows) < len(tiles):
        return np.array([tile.batch[tile.row] for tile in tiles])
    first = rows[0]
    return batch[first : first + len(rows)] if rows == list(range(first, first + len(rows))) else batch[rows]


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
        self._fetching: defaultdict[TileSource, list[tuple[Tile, Any]]] = defaultdict(list)
        self._waiting: defaultdict[tuple[int, TileOperation, int], list[tuple[Tile, ...]]] = defaultdict(list)
        self._count = 0
        self.after_flush: list[Callable[[], None]] = []

    def fetch(self, source: TileSource, key: Any) -> Tile:
        self._count += 1
        if self._count > _MAX_WAITING:
            self.flush()
        tile = Tile(None, 0, source.format, None, 1)
        self._fetching[source].append((tile, key))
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
        self._waiting[level, operation, len(operands)].append((tile, *operands))
        return tile

    def value(self, tile: Tile) -> Any:
        if tile.level:
            self.flush()
        return tile.batch[tile.row]

    def flush(self) -> None:
        with np.errstate(all="ignore"):
            while self._fetching:
                source, wanted = self._fetching.popitem()
                for first in range(0, len(wanted), BATCH):
                    tiles, keys = zip(*wanted[first : first + BATCH], strict=True)
                    _give(tiles, source.fetch(keys))
            for key in sorted(self._waiting, key=lambda key: key[0]):
                jobs = self._waiting.pop(key)
                for first in range(0, len(jobs), BATCH):
                    _evaluate(key[1], *zip(*jobs[first : first + BATCH], strict=True))
        self._count = 0
        for action in self.after_flush:
            action()


def _evaluate(operation: TileOperation, tiles: Sequence[Tile], *columns: Sequence[Tile]) -> None:
    """Give `tiles` their values, from a column of tiles for each operand."""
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


def _give(tiles: Sequence[Tile], batch: Any) -> None:
    for row, tile in enumerate(tiles):
        tile.batch, tile.row, tile.level = batch, row, 0
