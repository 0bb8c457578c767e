"""L1 and DRAM as sparse address spaces of bytes.

A whole tile may be held as a handle instead, so that it moves without being computed or converted. That is
a cache: any other access to its bytes first turns it into them.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator
from typing import Final, Generic, NamedTuple, TypeVar

import numpy as np

from tensix_sim import numerics
from tensix_sim.machine.placement import Home
from tensix_sim.machine.values.handles import BATCH, Evaluator, Padding, Tile, gather
from tensix_sim.numerics import Format

GARBAGE_BYTE = 0x5A
"""What memory holds before anything is written to it: about 1.5e16 in fp32 and bf16."""

Parcel = list[Tile | bytes]
"""Consecutive bytes on their way from one place to another."""

_CHUNK: Final = 1 << 16
_MOST_HELD_IN_DRAM = 1024


class _Note(NamedTuple):
    """What the value checks know of a tile, and its bytes do not say."""

    format: Format
    padding: Padding | None
    computed: bool


_Item = TypeVar("_Item", Tile, _Note)


class _ByAddress(Generic[_Item]):
    """Things that each cover one tile's bytes, and never overlap."""

    def __init__(self) -> None:
        self.at: dict[int, _Item] = {}
        self.starts: list[int] = []  # the keys, in order

    def add(self, start: int, item: _Item) -> None:
        self.at[start] = item
        insort(self.starts, start)

    def remove(self, starts: list[int]) -> list[_Item]:
        for start in starts:
            del self.starts[bisect_left(self.starts, start)]
        return [self.at.pop(start) for start in starts]

    def end(self, start: int) -> int:
        fmt = self.at[start].format
        assert fmt
        return start + fmt.tile_bytes

    def overlapping(self, address: int, size: int) -> list[int]:
        starts = self.starts
        first = bisect_left(starts, address)
        if first and self.end(starts[first - 1]) > address:
            first -= 1
        return starts[first : bisect_left(starts, address + size, first)]


class Space:
    """One core's L1, or one DRAM bank. Only the chunks that are written take any room."""

    def __init__(self, evaluator: Evaluator, fill: int, keeps_handles: bool) -> None:
        self._evaluator, self._fill, self._keeps_handles = evaluator, bytes([fill]), keeps_handles
        self._chunks: dict[int, bytearray] = {}
        self._held = _ByAddress[Tile]()  # newer than the bytes under them
        self._notes = _ByAddress[_Note]()

    def read(self, address: int, size: int) -> bytes:
        if self._held.at:
            self._settle(self._held.overlapping(address, size))
        parts = []
        for number, start, stop in _chunks_of(address, size):
            chunk = self._chunks.get(number)
            parts.append(memoryview(chunk)[start:stop] if chunk else self._fill * (stop - start))
        return b"".join(parts)

    def write(self, address: int, data: bytes | bytearray | memoryview) -> None:
        self._clear(address, len(data))
        self._write(address, memoryview(data))

    def word(self, address: int, size: int = 4, signed: bool = False) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def set_word(self, address: int, value: int, size: int = 4) -> None:
        self.write(address, (value % 256**size).to_bytes(size, "little"))

    def load(self, address: int, fmt: Format) -> Tile:
        """The bytes at `address`, taken as a tile."""
        tile = self._held.at.get(address)
        if tile and tile.format is fmt:
            return tile
        tile = self._evaluator.decode(self.read(address, fmt.tile_bytes), fmt)
        if (note := self._notes.at.get(address)) and note.format is fmt:
            _, tile.padding, tile.computed = note
        if self._keeps_handles:  # a matmul unpacks each tile many times
            self.store(address, tile)
        return tile

    def store(self, address: int, tile: Tile) -> None:
        held = self._held.at
        old = held.get(address)
        if old and old.format is tile.format:
            held[address] = tile
            return
        assert tile.format
        self._clear(address, tile.format.tile_bytes)
        if tile.raw and not self._keeps_handles:
            self._write_tile(address, tile, memoryview(tile.raw))
            return
        self._held.add(address, tile)
        if len(held) > _MOST_HELD_IN_DRAM and not self._keeps_handles:
            self._evaluator.flush()

    def take(self, address: int, size: int, fmt: Format | None = None) -> Parcel:
        """A copy of a range. `fmt` says that tiles of that format begin at `address`."""
        parcel: Parcel = []
        end = address + size
        while address < end:
            known = self._held.at.get(address) or self._notes.at.get(address)
            tiles_of = known.format if known else fmt
            if tiles_of and address + tiles_of.tile_bytes <= end:
                parcel.append(self.load(address, tiles_of))
                address += tiles_of.tile_bytes
            else:
                later = self._held.overlapping(address, end - address)
                stop = next((start for start in later if start > address), end)
                parcel.append(self.read(address, stop - address))
                address = stop
        return parcel

    def put(self, address: int, parcel: Parcel) -> None:
        for piece in parcel:
            if isinstance(piece, Tile):
                assert piece.format
                self.store(address, piece)
                address += piece.format.tile_bytes
            else:
                self.write(address, piece)
                address += len(piece)

    def note_padding(self, address: int, fmt: Format, padding: Padding) -> None:
        self._notes.add(address, _Note(fmt, padding, False))

    def settle(self) -> None:
        """Turn every handle into bytes."""
        self._settle(self._held.starts.copy())

    def _clear(self, address: int, size: int) -> None:
        """Make way for new contents. Only a handle that reaches outside the range has to be worked out."""
        held, notes = self._held, self._notes
        if held.at and (starts := held.overlapping(address, size)):
            if starts[0] < address or held.end(starts[-1]) > address + size:
                self._settle(starts)
            else:
                held.remove(starts)
        if notes.at:
            notes.remove(notes.overlapping(address, size))

    def _settle(self, starts: list[int]) -> None:
        if not starts:
            return
        by_format: dict[Format | None, list[tuple[int, Tile]]] = {}
        for start, tile in zip(starts, self._held.remove(starts), strict=True):
            if tile.raw:
                self._write_tile(start, tile, memoryview(tile.raw))
            else:
                by_format.setdefault(tile.format, []).append((start, tile))
        for fmt, placed in by_format.items():
            assert fmt
            if any(tile.level for _, tile in placed):
                self._evaluator.flush()
            for first in range(0, len(placed), BATCH):
                part = placed[first : first + BATCH]
                pages = np.ascontiguousarray(numerics.to_bytes(gather([tile for _, tile in part]), fmt))
                for (start, tile), page in zip(part, pages, strict=True):
                    self._write_tile(start, tile, page.data)

    def _write_tile(self, address: int, tile: Tile, data: memoryview) -> None:
        assert tile.format
        self._write(address, data)
        if tile.padding is not None or tile.computed:
            padding = None if tile.padding is None else tile.padding.copy()  # a view would keep its batch
            self._notes.add(address, _Note(tile.format, padding, tile.computed))

    def _write(self, address: int, data: memoryview) -> None:
        for number, start, stop in _chunks_of(address, len(data)):
            chunk = self._chunks.get(number)
            if chunk is None:
                chunk = self._chunks[number] = bytearray(self._fill) * _CHUNK
            chunk[start:stop], data = data[: stop - start], data[stop - start :]


def _chunks_of(address: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Each chunk that a range lies in, with the range's start and stop there."""
    number, start = divmod(address, _CHUNK)
    while size > 0:
        stop = min(start + size, _CHUNK)
        yield number, start, stop
        number, start, size = number + 1, 0, size - (stop - start)


class ChipMemory:
    def __init__(self, evaluator: Evaluator | None = None, fill: int = GARBAGE_BYTE) -> None:
        self.evaluator, self.fill = evaluator or Evaluator(), fill
        self._l1: dict[tuple[int, int], Space] = {}
        self._dram: dict[int, Space] = {}

    def l1(self, x: int, y: int) -> Space:
        space = self._l1.get((x, y))
        if space is None:
            space = self._l1[x, y] = Space(self.evaluator, self.fill, keeps_handles=True)
        return space

    def dram(self, bank: int) -> Space:
        space = self._dram.get(bank)
        if space is None:
            space = self._dram[bank] = Space(self.evaluator, self.fill, keeps_handles=False)
            self.evaluator.after_flush.append(space.settle)
        return space

    def space(self, home: Home) -> Space:
        return self.dram(home) if isinstance(home, int) else self.l1(*home)

    def renew_l1(self) -> None:
        """Give every core an L1 that nothing has been written to."""
        self._l1 = {}
