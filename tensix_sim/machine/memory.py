"""L1 and the tensors, as handles on whole tiles. Any other access falls back to bytes."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.tensor import Tensor
from tensix_sim.machine.values.handles import BATCH, REAL, UNMASKED, Evaluator, Padding, Tile, gather
from tensix_sim.numerics import FACE, TILE, Format, Tiles, ceil_div

Bytes = NDArray[np.uint8]
POISON = 2.0**60  # about 1e18: loud, exact in every format, and still finite when squared
_GARBAGE_BYTE = 0x5A  # about 1.5e16 in fp32 and bf16
_MAX_UNSETTLED = 2048


def tile_from_bytes(data: Bytes, fmt: Format) -> Tile:
    return Tile(numerics.from_bytes(data[None], fmt), 0, fmt)


@cache
def garbage(fmt: Format) -> Tile:
    """What memory holds before anything is written to it."""
    return tile_from_bytes(np.full(fmt.tile_bytes, _GARBAGE_BYTE, np.uint8), fmt)


def bytes_of(tile: Tile, evaluator: Evaluator) -> Bytes:
    assert tile.format
    raw: Bytes = numerics.to_bytes(evaluator.value(tile)[None], tile.format)[0]
    return raw.copy()


class L1:
    def __init__(self, launch: Launch, page_formats: dict[int, Format], evaluator: Evaluator) -> None:
        self._launch, self._evaluator = launch, evaluator
        self.page_formats = page_formats  # by the address at which each page starts
        self.pages: dict[int, Tile] = {}

    def load(self, address: int, fmt: Format) -> Tile:
        tile = self.pages.get(address)
        if tile and tile.format is fmt:
            return tile
        return tile_from_bytes(self.read_bytes(address, fmt.tile_bytes), fmt)

    def store(self, address: int, tile: Tile) -> None:
        if self.page_formats.get(address) is tile.format:
            self.pages[address] = tile
        else:
            self.write_bytes(address, bytes_of(tile, self._evaluator))

    def copy_to(self, target: "L1", source_address: int, target_address: int, size: int) -> None:
        done = 0
        while (fmt := self.page_formats.get(source_address + done)) and done + fmt.tile_bytes <= size:
            target.store(target_address + done, self.pages.get(source_address + done) or garbage(fmt))
            done += fmt.tile_bytes
        if done < size:
            target.write_bytes(target_address + done, self.read_bytes(source_address + done, size - done))

    def read_bytes(self, address: int, size: int) -> Bytes:
        data = np.full(size, _GARBAGE_BYTE, np.uint8)
        for page, _, in_page, in_data in self._overlaps(address, size):
            if page in self.pages:
                data[in_data] = bytes_of(self.pages[page], self._evaluator)[in_page]
        return data

    def write_bytes(self, address: int, data: Bytes) -> None:
        for page, fmt, in_page, in_data in self._overlaps(address, len(data)):
            raw = bytes_of(self.pages.get(page) or garbage(fmt), self._evaluator)
            raw[in_page] = data[in_data]
            self.pages[page] = tile_from_bytes(raw, fmt)

    def _overlaps(self, address: int, size: int) -> list[tuple[int, Format, slice, slice]]:
        found, at, end = [], address, address + size
        while at < end and (cb := self._launch.buffer_at(at)):
            page = at - (at - cb.address) % cb.page_bytes
            stop = min(end, page + cb.page_bytes)
            found.append(
                (page, cb.format, slice(at - page, stop - page), slice(at - address, stop - address))
            )
            at = stop
        return found


def _is_bf16(tiles: Tiles) -> bool:
    words = tiles.view(np.uint32)
    return not any(np.bitwise_or.reduce(part, axis=None) & 0xFFFF for part in (words[:1], words))


@cache
def _edge_padding(rows: int, cols: int) -> Padding | None:
    if rows >= TILE and cols >= TILE:
        return None
    padding = np.full((TILE, TILE), UNMASKED, np.uint8)
    padding[:rows, :cols] = REAL
    return padding


class _TiledMatrix:
    """The tiles of a matrix, where they lie in it. An output that is kept so needs no second copy."""

    def __init__(self, down: int, across: int) -> None:
        self.matrix = np.zeros((down * TILE, across * TILE), np.float32)
        self._grid, self._across = self.matrix.reshape(down, TILE, across, TILE).swapaxes(1, 2), across

    def __getitem__(self, pages: list[int]) -> Tiles:
        return self._grid[np.divmod(pages, self._across)]

    def __setitem__(self, pages: list[int], tiles: Tiles) -> None:
        self._grid[np.divmod(pages, self._across)] = tiles


class TensorStore:
    """A tensor's tiles, in its own format, wherever on the chip they lie."""

    def __init__(self, tensor: Tensor, evaluator: Evaluator) -> None:
        self.tensor, self._evaluator = tensor, evaluator
        fmt = tensor.format
        self._stored: numerics.Stored | _TiledMatrix
        if fmt.is_block:
            self._stored = np.zeros((tensor.tiles, fmt.tile_bytes), np.uint8)
        elif tensor.role == "output":
            self._stored = _TiledMatrix(tensor.tile_rows, tensor.tile_cols)
        else:
            self._stored = np.zeros((tensor.tiles, TILE, TILE), np.float32)
        self._pages = tensor.tiles
        self._ragged = any(size % TILE for size in tensor.matrix)
        self._unsettled: dict[int, Tile] = {}
        self._written_padding: dict[int, Padding | None] = {}
        self._computed = bytearray(tensor.tiles)  # each tile's flag, as it was written
        self.writable = False  # whether the launch that is running writes to it
        evaluator.after_flush.append(self._settle)

    def fill(self, array: NDArray[np.float32], poison: bool) -> Tiles:
        """Convert `array` as the host does, and give its tiles: for a block format, as they were before.

        An array that is bf16 already needs no conversion, which would take the payloads from its NaNs.
        """
        rows, cols = self.tensor.matrix
        matrices = array.reshape(-1, rows, cols)
        if len(matrices) > 1 and rows % TILE:
            matrices = np.pad(matrices, ((0, 0), (0, -rows % TILE), (0, 0)))
        tiles = numerics.tilize(matrices.reshape(-1, cols))
        exact = self.tensor.format is Format.BF16 and _is_bf16(tiles)
        if poison and self._ragged:
            self._poison(tiles)
        if self.tensor.format.is_block:
            self._stored = numerics.host_encode(tiles, self.tensor.format)
            return tiles
        for first in range(0, 0 if exact else len(tiles), BATCH):  # in place, as the tensor may be large
            tiles[first : first + BATCH] = numerics.host_encode(
                tiles[first : first + BATCH], self.tensor.format
            )
        self._stored = tiles
        return tiles

    def array(self) -> NDArray[np.float32]:
        rows, cols = self.tensor.matrix
        if isinstance(self._stored, _TiledMatrix):
            whole = self._stored.matrix[:, :cols]
        else:
            tiles = numerics.host_decode(self._stored, self.tensor.format)
            whole = numerics.untilize(tiles, self.tensor.tile_rows * TILE, cols)
        matrices = whole.reshape(math.prod(self.tensor.shape[:-2]), -1, cols)[:, :rows]
        return np.ascontiguousarray(matrices).reshape(self.tensor.shape)

    def decoded(self, pages: list[int]) -> Tiles:
        return numerics.host_decode(self._stored[pages], self.tensor.format)

    def load(self, page: int) -> Tile:
        if not 0 <= page < self._pages:
            return garbage(self.tensor.format)
        padding = self._written_padding.get(page)
        if padding is None and self._ragged:
            padding = self.padding(page)
        if not self.writable and type(self._stored) is np.ndarray:
            tile = Tile(self._stored, page, self.tensor.format, padding)
        elif page in self._unsettled:
            return self._unsettled[page]
        else:
            tile = Tile(self._stored[[page]], 0, self.tensor.format, padding)
        if self._computed[page]:
            tile.computed = True
        return tile

    def store(self, page: int, tile: Tile) -> None:
        if 0 <= page < self._pages:
            self._unsettled[page] = tile
            if len(self._unsettled) > _MAX_UNSETTLED:
                self._evaluator.flush()

    def padding(self, page: int) -> Padding | None:
        rows, cols = self.tensor.matrix
        row, col = divmod(page, self.tensor.tile_cols)
        return _edge_padding(
            min(rows - row % ceil_div(rows, TILE) * TILE, TILE), min(cols - col * TILE, TILE)
        )

    def _poison(self, tiles: Tiles) -> None:
        for page, tile in enumerate(tiles):
            if (padding := self.padding(page)) is not None:
                tile[padding != REAL] = 0
                # A louder value would take a block's shared exponent, and spoil its real elements.
                largest = np.abs(tile).reshape(-1, FACE).max(axis=1).repeat(FACE).reshape(TILE, TILE)
                shares = self.tensor.format.is_block & (largest > 0)
                tile[padding != REAL] = np.where(shares, largest, POISON)[padding != REAL]

    def _settle(self) -> None:
        pages, tiles = list(self._unsettled), list(self._unsettled.values())
        for first in range(0, len(pages), BATCH):
            self._stored[pages[first : first + BATCH]] = gather(tiles[first : first + BATCH])
        for page, tile in self._unsettled.items():
            self._computed[page] = tile.computed
            if tile.padding is not None or page in self._written_padding:
                self._written_padding[page] = None if tile.padding is None else tile.padding.copy()
        self._unsettled.clear()
