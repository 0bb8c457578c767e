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
_EXPONENTS = np.arange(-125, 1025)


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
    meter = Meter(fmt)
    meter.add(actual, expected)
    return meter.accuracy()


class Meter:
    """Takes an output and its reference a part at a time, and keeps only sums."""

    def __init__(self, fmt: Format) -> None:
        self._fraction_bits = fmt.fraction_bits
        self._count = self._mismatches = 0
        self._means = np.zeros(2)  # of the output and of the reference
        self._moments = np.zeros((2, 2))  # about those means
        self._want_square = self._product = self._error_square = 0.0
        self._worst = np.zeros(len(_EXPONENTS))  # the largest error, by the reference's exponent

    @np.errstate(all="ignore")
    def add(self, actual: NDArray[Any], expected: NDArray[Any]) -> None:
        for got, want, mismatches in _finite_parts(actual, expected):
            self._mismatches += mismatches
            if got.size:
                self._add_finite(got, want)

    def _add_finite(self, got: Reals, want: Reals) -> None:
        error = np.abs(got - want)
        self._want_square += float(want @ want)
        self._product += float(got @ want)
        self._error_square += float(error @ error)
        exponents = np.frexp(np.maximum(np.abs(want), _SMALLEST_NORMAL))[1]
        np.maximum.at(self._worst, exponents - _EXPONENTS[0], error)
        # The moments of two parts merge by Chan's rule, so that a large mean costs no digits.
        both, total = np.stack([got, want]), self._count + got.size
        means = both.mean(axis=1)
        both -= means[:, None]
        shift = means - self._means
        self._moments += both @ both.T + np.outer(shift, shift) * (self._count * got.size / total)
        self._means += shift * (got.size / total)
        self._count = total

    @np.errstate(all="ignore")
    def accuracy(self) -> Accuracy:
        if not self._count:
            return Accuracy(None, None, None if self._mismatches else 0.0, None, None, self._mismatches)
        pcc = _ratio(self._moments[0, 1], math.sqrt(self._moments[0, 0] * self._moments[1, 1]))
        floor = math.frexp(max(math.sqrt(self._want_square / self._count), _SMALLEST_NORMAL))[1]
        in_ulp = np.ldexp(self._worst, self._fraction_bits + 1 - np.maximum(_EXPONENTS, floor))
        max_error = float(self._worst.max())
        rel_rms = _ratio(math.sqrt(self._error_square), math.sqrt(self._want_square)) if max_error else 0.0
        return Accuracy(
            pcc=None if pcc is None else max(-1.0, min(1.0, pcc)),
            gain=_ratio(self._product, self._want_square),
            rel_rms=None if self._mismatches else rel_rms,
            max_abs_error=_finite(max_error),
            max_ulp=_finite(in_ulp.max()),
            nonfinite_mismatches=self._mismatches,
        )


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
