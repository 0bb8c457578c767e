"""Where elements lie: matrices as tiles, and tiles as faces."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics.formats import FACE, TILE


def ceil_div(amount: int, step: int) -> int:
    return -(-amount // step)


def tilize(matrix: NDArray[Any], pad_value: float = 0.0) -> NDArray[Any]:
    """The matrix's tiles in row-major order, with `pad_value` beyond its edges. Integers stay so."""
    rows, cols = matrix.shape
    if rows % TILE or cols % TILE:
        matrix = np.pad(matrix, ((0, -rows % TILE), (0, -cols % TILE)), constant_values=pad_value)
    grid = matrix.reshape(matrix.shape[0] // TILE, TILE, matrix.shape[1] // TILE, TILE)
    dtype = matrix.dtype if matrix.dtype.kind in "iu" else np.float32
    return np.array(grid.swapaxes(1, 2), dtype, order="C").reshape(-1, TILE, TILE)


def untilize(tiles: NDArray[Any], rows: int, cols: int) -> NDArray[Any]:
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
