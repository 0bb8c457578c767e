"""SFPU routines that Metalium lacks. Each takes the unit's mode, its operands, then its parameters.

They use only what the vector unit has: its multiply-add, exponent and sign access, comparisons, each lane's
own number, and shifts between lanes.
"""

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.custom import COLUMNS, first_column, partners, spliced, stretched, within
from tensix_sim.numerics.formats import FACE, TILE, Tiles
from tensix_sim.numerics.functions.entry import Cost, Routine, Scalar, instructions
from tensix_sim.numerics.multiply_add import mad
from tensix_sim.numerics.vector_unit import SfpuMode

_LARGEST_CODE = 127
_NO_MATCH = np.float32(-(2.0**32))  # below any negated index


def _in_first_columns(values: Tiles) -> Tiles:
    tiles = np.zeros((len(values), TILE, TILE), np.float32)
    tiles[:, :, : values.shape[2]] = values
    return tiles


def _rank(x: Tiles) -> bits.Words:
    return bits.rank(bits.flush_to_plus_zero(bits.words(x)))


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
    negated = -(first + COLUMNS).astype(np.float32)
    return np.where((_rank(x) >= _rank(peak)) & ~np.isnan(x), negated, _NO_MATCH)


def _add_even(mode: SfpuMode, x: Tiles, y: Tiles) -> Tiles:
    """The chip's own rounding takes ties away from zero, which biases a deep tree of sums."""
    total = mad(x, 1, y, mode.arch)
    return total if mode.fp32_dest else bits.floats(bits.nearest_bf16(bits.words(total)))


def _butterfly(mode: SfpuMode, x: Tiles, stride: float) -> Tiles:
    return _add_even(mode, np.where(COLUMNS & int(stride), -x, x), partners(x, stride))


def _turn_pairs(mode: SfpuMode, x: Tiles) -> Tiles:
    swapped = partners(x, 1)
    return np.where(COLUMNS & 1, swapped, -swapped)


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


def _scan(mode: SfpuMode, x: Tiles) -> Tiles:
    for stride in (1, 2, 4, 8, 16):
        x = np.concatenate([x[..., :stride], _add_even(mode, x[..., stride:], x[..., :-stride])], axis=2)
    return x


def _best(mode: SfpuMode, a: Tiles, b: Tiles) -> Tiles:
    ranks = np.sort(_rank(np.concatenate([a, b], axis=2)), axis=2)
    return bits.floats(bits.rank(ranks[..., : TILE - 1 : -1]))


def _best_index(mode: SfpuMode, a: Tiles, b: Tiles, a_index: Tiles, b_index: Tiles) -> Tiles:
    indices = np.concatenate([a_index, b_index], axis=2)
    order = np.lexsort((indices, ~_rank(np.concatenate([a, b], axis=2))))
    return np.take_along_axis(indices, order[..., :TILE], axis=2)


def _pick(mode: SfpuMode, x: Tiles, index: Tiles, first: float) -> Tiles:
    column = np.nan_to_num(index.astype(np.float64) - first, nan=-1)
    held = np.isin(column, COLUMNS)
    taken = np.take_along_axis(x, np.where(held, column, 0).astype(np.intp), axis=2)
    return np.where(held & (taken != 0), taken, np.float32(0))


def _col_total(mode: SfpuMode, x: Tiles) -> Tiles:
    while x.shape[1] > 1:
        x = mad(x[:, 0::2], 1, x[:, 1::2], mode.arch)
    return x.repeat(TILE, axis=1)


def _col_max(mode: SfpuMode, x: Tiles) -> Tiles:
    return bits.floats(bits.rank(_rank(x).max(axis=1, keepdims=True))).repeat(TILE, axis=1)


def _custom(
    name: str, meaning: str, function: Callable[..., Tiles], *scalars: Scalar, inputs: int = 1, **more: Any
) -> Routine:
    more = {"call": f"{name}_tile", "cost": Cost(name), "has_constants": True, **more}
    return Routine(
        inputs,
        lambda operands, params, mode: function(mode, *operands, *params),
        meaning=meaning,
        scalars=scalars,
        **more,
    )


def _among(name: str, choices: Container[int]) -> Scalar:
    return Scalar(name, "word", choices=choices)


_SIZES = range(TILE + 1)

CUSTOM: dict[str, Routine] = {
    "fill_padding": _custom(
        "fill_padding",
        "x in the first rows and cols, and value elsewhere",
        _fill_padding,
        _among("rows", _SIZES),
        _among("cols", _SIZES),
        Scalar("value", "float", 0.0),
        indices="keeps",
    ),
    "bcast_col": _custom(
        "bcast_col", "column 0 spread over the tile", lambda mode, x: first_column(x), indices="keeps"
    ),
    "lane_add": _custom(
        "lane_add",
        "16 lanes, plus the left half of x and then its right half",
        _lane_add,
        inputs=2,
        slots=("dst_lanes", "dst_x", "dst_out"),
    ),
    "lane_total": _custom("lane_total", "in column 0, a row's 16 lanes added in pairs", _lane_total),
    "row_max": _custom(
        "row_max", "in column 0, a row's maximum with all its bits", _row_max, indices="keeps"
    ),
    "match": _custom(
        "match",
        "minus the column's number, from first, where x reaches the peak; else -2^32",
        _match,
        Scalar("first", "float"),
        inputs=2,
        slots=("dst_x", "dst_peak", "dst_out"),
        indices="makes",
    ),
    "add_even": _custom("add_even", "a + b, with ties to even and so without bias", _add_even, inputs=2),
    "butterfly": _custom(
        "butterfly", "(x + y, x - y) for columns stride apart", _butterfly, _among("stride", (1, 2, 4, 8, 16))
    ),
    "splice": _custom(
        "splice",
        "count columns of a from start on, then the first columns of b",
        lambda mode, *arguments: spliced(*arguments),
        _among("start", range(TILE)),
        _among("count", _SIZES),
        inputs=2,
    ),
    "stretch": _custom(
        "stretch",
        "the left half, or for an odd half the right, with each column twice",
        lambda mode, x, half: stretched(x, half),
        Scalar("half", "word", period=2),
    ),
    "turn_pairs": _custom("turn_pairs", "(-y, x) for adjacent columns (x, y)", _turn_pairs),
    "scale": _custom("scale", "x * 2^power, which never rounds", _scale, _among("power", range(-255, 256))),
    "codes": _custom(
        "codes",
        "x * factor as a whole number in -127..127",
        _codes,
        inputs=2,
        slots=("dst_x", "dst_factor", "dst_out"),
    ),
    "codes_scalar": _custom(
        "codes_scalar",
        "x * factor as a whole number in -127..127",
        _codes,
        Scalar("factor", "float"),
        call="codes_unary_tile",
    ),
    "replace_nan": _custom(
        "replace_nan",
        "x, or value for a NaN",
        lambda mode, x, value: np.where(np.isnan(x), np.float32(value), x),
        Scalar("value", "float"),
        cost=instructions(6),
        indices="keeps",
    ),
    "scan": _custom(
        "scan", "each element plus those to its left, in five doubling steps", _scan, cost=instructions(30)
    ),
    "bcast_last": _custom(
        "bcast_last",
        "column 31 spread over the tile",
        lambda mode, x: first_column(x[..., ::-1]),
        cost=Cost("bcast_col"),
        indices="keeps",
    ),
    "number": _custom(
        "number",
        "the column's number, from first",
        lambda mode, x, first: np.broadcast_to(first + COLUMNS, x.shape).astype(np.float32),
        Scalar("first", "float"),
        cost=instructions(3),
        indices="makes",
    ),
    # A bitonic sort of 64 has 21 stages, each a swap of two cycles and its share of the loads and stores.
    "best": _custom(
        "best",
        "the 32 largest of a row of a and b, largest first",
        _best,
        inputs=2,
        cost=instructions(84),
        indices="keeps",
    ),
    "best_index": _custom(
        "best_index",
        "the indices of those, the lower first among equals",
        _best_index,
        inputs=4,
        slots=("dst_a", "dst_b", "dst_a_index", "dst_b_index", "dst_out"),
        cost=instructions(168),
        indices="makes",
    ),
    "pick": _custom(
        "pick",
        "the element in the column whose number, from first, is index; else 0",
        _pick,
        Scalar("first", "float"),
        inputs=2,
        slots=("dst_x", "dst_index", "dst_out"),
        cost=instructions(128),
        indices="keeps",
    ),
    "col_total": _custom(
        "col_total", "in every row, a column's rows added in pairs", _col_total, cost=instructions(5)
    ),
    "col_max": _custom(
        "col_max",
        "in every row, a column's maximum with all its bits",
        _col_max,
        cost=instructions(5),
        indices="keeps",
    ),
}
