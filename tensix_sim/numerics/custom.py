"""SFPU routines that Metalium lacks. Each takes the unit's mode, its operands, then its parameters.

They use only what the vector unit has: its multiply-add, exponent and sign access, comparisons, each lane's
own number, and shifts between lanes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import bits
from tensix_sim.numerics.formats import FACE, TILE, Tiles
from tensix_sim.numerics.multiply_add import mad
from tensix_sim.numerics.vector_unit import SfpuMode

_COLUMNS = np.arange(TILE)
_LARGEST_CODE = 127
_NO_MATCH = np.float32(-(2.0**32))  # below any negated index


def _in_first_columns(values: Tiles) -> Tiles:
    tiles = np.zeros((len(values), TILE, TILE), np.float32)
    tiles[:, :, : values.shape[2]] = values
    return tiles


def _rank(x: Tiles) -> bits.Words:
    return bits.rank(bits.flush_to_plus_zero(bits.words(x)))


def within(rows: float, cols: float) -> bits.Flags:
    """Which elements of a tile lie in its first `rows` x `cols`."""
    return (rows > _COLUMNS[:, None]) & (cols > _COLUMNS)


def first_column(x: NDArray[Any]) -> NDArray[Any]:
    return x[..., :1].repeat(TILE, axis=-1)


def partners(x: NDArray[Any], stride: float) -> NDArray[Any]:
    """Each element's partner in a butterfly."""
    return x.take(_COLUMNS ^ int(stride), axis=-1)


def spliced(a: NDArray[Any], b: NDArray[Any], start: float, count: float) -> NDArray[Any]:
    return np.concatenate([a[..., int(start) : int(start + count)], b[..., : TILE - int(count)]], axis=-1)


def stretched(x: NDArray[Any], half: float) -> NDArray[Any]:
    return x.take(int(half) * FACE + _COLUMNS // 2, axis=-1)


def _fill_padding(mode: SfpuMode, x: Tiles, rows: float, cols: float, value: float) -> Tiles:
    return np.where(within(rows, cols), x, np.float32(value))


def _lane_add(mode: SfpuMode, lanes: Tiles, x: Tiles) -> Tiles:
    return _in_first_columns(
        mad(mad(lanes[:, :, :FACE], 1, x[:, :, :FACE], mode.arch), 1, x[:, :, FACE:], mode.arch)
    )


def _lane_total(mode: SfpuMode, lanes: Tiles) -> Tiles:
    sums = lanes[:, :, :FACE]
    while sums.shape[2] > 1:
        sums = mad(sums[:, :, 0::2], 1, sums[:, :, 1::2], mode.arch)
    return _in_first_columns(sums)


def _row_max(mode: SfpuMode, x: Tiles) -> Tiles:
    return _in_first_columns(bits.floats(bits.rank(_rank(x).max(axis=2, keepdims=True))))


def _match(mode: SfpuMode, x: Tiles, peak: Tiles, first: float) -> Tiles:
    negated = -(first + _COLUMNS).astype(np.float32)
    return np.where(_rank(x) >= _rank(peak), negated, _NO_MATCH)


def _add_even(mode: SfpuMode, x: Tiles, y: Tiles) -> Tiles:
    """The chip's own rounding takes ties away from zero, which biases a deep tree of sums."""
    total = mad(x, 1, y, mode.arch)
    return total if mode.fp32_dest else bits.floats(bits.nearest_bf16(bits.words(total)))


def _butterfly(mode: SfpuMode, x: Tiles, stride: float) -> Tiles:
    return _add_even(mode, np.where(_COLUMNS & int(stride), -x, x), partners(x, stride))


def _turn_pairs(mode: SfpuMode, x: Tiles) -> Tiles:
    swapped = partners(x, 1)
    return np.where(_COLUMNS & 1, swapped, -swapped)


def _scale(mode: SfpuMode, x: Tiles, power: float) -> Tiles:
    words = bits.words(x)
    old, sign = bits.exponent(words), words & bits.SIGN
    new = old + int(power)
    scaled = np.where(new >= 255, sign | bits.INF, bits.with_exponent(words, new))
    return bits.floats(np.where(old == 255, words, np.where((old == 0) | (new <= 0), sign, scaled)))


def _codes(mode: SfpuMode, x: Tiles, factor: Tiles | float) -> Tiles:
    product = mad(x, factor, 0, mode.arch)
    product = np.where(np.isinf(factor) | np.isnan(product), np.float32(0), product)
    return np.rint(np.clip(product, -_LARGEST_CODE, _LARGEST_CODE)).astype(np.int8).astype(np.float32)


CUSTOM: dict[str, tuple[int, Callable[..., Tiles]]] = {
    "fill_padding": (1, _fill_padding),
    "bcast_col": (1, lambda mode, x: first_column(x)),
    "lane_add": (2, _lane_add),
    "lane_total": (1, _lane_total),
    "row_max": (1, _row_max),
    "match": (2, _match),
    "add_even": (2, _add_even),
    "butterfly": (1, _butterfly),
    "splice": (2, lambda mode, a, b, start, count: spliced(a, b, start, count)),
    "stretch": (1, lambda mode, x, half: stretched(x, half)),
    "turn_pairs": (1, _turn_pairs),
    "scale": (1, _scale),
    "codes": (2, _codes),
    "codes_scalar": (1, _codes),
}
"""Each routine's number of operands, and its function."""
