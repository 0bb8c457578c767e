"""The host's side of a tensor: from an array to the bytes of its pages, and back, a slab at a time."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim import numerics
from tensix_sim.machine.tensor import Tensor
from tensix_sim.machine.values.handles import REAL, UNMASKED, Padding
from tensix_sim.numerics import FACE, TILE, Format, Stored, Tiles, ceil_div

Pages = NDArray[np.uint8]
"""Of shape (pages, page_bytes)."""

POISON = 2.0**60  # about 1e18: loud, exact in every format of wide range, and still finite when squared
_TILES_IN_SLAB = 256


def widened(array: NDArray[Any]) -> Tiles:
    """Real numbers of any type as float32, in which the formats' conversions take them."""
    with np.errstate(all="ignore"):
        return np.asarray(array, np.float32)


def needs_no_rounding(array: NDArray[Any], fmt: Format) -> bool:
    """Whether the array is bf16 already. To convert it again would take the payloads from its NaNs."""
    if fmt is not Format.BF16 or array.dtype != np.float32:
        return fmt is Format.BF16 and array.dtype.name == "bfloat16"
    words = array.view(np.uint32)
    return not any(np.bitwise_or.reduce(part, axis=None) & 0xFFFF for part in (words.flat[:1024], words))


def to_pages(
    tensor: Tensor, array: NDArray[Any], poison: bool, inspect: Callable[[Tiles, Stored], None]
) -> Pages:
    """`inspect` is shown each slab of tiles, before and after its conversion."""
    fmt = tensor.format
    convert = np.asarray if fmt.is_integer else widened
    if tensor.layout == "row_major":
        return numerics.elements_to_bytes(convert(array).reshape(tensor.pages, -1), fmt)
    pages, exact = np.empty((tensor.pages, tensor.page_bytes), np.uint8), needs_no_rounding(array, fmt)
    matrices = array.reshape(-1, *tensor.matrix)
    for first, where in _slabs(tensor):
        slab = convert(matrices[where])
        if slab.shape[1] % TILE:
            slab = np.pad(slab, ((0, 0), (0, -slab.shape[1] % TILE), (0, 0)))
        tiles = numerics.tilize(slab.reshape(-1, slab.shape[2]))
        if poison and is_ragged(tensor):
            _poison(tensor, tiles, first)
        stored = tiles if exact else numerics.host_encode(tiles, fmt)
        inspect(tiles, stored)
        pages[first : first + len(tiles)] = numerics.to_bytes(stored, fmt)
    return pages


def from_pages(tensor: Tensor, pages: Pages) -> NDArray[Any]:
    fmt, cols = tensor.format, tensor.matrix[1]
    if tensor.layout == "row_major":
        return numerics.elements_from_bytes(pages, fmt).reshape(tensor.shape)
    matrices = np.empty(tensor.shape, fmt.dtype).reshape(-1, *tensor.matrix)
    for first, where in _slabs(tensor):
        count, rows, _ = matrices[where].shape
        tile_rows = count * ceil_div(rows, TILE)
        stored = numerics.from_bytes(pages[first : first + tile_rows * tensor.tile_cols], fmt)
        slab = numerics.untilize(numerics.host_decode(stored, fmt), tile_rows * TILE, cols)
        matrices[where] = slab.reshape(count, -1, cols)[:, :rows]
    return matrices.reshape(tensor.shape)


def _slabs(tensor: Tensor) -> Iterator[tuple[int, tuple[slice, slice]]]:
    """The first tile of each slab, and its matrices and rows: several whole matrices, or a part of one."""
    count, down = math.prod(tensor.shape[:-2]), ceil_div(tensor.matrix[0], TILE)
    at_once = max(_TILES_IN_SLAB // tensor.tile_cols, 1)  # rows of tiles
    matrices = max(at_once // down, 1)
    for matrix in range(0, count, matrices):
        for row in range(0, down, at_once):
            where = slice(matrix, matrix + matrices), slice(row * TILE, (row + at_once) * TILE)
            yield (matrix * down + row) * tensor.tile_cols, where


def is_ragged(tensor: Tensor) -> bool:
    return tensor.layout == "tile" and any(size % TILE for size in tensor.matrix)


def padding_of(tensor: Tensor, page: int) -> Padding | None:
    (rows, cols), (row, col) = tensor.matrix, divmod(page, tensor.tile_cols)
    return _edge_padding(min(rows - row % ceil_div(rows, TILE) * TILE, TILE), min(cols - col * TILE, TILE))


@cache
def _edge_padding(rows: int, cols: int) -> Padding | None:
    if rows >= TILE and cols >= TILE:
        return None
    padding = np.full((TILE, TILE), UNMASKED, np.uint8)
    padding[:rows, :cols] = REAL
    return padding


def _poison(tensor: Tensor, tiles: Tiles, first: int) -> None:
    fmt = tensor.format
    for page, tile in enumerate(tiles, first):
        if (padding := padding_of(tensor, page)) is not None:
            loud: Any = np.iinfo(fmt.dtype).max if fmt.is_integer else POISON
            if fmt.is_block:  # a louder value would take a block's exponent, and spoil its real elements
                largest = np.abs(tile).reshape(-1, FACE).max(axis=1).repeat(FACE).reshape(TILE, TILE)
                loud = np.where(largest > 0, largest, loud)[padding != REAL]
            tile[padding != REAL] = loud
