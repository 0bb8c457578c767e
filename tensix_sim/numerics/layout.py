"""Where elements lie: matrices as tiles, tiles as faces, faces as bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics.formats import FACE, TILE, Format, Stored, Tiles


def ceil_div(amount: int, step: int) -> int:
    return -(-amount // step)


def tilize(matrix: NDArray[np.float32], pad_value: float = 0.0) -> Tiles:
    """The matrix's tiles in row-major order, with `pad_value` beyond its edges."""
    rows, cols = matrix.shape
    if rows % TILE or cols % TILE:
        matrix = np.pad(matrix, ((0, -rows % TILE), (0, -cols % TILE)), constant_values=pad_value)
    grid = matrix.reshape(matrix.shape[0] // TILE, TILE, matrix.shape[1] // TILE, TILE)
    return np.array(grid.swapaxes(1, 2), np.float32, order="C").reshape(-1, TILE, TILE)


def untilize(tiles: Tiles, rows: int, cols: int) -> NDArray[np.float32]:
    """The `rows` by `cols` matrix that the tiles hold, without their padding."""
    down, across = ceil_div(rows, TILE), ceil_div(cols, TILE)
    grid = tiles.reshape(down, across, TILE, TILE).swapaxes(1, 2).copy()
    return np.ascontiguousarray(grid.reshape(down * TILE, across * TILE)[:rows, :cols])


def to_face_rows(tiles: NDArray[Any]) -> NDArray[Any]:
    """Shape (N, 64, 16): the rows of each tile's four faces, in storage order."""
    return tiles.reshape(-1, 2, FACE, 2, FACE).swapaxes(2, 3).reshape(-1, 4 * FACE, FACE)


def from_face_rows(rows: NDArray[Any]) -> NDArray[Any]:
    """The inverse of `to_face_rows`."""
    return rows.reshape(-1, 2, 2, FACE, FACE).swapaxes(2, 3).reshape(-1, TILE, TILE)


def to_bytes(stored: Stored, fmt: Format) -> NDArray[np.uint8]:
    """Shape (N, tile_bytes): each tile as it lies in L1."""
    if fmt.is_block:
        return stored.copy()
    words = to_face_rows(stored.view(np.uint32))
    elements = words.astype("<u4", "C") if fmt == Format.FP32 else (words >> 16).astype("<u2", "C")
    return elements.view(np.uint8).reshape(-1, fmt.tile_bytes)


def from_bytes(data: NDArray[np.uint8], fmt: Format) -> Stored:
    """The inverse of `to_bytes`."""
    pages = np.array(data, np.uint8, order="C").reshape(-1, fmt.tile_bytes)
    if fmt.is_block:
        return pages
    words = pages.view("<u4") if fmt == Format.FP32 else pages.view("<u2").astype(np.uint32) << 16
    return from_face_rows(words).view(np.float32)
