"""How padding spreads through each operation, and when it leaks into a real result.

An element is REAL, UNMASKED padding of no promised value, or MASKED: still no part of any result, but with a
value that the kernel chose.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from tensix_sim.machine.values.handles import MASKED, REAL, UNMASKED, Padding
from tensix_sim.numerics import FACE, TILE, Tiles, custom

Mask = NDArray[np.bool_]
Rule = Callable[[Sequence[Tiles], Sequence[Padding], tuple[float, ...]], Padding]

REDUCED_AXES = {"row": (2,), "col": (1,), "scalar": (1, 2)}
_MASKING_ADDEND = -1e4  # anything this low is taken to be an additive mask


def pointwise(values: Sequence[Tiles], paddings: Sequence[Padding], params: tuple[float, ...]) -> Padding:
    combined: Padding = np.maximum.reduce(paddings)
    return combined


def _masked_by(masks: Callable[[Tiles], Mask]) -> Rule:
    """The rule of a binary operation in which an operand that `masks` settles the result."""

    def rule(values: Sequence[Tiles], paddings: Sequence[Padding], params: tuple[float, ...]) -> Padding:
        settled = (masks(values[0]) & (paddings[0] != UNMASKED)) | (
            masks(values[1]) & (paddings[1] != UNMASKED)
        )
        combined = np.maximum(paddings[0], paddings[1])
        return np.where(settled, np.minimum(combined, MASKED), combined)

    return rule


def _mask(values: Sequence[Tiles], paddings: Sequence[Padding], params: tuple[float, ...]) -> Padding:
    return np.where(values[1] == 0, np.minimum(paddings[0], MASKED), paddings[0])


def _selected(values: Sequence[Tiles], paddings: Sequence[Padding], params: tuple[float, ...]) -> Padding:
    """A kernel may mask with `where`: the choice that was not taken leaves only the mark of padding."""
    taken = np.where(values[0].view(np.int32) != 0, paddings[1], paddings[2])
    return np.maximum(np.maximum(paddings[0], taken), np.minimum(np.maximum(*paddings[1:]), MASKED))


def _moved(move: Callable[..., Padding]) -> Rule:
    """The rule of a routine in which padding goes where the elements go."""
    return lambda values, paddings, params: move(*paddings, *params)


def _filled(padding: Padding, rows: float, cols: float, value: float) -> Padding:
    return np.where(custom.within(rows, cols), padding, np.uint8(MASKED))


def _spliced(a: Padding, b: Padding, start: float, count: float) -> Padding:
    """A row that is all padding in either part is no row of the tensor, whatever the other part holds."""
    rows = np.maximum(a.min(axis=2, keepdims=True), b.min(axis=2, keepdims=True))
    joined: Padding = custom.spliced(a, b, start, count)
    return np.where(joined == REAL, rows, joined)


def _along_rows(padding: Padding) -> Padding:
    return np.where(custom.within(TILE, 1), padding.min(axis=2, keepdims=True), np.uint8(MASKED))


ALONG_ROWS: dict[str, Rule] = {
    "bcast_col": _moved(custom.first_column),
    "lane_add": _moved(lambda lanes, x: np.maximum(lanes, x.min(axis=2, keepdims=True))),
    "lane_total": _moved(_along_rows),
    "row_max": _moved(_along_rows),
    "butterfly": _moved(lambda x, stride: np.maximum(x, custom.partners(x, stride))),
    "splice": _moved(_spliced),
    "stretch": _moved(custom.stretched),
    "turn_pairs": _moved(lambda x: custom.partners(x, 1)),
}
"""The SFPU routines that take elements from one column to another."""

RULES: dict[str, Rule] = {
    "add": _masked_by(lambda x: x <= _MASKING_ADDEND),
    "sub": lambda values, paddings, params: RULES["add"]((values[0], -values[1]), paddings, params),
    "min": _masked_by(lambda x: x <= _MASKING_ADDEND),
    "mul": _masked_by(lambda x: x == 0),
    "mask": _mask,
    "mask_posinf": _mask,
    "mask_int": _mask,
    "where": _selected,
    "fill_padding": _moved(_filled),
    **ALONG_ROWS,
}
"""By operation or SFPU routine. All others are `pointwise`."""

MAKES_PADDING = ("fill_padding", "lane_total", "row_max")
"""The routines whose result has padding even if their operands have none."""


def through_matmul(
    left: Tiles, right: Tiles, left_padding: Padding, right_padding: Padding
) -> tuple[Padding, int]:
    """The padding of a product, and how many real elements of it took in padding along K."""
    padding = np.maximum(left_padding.min(axis=2)[:, :, None], right_padding.min(axis=1)[:, None, :])
    live = [
        ((pad == UNMASKED) | (value != 0)).astype(np.float32)
        for value, pad in ((left, left_padding), (right, right_padding))
    ]
    tainted = (live[0] * (left_padding != REAL)) @ live[1] + live[0] @ (live[1] * (right_padding != REAL))
    return padding, int(np.count_nonzero((tainted > 0) & (padding == REAL)))


def scaler_weights(scaler: Tiles, dim: str) -> Tiles:
    """The weight of each element of the data: the first row of the scaler's face that matches its own."""
    faces = scaler[:, ::FACE, :].reshape(-1, 2, 2, FACE)
    if dim == "row":
        return np.repeat(faces.reshape(-1, 2, TILE), FACE, axis=1)
    return np.repeat(faces.transpose(0, 1, 3, 2).reshape(-1, TILE, 2), FACE, axis=2)


def into_result(lines: NDArray[np.generic], rest: int) -> NDArray[np.generic]:
    """A tile with `lines` where a reduction leaves its results, and `rest` elsewhere."""
    tile = np.full((len(lines), TILE, TILE), rest, lines.dtype)
    tile[:, : lines.shape[1], : lines.shape[2]] = lines
    return tile


def leaks_into_reduction(
    op: str, dim: str, data: Tiles, padding: Padding, weights: Tiles, result: Tiles, real: Mask
) -> int:
    """How many padding elements could change a `real` result of a sum or a max."""
    counted = (weights != 0) & real
    if op == "sum":
        harmful = data != 0
    else:
        largest = result[:, : real.shape[1], : real.shape[2]]
        best_real = np.where(padding == REAL, data, -np.inf).max(axis=REDUCED_AXES[dim], keepdims=True)
        harmful = (data >= largest) & (data > best_real) & (data > _MASKING_ADDEND) & (best_real > -np.inf)
    return int(np.count_nonzero(counted & ((padding == UNMASKED) | ((padding == MASKED) & harmful))))
