"""The reference's arithmetic: IEEE float32, then denormals flushed to a signed zero.

Values are `[rows, length]` arrays; a scalar is `[rows, 1]`. Callers silence numpy's floating-point warnings.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Rows = NDArray[np.float32]
Wide = NDArray[np.float64]

LANES = 16
RUN = 32
SMALLEST_NORMAL = np.float32(2.0**-126)
LARGEST_CODE = 127
_WIDENED_WEIGHTS = 1 << 22  # how many weights a matrix product holds in float64 at once


def rounded(values: ArrayLike) -> Rows:
    """`values` rounded to float32 and flushed."""
    narrow = np.asarray(values, np.float32)
    tiny = np.abs(narrow) < SMALLEST_NORMAL
    return np.where(tiny, np.copysign(np.float32(0), narrow), narrow) if tiny.any() else narrow


def add(a: Rows, b: Rows) -> Rows:
    return rounded(a + b)


def sub(a: Rows, b: Rows) -> Rows:
    return rounded(a - b)


def mul(a: Rows, b: Rows) -> Rows:
    return rounded(a * b)


def div(a: Rows, b: Rows) -> Rows:
    return rounded(a / b)


def larger(a: Rows, b: Rows) -> Rows:
    """A NaN counts as -inf, and +0 is larger than -0."""
    a, b = without_nan(a), without_nan(b)
    return np.where((a > b) | ((a == b) & np.signbit(b)), a, b)


def smaller(a: Rows, b: Rows) -> Rows:
    return -larger(-a, -b)


def without_nan(a: Rows) -> Rows:
    return np.where(np.isnan(a), np.float32(-np.inf), a)


def rounded_once(function: Callable[[Wide], NDArray[Any]], a: Rows) -> Rows:
    return rounded(function(a.astype(np.float64)))


def sigmoid(x: Wide) -> Wide:
    return np.asarray(1 / (1 + np.exp(-x)))


def silu(x: Wide) -> Wide:
    return x * sigmoid(x)


def erf(x: Wide) -> Wide:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), np.float64)


def gelu(x: Wide) -> Wide:
    return x * np.asarray(np.frompyfunc(math.erfc, 1, 1)(x / -math.sqrt(2)), np.float64) / 2


def gelu_tanh(x: Wide) -> Wide:
    return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


def lane_sum(a: Rows, lanes: int = LANES) -> Rows:
    """Element i goes into lane i mod `lanes`, in index order; then the lanes add in adjacent pairs."""
    rows, length = a.shape
    # Each lane starts from +0 and is filled up with -0, which changes no sum.
    terms = np.full((rows, lanes + length + -length % lanes), -0.0, np.float32)
    terms[:, :lanes] = 0
    terms[:, lanes : lanes + length] = a
    sums = _running_total(terms.reshape(rows, -1, lanes))
    while sums.shape[1] > 1:
        sums = add(sums[:, 0::2], sums[:, 1::2])
    return sums


def _running_total(terms: Rows) -> Rows:
    partial = np.add.accumulate(terms, axis=1)
    if not ((np.abs(partial) < SMALLEST_NORMAL) & (partial != 0)).any():
        return partial[:, -1]
    total = terms[:, 0]
    for index in range(1, terms.shape[1]):
        total = add(total, terms[:, index])
    return total


def largest(a: Rows, start: float = -np.inf) -> Rows:
    """The largest of `start` and the elements that are not NaN. A zero is +0."""
    return add(np.fmax.reduce(a, axis=1, keepdims=True, initial=start), np.zeros(1, np.float32))


def index_of_largest(a: Rows) -> Rows:
    return rounded(np.argmax(a == largest(a), axis=1, keepdims=True))


def running_sums(a: Rows) -> Rows:
    """Within each run of 32, and then over the totals of the runs."""
    rows, length = a.shape
    runs = _doubling_sums(np.pad(a, [(0, 0), (0, -length % RUN)]).reshape(rows, -1, RUN))
    runs[:, 1:] = add(runs[:, 1:], _doubling_sums(runs[:, :-1, -1])[..., None])
    return runs.reshape(rows, -1)[:, :length]


def _doubling_sums(a: Rows) -> Rows:
    """Along the last axis, each element gains the one 1 before it, then the one 2 before, then 4."""
    sums = a.copy()
    for stride in (1 << power for power in range(max(a.shape[-1] - 1, 0).bit_length())):
        sums[..., stride:] = add(sums[..., stride:], sums[..., :-stride])
    return sums


def whole_numbers(a: Rows, dtype: DTypeLike) -> Rows:
    """Cut towards zero, and held within the type's range. A NaN counts as -inf."""
    limits = np.iinfo(np.dtype(dtype).name)
    return add(np.clip(np.trunc(without_nan(a)), np.float32(limits.min), np.float32(limits.max)), rounded(0))


def descending(a: Rows, count: int) -> NDArray[np.intp]:
    """The indices of the `count` largest elements. A NaN counts as -inf."""
    return np.argsort(-without_nan(a), axis=1, kind="stable")[:, :count]


def picked(a: Rows, indices: Rows) -> Rows:
    known = (indices >= 0) & (indices < a.shape[1]) & (indices == np.rint(indices))
    return np.where(known, np.take_along_axis(a, np.where(known, indices, 0).astype(np.intp), axis=1), 0)


def scale(a: Rows, n: int) -> Rows:
    exact = a.astype(np.float64) * 2.0**n
    return rounded(np.where(np.abs(exact) < SMALLEST_NORMAL, np.copysign(0, exact), exact))


def codes(a: Rows, s: Rows) -> Rows:
    product = np.where(np.isinf(s), np.float32(0), a * s)
    whole = np.rint(np.clip(np.nan_to_num(product), -LARGEST_CODE, LARGEST_CODE))
    return rounded(whole.astype(np.int8))


def hadamard(a: Rows) -> Rows:
    rows, length = a.shape
    for stage in range(length.bit_length() - 1):
        pairs = a.reshape(rows, -1, 2, 1 << stage)
        low, high = pairs[:, :, 0], pairs[:, :, 1]
        a = np.stack([add(low, high), sub(low, high)], axis=2)
    return a.reshape(rows, length)


def rotate(a: Rows, cos: Rows, sin: Rows, neox: bool) -> Rows:
    n = cos.shape[1]
    first, second = (slice(0, n), slice(n, 2 * n)) if neox else (slice(0, 2 * n, 2), slice(1, 2 * n, 2))
    x, y = a[:, first], a[:, second]
    result = a.copy()
    result[:, first] = sub(mul(x, cos), mul(y, sin))
    result[:, second] = add(mul(x, sin), mul(y, cos))
    return result


def matrix_product(a: Rows, weights: Rows) -> Rows:
    """`a @ weights`, summed in float64 and rounded once."""
    depth, width = weights.shape
    wide, span = a.astype(np.float64), max(1, _WIDENED_WEIGHTS // depth)
    blocks = (rounded(weights[:, start : start + span]) for start in range(0, width, span))
    return np.hstack([rounded(wide @ block.astype(np.float64)) for block in blocks])


def attention(
    q: Rows, keys: Rows, values: Rows, scale: float, mask: Rows | None, last: NDArray[np.intp]
) -> Rows:
    """Worked out in float64 and rounded once. Each row sees the keys up to its number in `last`."""
    scores = q.astype(np.float64) @ rounded(keys).astype(np.float64).T * np.float32(scale)
    scores = np.where(
        np.arange(len(keys)) > last[:, None], -np.inf, scores if mask is None else scores + mask
    )
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return rounded(powers / powers.sum(axis=1, keepdims=True) @ rounded(values).astype(np.float64))
