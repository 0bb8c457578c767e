"""How far an output lies from its reference, in measures that a high correlation cannot hide."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import Format

Reals = NDArray[np.float64]

_ELEMENTS_AT_ONCE = 1 << 13
_SMALLEST_NORMAL = 2.0**-126


class Accuracy(msgspec.Struct, frozen=True):
    """Measures over the elements that are finite on both sides. An undefined one is `None`."""

    pcc: float | None  # Pearson's correlation; undefined if either side is constant
    gain: float | None  # the least-squares slope of the output against the reference, through zero
    rel_rms: float | None  # the error's RMS over the reference's; undefined after a non-finite mismatch
    max_abs_error: float | None
    max_ulp: float | None  # in the output format's last place, at the element's size or the reference's RMS
    nonfinite_mismatches: int  # elements where an infinity or a NaN meets anything but its like

    def within(self, tolerance: float) -> bool:
        """Whether the relative RMS error is defined and no larger than `tolerance`."""
        return self.rel_rms is not None and self.rel_rms <= tolerance


def measure(actual: NDArray[Any], expected: NDArray[Any], fmt: Format) -> Accuracy:
    """Compare an output stored as `fmt` with a reference of the same shape."""
    if actual.shape != expected.shape:
        raise ValueError(f"cannot compare shape {actual.shape} with shape {expected.shape}")
    with np.errstate(all="ignore"):
        totals = _Totals()
        for got, want, mismatches in _finite_parts(actual, expected):
            totals.add(got, want, mismatches)
        if not totals.count:
            return Accuracy(None, None, None if totals.mismatches else 0.0, None, None, totals.mismatches)
        pcc, max_ulp = _second_pass(actual, expected, totals, fmt)
        rel_rms = (
            _ratio(math.sqrt(totals.error_square), math.sqrt(totals.want_square)) if totals.max_error else 0.0
        )
        return Accuracy(
            pcc=pcc,
            gain=_ratio(totals.product, totals.want_square),
            rel_rms=None if totals.mismatches else rel_rms,
            max_abs_error=_finite(totals.max_error),
            max_ulp=max_ulp,
            nonfinite_mismatches=totals.mismatches,
        )


class _Totals(msgspec.Struct):
    count: int = 0
    mismatches: int = 0
    got: float = 0.0
    want: float = 0.0
    want_square: float = 0.0
    product: float = 0.0
    error_square: float = 0.0
    max_error: float = 0.0

    def add(self, got: Reals, want: Reals, mismatches: int) -> None:
        error = np.abs(got - want)
        self.count += got.size
        self.mismatches += mismatches
        self.got += float(got.sum())
        self.want += float(want.sum())
        self.want_square += float(want @ want)
        self.product += float(got @ want)
        self.error_square += float(error @ error)
        self.max_error = max(self.max_error, float(error.max(initial=0.0)))


def _second_pass(
    actual: NDArray[Any], expected: NDArray[Any], totals: _Totals, fmt: Format
) -> tuple[float | None, float | None]:
    """The correlation and the ULP error, which need the means and the RMS first."""
    floor = max(math.sqrt(totals.want_square / totals.count), _SMALLEST_NORMAL)
    moments = np.zeros(3)
    worst = 0.0
    for got, want, _ in _finite_parts(actual, expected):
        _, exponent = np.frexp(np.maximum(np.abs(want), floor))
        worst = max(
            worst, float(np.ldexp(np.abs(got - want), fmt.fraction_bits + 1 - exponent).max(initial=0.0))
        )
        got, want = got - totals.got / totals.count, want - totals.want / totals.count
        moments += (got @ want, got @ got, want @ want)
    pcc = _ratio(moments[0], math.sqrt(moments[1] * moments[2]))
    return None if pcc is None else max(-1.0, min(1.0, pcc)), _finite(worst)


def _finite_parts(actual: NDArray[Any], expected: NDArray[Any]) -> Iterator[tuple[Reals, Reals, int]]:
    """Part by part: the elements that are finite on both sides, and how many of the others disagree."""
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    for start in range(0, actual.size, _ELEMENTS_AT_ONCE):
        got, want = (
            side[start : start + _ELEMENTS_AT_ONCE].astype(np.float64) for side in (actual, expected)
        )
        finite = np.isfinite(got) & np.isfinite(want)
        if finite.all():
            yield got, want, 0
        else:
            agree = finite | (got == want) | (np.isnan(got) & np.isnan(want))
            yield got[finite], want[finite], int(np.count_nonzero(~agree))


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _ratio(top: float, bottom: float) -> float | None:
    return _finite(top / bottom) if 0 < bottom < math.inf else None
