"""Where the custom SFPU routines take each element from, which is also where its padding comes from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import bits
from tensix_sim.numerics.formats import FACE, TILE

COLUMNS = np.arange(TILE)


def within(rows: float, cols: float) -> bits.Flags:
    """Which elements of a tile lie in its first `rows` x `cols`."""
    return (rows > COLUMNS[:, None]) & (cols > COLUMNS)


def first_column(x: NDArray[Any]) -> NDArray[Any]:
    return x[..., :1].repeat(TILE, axis=-1)


def partners(x: NDArray[Any], stride: float) -> NDArray[Any]:
    """Each element's partner in a butterfly."""
    return x.take(COLUMNS ^ int(stride), axis=-1)


def spliced(a: NDArray[Any], b: NDArray[Any], start: float, count: float) -> NDArray[Any]:
    return np.concatenate([a[..., int(start) : int(start + count)], b[..., : TILE - int(count)]], axis=-1)


def stretched(x: NDArray[Any], half: float) -> NDArray[Any]:
    return x.take(int(half) * FACE + COLUMNS // 2, axis=-1)
