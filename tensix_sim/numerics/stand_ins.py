"""Functions whose steps on the chip we do not follow: computed in float64 and rounded once."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import bits
from tensix_sim.numerics.formats import Tiles

Reals = NDArray[np.float64]
RealFunction = Callable[..., Reals]

_LOWEST = np.finfo(np.float64).min  # in place of -inf, so that a limit of zero is not -inf * 0


def sigmoid(x: Reals) -> Reals:
    odds_against: Reals = np.exp(-x)
    return 1 / (1 + odds_against)


def softplus(x: Reals, beta: Reals, beta_reciprocal: Reals, threshold: Reals) -> Reals:
    return np.where(beta * x <= threshold, beta_reciprocal * np.logaddexp(0, beta * x), x)


def elementwise(function: Callable[[float], float]) -> RealFunction:
    """A function that numpy lacks."""
    return lambda x: np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def gelu(x: Reals) -> Reals:
    return np.maximum(x, _LOWEST) * (elementwise(math.erfc)(-x / math.sqrt(2)) / 2)


def gelu_derivative(x: Reals) -> Reals:
    density: Reals = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return elementwise(math.erfc)(-x / math.sqrt(2)) / 2 + np.nan_to_num(x) * density


def gelu_tanh(x: Reals) -> Reals:
    return np.maximum(x, _LOWEST) * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


def elu(x: Reals, slope: Reals) -> Reals:
    return np.where(x > 0, x, slope * np.expm1(x))


def celu(x: Reals, alpha: Reals, alpha_reciprocal: Reals) -> Reals:
    return np.where(x > 0, x, alpha * np.expm1(x * alpha_reciprocal))


def through_binary16(x: Reals) -> Reals:
    return x.astype(np.float16).astype(np.float64)


def correctly_rounded(function: RealFunction, operands: Sequence[Tiles], fp32_dest: bool) -> Tiles:
    """The function's value in Dst's format, ties to even. Denormals, in or out, are zeros of their sign."""
    with np.errstate(all="ignore"):
        exact = function(*(bits.floats(bits.flush(bits.words(x))).astype(np.float64) for x in operands))
        if not fp32_dest:
            fraction, exponent = np.frexp(exact)
            exact = np.ldexp(np.rint(fraction * 2 ** (bits.BF16_BITS + 1)), exponent - (bits.BF16_BITS + 1))
        rounded = bits.words(exact.astype(np.float32))
    return bits.floats(np.where(bits.is_nan(rounded), bits.QUIET_NAN, bits.flush(rounded)))
