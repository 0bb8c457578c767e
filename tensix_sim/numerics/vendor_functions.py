"""The SFPU functions of ttnn 0.63, and the exponential of ttnn 0.81, step by step on patterns."""

from collections.abc import Sequence

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.bits import FRACTION, INF, SIGN, Words, pattern
from tensix_sim.numerics.vector_unit import VectorUnit, absolute, larger, negate, to_integer

_LOG2_E = 1.442695
_SIX_RANGES = (0.5, 1, 1.5, 2, 3)


def _halved(x: Words) -> Words:
    """The pattern as an unsigned integer, over two: roughly the pattern of a square root."""
    return (x >> 1) & bits.MAGNITUDE


def exp(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.is_063:
        return _exp_063_approx(unit, x) if unit.mode.approx else _exp_063(unit, x)
    return _exp_081_approx(unit, x) if unit.mode.approx else _exp_081(unit, x)


def _exp_063(unit: VectorUnit, x: Words) -> Words:
    """x / ln 2 in fixed point is nearly the result's pattern; a parabola corrects its fraction."""
    fixed = to_integer(unit.add(unit.mul(x, 12102203.0), 1065353216.0))
    fraction = fixed & FRACTION
    slope = unit.mul(4.0196114e-8, bits.from_integer(fraction + 16338663))
    corrected = to_integer(unit.mul(slope, bits.from_integer(fraction + 22030)))
    return np.where(unit.at_most(x, -88.0), 0, unit.round_for_dst((fixed & INF) | (corrected & FRACTION)))


def _exp_063_approx(unit: VectorUnit, x: Words) -> Words:
    estimate = (unit.mad(x, _LOG2_E, 192.0) - 0x42C10000) << 7
    return np.where(unit.below(x, 89.0), np.where(unit.below(x, -42.0), 0, estimate), INF)


def _exp_081(unit: VectorUnit, x: Words) -> Words:
    biased = np.minimum(np.maximum(unit.mad(x, _LOG2_E, 127.0), 0), pattern(255.0))
    fixed = to_integer(biased + (23 << 23))
    coefficients = (np.array(0x27ACA418, np.int32), np.array(0x33A85ADA, np.int32), 1.001953125)
    power = unit.polynomial(bits.from_integer(fixed & FRACTION), *coefficients)
    return unit.round_for_dst(bits.with_exponent(power, fixed >> 23))


def _exp_081_approx(unit: VectorUnit, x: Words) -> Words:
    scaled = unit.mad(larger(x, pattern(-88.5)), 369.32992553710938, 32500.818359375)
    doubled = np.minimum(scaled & bits.MAGNITUDE, pattern(65535.0)) + (1 << 23)
    return ((to_integer(doubled) + 1) >> 1) << 15


def recip(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.legacy:
        y = _recip_legacy(unit, x)
    else:
        y = _recip_from_estimate(unit, x) if unit.arch.reciprocal_estimate else _recip_from_parabola(unit, x)
    return y if unit.mode.approx else unit.round_for_dst(y)


def _recip_from_parabola(unit: VectorUnit, x: Words) -> Words:
    """A parabola and Newton's steps on the significand, then a scale for the exponent."""
    negated = (x & FRACTION) | pattern(-1.0)
    y = unit.polynomial(negated, 0.34314554929733276, 1.5147180557250977, 2.1642131805419922)
    for _ in range(2 if unit.mode.fp32_dest and not unit.mode.approx else 1):
        y = unit.mad(y, unit.mad(negated, y, 1.0), y)
    y = unit.mul(y, unit.mul(~x & INF, 0.5))
    return (y & bits.MAGNITUDE) | (x & SIGN)


def _recip_from_estimate(unit: VectorUnit, x: Words) -> Words:
    """The hardware's 7-bit estimate, then Newton's steps."""
    exponent = bits.exponent(x)
    midpoint = 257 + 2 * ((x >> 16) & 127)
    fraction = ((131072 // midpoint + 1) >> 1) - 128
    size = np.where(exponent >= 253, 0, ((253 - exponent) << 23) | (fraction << 16))
    estimate: Words = np.where(exponent > 0, size, INF) | (x & SIGN)
    if unit.mode.approx:
        return estimate
    error = unit.mad(x, estimate, -2.0)
    y = unit.mad(estimate, negate(error), -0.0)
    if unit.mode.fp32_dest:
        y = unit.mad(y, negate(unit.mad(x, y, -2.0)), -0.0)
    return np.where(error < 0, y, estimate)


def _recip_legacy(unit: VectorUnit, x: Words) -> Words:
    negated = (x & FRACTION) | pattern(-0.5)
    y = pattern(_LOG2_E)
    for _ in range(2 if unit.mode.approx else 3):
        y = unit.mul(y, unit.add(unit.mul(negated, y), 2.0))
    field = bits.exponent(y) - bits.exponent(x) + 126
    y = np.where(field < 0, 0, bits.with_exponent(y, field))
    return y ^ (x & SIGN)


def rsqrt(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.legacy:
        return recip(unit, unit.store(_sqrt_legacy(unit, x)))
    if unit.mode.approx:
        y = 0x5F0B3892 - _halved(x)
        y = unit.mul(y, unit.mad(negate(y), unit.mul(x, y), 1.89099014875))
    else:
        y = 0x5F1110A0 - _halved(x)
        error = unit.mul(negate(y), unit.mul(x, y))
        y = unit.mul(y, unit.mad(error, unit.add(error, 2.2533049), 2.2825186))
        half = np.where(bits.exponent(y) == 255, y, bits.with_exponent(y, bits.exponent(y) - 1))
        y = unit.mad(unit.mad(negate(y), unit.mul(x, y), 1.0), half, y)
    return unit.round_for_dst(np.where(x == 0, INF, np.where(x == INF, 0, y)))


def _sqrt_legacy(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.approx:
        return _halved(x + pattern(1.0))
    y = 0x5F370000 - _halved(x)
    minus_half = unit.mul(x, -0.5)
    for _ in range(2):
        y = unit.mul(unit.add(unit.mul(unit.mul(y, y), minus_half), 1.5), y)
    return np.where(x == 0, 0, unit.mul(y, x))


def silu(unit: VectorUnit, x: Words) -> Words:
    """The sigmoid is a line up to 1, a quartic up to 7.7, and 1 beyond."""
    size = absolute(x)
    quartic = unit.polynomial(size, -3.82558889e-4, 9.22008486e-3, -8.34694910e-2, 0.339967832, 0.466254244)
    outer = np.where(unit.below(size, 7.7), quartic, pattern(1.0))
    sigmoid = np.where(unit.at_most(size, 1.0), unit.mad(0.2415, size, 0.5), outer)
    return unit.mul(x, np.where(x < 0, unit.sub(1.0, sigmoid), sigmoid))


def log(unit: VectorUnit, x: Words) -> Words:
    cubic = unit.polynomial(bits.with_exponent(x, 127), 0.1058, -0.7166, 2.0871, -1.4753)
    y = unit.mad(bits.from_integer(bits.exponent(x) - 127), 0.692871, cubic)
    return np.where(x < 0, bits.QUIET_NAN, np.where(x == 0, SIGN | INF, y))


def relu(unit: VectorUnit, x: Words) -> Words:
    return np.where(unit.below(x, 0.0) if unit.arch.relu_stores_only_zeros else x < 0, 0, x)


def _lines(unit: VectorUnit, x: Words, limits: Sequence[float], *lines: tuple[float, float]) -> Words:
    """The look-up instruction: a slope and an intercept, in fp16, for each range of |x|."""
    size = x & bits.MAGNITUDE
    slope, intercept = (pattern(float(np.float16(value))) for value in lines[0])
    for limit, line in zip(limits, lines[1:], strict=True):
        beyond = size >= pattern(limit)
        slope = np.where(beyond, pattern(float(np.float16(line[0]))), slope)
        intercept = np.where(beyond, pattern(float(np.float16(line[1]))), intercept)
    return unit.mad(slope, size, intercept)


def _odd(y: Words, x: Words) -> Words:
    return (y & bits.MAGNITUDE) | (x & SIGN)


def sigmoid(unit: VectorUnit, x: Words) -> Words:
    return unit.add(_odd(_lines(unit, x, (1, 2), (29 / 128, 0), (17 / 64, -3 / 64), (0, 0.5)), x), 0.5)


def tanh(unit: VectorUnit, x: Words) -> Words:
    slopes = (0.96191406, 0.57617188, 0.28710938, 0.0964355469, 0.0390625, 0)
    intercepts = (0, 0.192871094, 0.48193359, 0.76806641, 0.8828125, 1)
    return _odd(_lines(unit, x, _SIX_RANGES, *zip(slopes, intercepts, strict=True)), x)


def gelu(unit: VectorUnit, x: Words) -> Words:
    slopes = (0.1928, 0.4939, 0.6188, 0.6099, 0.5402, 0.5)
    intercepts = (-0.00010443, -0.1604, -0.2796, -0.2635, -0.1194, 0)
    return unit.mad(x, 0.5, _lines(unit, x, _SIX_RANGES, *zip(slopes, intercepts, strict=True)))
