"""The SFPU functions of ttnn 0.81, step by step on patterns. A NaN's sign and payload are not followed."""

from collections.abc import Sequence

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.bits import FRACTION, INF, MAGNITUDE, QUIET_NAN, SIGN, Words, pattern
from tensix_sim.numerics.functions import ttnn_063
from tensix_sim.numerics.functions.ttnn_063 import (
    LOG2_E,
    reciprocal_by_estimate,
    reciprocal_by_parabola,
    root,
)
from tensix_sim.numerics.vector_unit import (
    VectorUnit,
    absolute,
    larger,
    negate,
    reciprocal_estimate,
    smaller,
    to_integer,
    to_nearest_integer,
    with_sign,
)

_SIX_RANGES = (0.5, 1, 1.5, 2, 3)
_PARABOLA = (0.3232325017452239990234375, 1.4545459747314453125, 2.121212482452392578125)
_PARABOLA_FOR_BF16 = (0.32133400440216064453125, 1.4514148235321044921875, 2.1200883388519287109375)
_POWER_OF_TWO = (4.791750143340323e-15, 7.839635491371155e-08)
_ONE = pattern(1.0)


def _two_to_the(unit: VectorUnit, biased: Words, constant_term: float = 1.0017248) -> Words:
    """2^(biased - 127): in fixed point that is nearly the pattern, and a parabola corrects its fraction."""
    fixed = to_integer(np.minimum(np.maximum(biased, 0), pattern(255.0)) + (23 << 23))
    power = unit.polynomial(bits.from_integer(fixed & FRACTION), *_POWER_OF_TWO, constant_term)
    return bits.with_exponent(power, fixed >> 23)


def _exp_fp32(unit: VectorUnit, x: Words) -> Words:
    scaled = unit.mul(x, LOG2_E)
    power = bits.signed_like(scaled, to_nearest_integer(scaled, 32767))
    whole = bits.from_integer(power)
    rest = unit.mad(whole, -1.42860677e-6, unit.mad(whole, -6.93145752e-1, x))
    y = unit.polynomial(
        rest, 1.37805939e-3, 8.37312452e-3, 4.16695364e-2, 1.66664720e-1, 4.99999851e-1, 1.0, 1.0
    )
    field = bits.exponent(y) + power
    in_range = np.where(field < 1, 0, np.where(field < 255, bits.with_exponent(y, field), INF))
    return np.where(bits.is_nan(x), QUIET_NAN, in_range)


def exp(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.approx:
        scaled = unit.mad(larger(x, pattern(-88.5)), 369.32992553710938, 32500.818359375)
        return to_nearest_integer(scaled, 65535) << 15
    if unit.mode.fp32_dest:
        return _exp_fp32(unit, x)
    return unit.round_for_dst(_two_to_the(unit, unit.mad(x, LOG2_E, 127.0), 1.001953125))


def _reciprocal(unit: VectorUnit, x: Words, steps: int) -> Words:
    if unit.arch.reciprocal_estimate:
        return reciprocal_by_estimate(unit, x, steps)
    return reciprocal_by_parabola(unit, x, steps, _PARABOLA)


def recip(unit: VectorUnit, x: Words) -> Words:
    mode, is_precise_fp32 = unit.mode, unit.mode.fp32_dest and not unit.mode.approx
    if mode.legacy or (unit.arch.reciprocal_estimate and not is_precise_fp32):
        return ttnn_063.recip(unit, x)
    if unit.arch.reciprocal_estimate:
        y = reciprocal_estimate(x)
        error = unit.mad(negate(x), y, 1.0)
        return unit.mad(smaller(unit.mad(unit.mad(error, error, error), error, error), _ONE), y, y)
    if mode.approx or mode.fp32_dest:
        return _reciprocal(unit, x, 2 if is_precise_fp32 else 1)
    return reciprocal_by_parabola(unit, x, 1, _PARABOLA_FOR_BF16, rounds=True)


def rsqrt(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.legacy:
        return ttnn_063.rsqrt(unit, x)
    y = np.where(x < 0, QUIET_NAN, root(unit, x, inverse=True))
    return unit.round_for_dst(np.where((x == INF) | ((x & MAGNITUDE) == 0), INF - x, y))


def sqrt(unit: VectorUnit, x: Words) -> Words:
    y = np.where(x < 0, QUIET_NAN, root(unit, x, inverse=False))
    return unit.round_for_dst(np.where((x >= INF) | ((x & MAGNITUDE) == 0), x, y))


def div(unit: VectorUnit, a: Words, b: Words) -> Words:
    if not unit.mode.fp32_dest:
        by_zero = np.where(bits.is_tiny(a), QUIET_NAN, INF | (a & SIGN))
        return bits.nearest_bf16(np.where(bits.is_tiny(b), by_zero, unit.mul(a, _reciprocal(unit, b, 2))))
    top, bottom = bits.with_exponent(a, 127), bits.with_exponent(b, 127)
    inverse = _reciprocal(unit, bottom, 1)
    quotient = unit.mul(top, inverse)
    quotient = unit.mad(unit.mad(quotient, negate(bottom), top), inverse, quotient)
    field = bits.exponent(a) - bits.exponent(b) + 127 + bits.exponent(quotient)
    scaled = unit.mul(
        bits.with_exponent(quotient, field >> 1), bits.with_exponent(_ONE, field - (field >> 1))
    )
    special = bits.is_tiny(a) | bits.is_tiny(b) | ((a & INF) == INF) | ((b & INF) == INF)
    return np.where(
        special,
        np.where(bits.is_nan(b), b, unit.mul(a, (b & ~FRACTION) ^ INF)),
        np.where(field < 2, 0, scaled),
    )


def _logistic(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.fp32_dest:
        return _reciprocal(unit, unit.add(_exp_fp32(unit, negate(x)), 1.0), 2)
    return _reciprocal(unit, unit.add(_two_to_the(unit, unit.mad(negate(x), LOG2_E, 127.0)), 1.0), 1)


def sigmoid(unit: VectorUnit, x: Words) -> Words:
    return _sigmoid_by_lines(unit, x) if unit.mode.approx else unit.round_for_dst(_logistic(unit, x))


def silu(unit: VectorUnit, x: Words) -> Words:
    return unit.round_for_dst(unit.mul(x, _logistic(unit, x)))


def log(unit: VectorUnit, x: Words) -> Words:
    """x is a power of two times a number in [0.75, 1.5), whose logarithm is a polynomial."""
    power = (x - pattern(0.75)) & ~FRACTION
    m = unit.add(x - power, -1.0)
    if unit.mode.fp32_dest:
        series = (
            "-1.92cp-5",
            "1.b84p-4",
            "-1.0c4p-3",
            "1.274p-3",
            "-1.55p-3",
            "1.998p-3",
            "-1.00001ap-2",
            "1.555572p-2",
            "-1p-1",
        )
        tail = unit.polynomial(m, *map(float.fromhex, series))
    else:
        tail = unit.polynomial(m, -0.25, 0.363525390625, -0.5009765625)
    y = unit.mad(bits.from_integer(power), 0.693147182 / 2**23, unit.mad(tail, unit.mul(m, m), m))
    y = np.where(bits.is_tiny(x), SIGN | INF, np.where(x < 0, QUIET_NAN, np.where(x >= INF, x, y)))
    return unit.round_for_dst(y)


def tanh(unit: VectorUnit, x: Words) -> Words:
    """Not for a precise result in a 32-bit Dst."""
    if unit.mode.approx:
        return _tanh_by_lines(unit, x)
    size = absolute(x)
    high = (5.876733921468258e-3, -6.664901971817017e-2, 0.28191763162612915)
    y = unit.mul(
        unit.polynomial(size, *high, -0.4890659749507904, 3.0897438526153564e-2, 0.9990043640136719), size
    )
    return unit.round_for_dst(with_sign(smaller(y, _ONE), x))


def gelu(unit: VectorUnit, x: Words) -> Words:
    """Not for a precise result in a 32-bit Dst."""
    if unit.mode.approx:
        return _gelu_by_lines(unit, x)
    square = unit.mul(x, x)
    bell = _two_to_the(unit, unit.mad(square, -0.72134752044, 127.0))
    ratio = unit.polynomial(x, 7.5950479368e-04, 1.3809983619e-02, 9.5413386822e-02, 3.0369991064e-01)
    tail = unit.add(unit.mad(bell, ratio, 0.375), -0.375)
    high = (7.9821413868e-08, -3.8082057209e-06, 8.1812159812e-05, -1.0717806322e-03)
    odd = unit.polynomial(square, *high, 9.7720050615e-03, -6.6361041488e-02, 3.9894227818e-01)
    y = unit.mul(x, np.where(unit.below(x, -3.125), tail, unit.mad(x, odd, 0.5)))
    return unit.round_for_dst(
        np.where(unit.at_most(x, -5.54259443), 0, np.where(unit.below(x, 2.78125), y, x))
    )


def _lines(unit: VectorUnit, x: Words, limits: Sequence[float], *lines: tuple[float, float]) -> Words:
    """The look-up instruction: a slope and an intercept, in fp16, for each range of |x|."""
    size = x & MAGNITUDE
    slope, intercept = (pattern(float(np.float16(value))) for value in lines[0])
    for limit, line in zip(limits, lines[1:], strict=True):
        beyond = size >= pattern(limit)
        slope = np.where(beyond, pattern(float(np.float16(line[0]))), slope)
        intercept = np.where(beyond, pattern(float(np.float16(line[1]))), intercept)
    return unit.mad(slope, size, intercept)


def _sigmoid_by_lines(unit: VectorUnit, x: Words) -> Words:
    return unit.add(with_sign(_lines(unit, x, (1, 2), (29 / 128, 0), (17 / 64, -3 / 64), (0, 0.5)), x), 0.5)


def _tanh_by_lines(unit: VectorUnit, x: Words) -> Words:
    slopes = (0.96191406, 0.57617188, 0.28710938, 0.0964355469, 0.0390625, 0)
    intercepts = (0, 0.192871094, 0.48193359, 0.76806641, 0.8828125, 1)
    return with_sign(_lines(unit, x, _SIX_RANGES, *zip(slopes, intercepts, strict=True)), x)


def _gelu_by_lines(unit: VectorUnit, x: Words) -> Words:
    slopes = (0.1928, 0.4939, 0.6188, 0.6099, 0.5402, 0.5)
    intercepts = (-0.00010443, -0.1604, -0.2796, -0.2635, -0.1194, 0)
    return unit.mad(x, 0.5, _lines(unit, x, _SIX_RANGES, *zip(slopes, intercepts, strict=True)))
