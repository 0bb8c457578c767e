"""The SFPU functions of ttnn 0.63, step by step on patterns."""

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.bits import FRACTION, INF, SIGN, Words, pattern
from tensix_sim.numerics.vector_unit import (
    VectorUnit,
    absolute,
    negate,
    reciprocal_estimate,
    round_to_bf16,
    to_integer,
    with_sign,
)

LOG2_E = 1.442695


def _halved(x: Words) -> Words:
    """The pattern as an unsigned integer, over two: roughly the pattern of a square root."""
    return (x >> 1) & bits.MAGNITUDE


def exp(unit: VectorUnit, x: Words) -> Words:
    return _exp_approx(unit, x) if unit.mode.approx else _exp_precise(unit, x)


def _exp_precise(unit: VectorUnit, x: Words) -> Words:
    """x / ln 2 in fixed point is nearly the result's pattern; a parabola corrects its fraction."""
    fixed = to_integer(unit.add(unit.mul(x, 12102203.0), 1065353216.0))
    fraction = fixed & FRACTION
    slope = unit.mul(4.0196114e-8, bits.from_integer(fraction + 16338663))
    corrected = to_integer(unit.mul(slope, bits.from_integer(fraction + 22030)))
    return np.where(unit.at_most(x, -88.0), 0, unit.round_for_dst((fixed & INF) | (corrected & FRACTION)))


def _exp_approx(unit: VectorUnit, x: Words) -> Words:
    estimate = (unit.mad(x, LOG2_E, 192.0) - 0x42C10000) << 7
    return np.where(unit.below(x, 89.0), np.where(unit.below(x, -42.0), 0, estimate), INF)


def recip(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.legacy:
        y = _recip_legacy(unit, x)
    elif unit.arch.reciprocal_estimate:
        y = reciprocal_by_estimate(unit, x, 0 if unit.mode.approx else 2 if unit.mode.fp32_dest else 1)
    else:
        steps = 2 if unit.mode.fp32_dest and not unit.mode.approx else 1
        y = reciprocal_by_parabola(
            unit, x, steps, (0.34314554929733276, 1.5147180557250977, 2.1642131805419922)
        )
    return y if unit.mode.approx else unit.round_for_dst(y)


def reciprocal_by_parabola(
    unit: VectorUnit, x: Words, steps: int, parabola: tuple[float, ...], rounds: bool = False
) -> Words:
    """A parabola and Newton's steps on the significand, then a scale for the exponent."""
    negated = (x & FRACTION) | pattern(-1.0)
    y = unit.polynomial(negated, *parabola)
    for _ in range(steps):
        y = unit.mad(y, unit.mad(negated, y, 1.0), y)
    return with_sign(unit.mul(round_to_bf16(y) if rounds else y, unit.mul(~x & INF, 0.5)), x)


def reciprocal_by_estimate(unit: VectorUnit, x: Words, steps: int) -> Words:
    """The hardware's 7-bit estimate, then Newton's steps."""
    y = estimate = reciprocal_estimate(x)
    errors = []
    for _ in range(steps):
        errors.append(unit.mad(x, y, -2.0))
        y = unit.mad(y, negate(errors[-1]), -0.0)
    return np.where(errors[0] < 0, y, estimate) if steps else estimate


def _recip_legacy(unit: VectorUnit, x: Words) -> Words:
    negated = (x & FRACTION) | pattern(-0.5)
    y = pattern(LOG2_E)
    for _ in range(2 if unit.mode.approx else 3):
        y = unit.mul(y, unit.add(unit.mul(negated, y), 2.0))
    field = bits.exponent(y) - bits.exponent(x) + 126
    y = np.where(field < 0, 0, bits.with_exponent(y, field))
    return y ^ (x & SIGN)


def rsqrt(unit: VectorUnit, x: Words) -> Words:
    if unit.mode.legacy:
        return recip(unit, unit.store(_sqrt_legacy(unit, x)))
    return unit.round_for_dst(np.where(x == 0, INF, np.where(x == INF, 0, root(unit, x, inverse=True))))


def root(unit: VectorUnit, x: Words, inverse: bool) -> Words:
    """A guess from the pattern, a polynomial and one Newton's step. The caller mends zeros and infinities."""
    if unit.mode.approx:
        y = 0x5F0B3892 - _halved(x)
        product = unit.mul(x, y)
        return unit.mul(y if inverse else product, unit.mad(negate(y), product, 1.89099014875))
    y = 0x5F1110A0 - _halved(x)
    error = unit.mul(negate(y), unit.mul(x, y))
    y = unit.mul(y, unit.mad(error, unit.add(error, 2.2533049), 2.2825186))
    product = unit.mul(x, y)
    residue = unit.mad(negate(y), product, 1.0)
    if not inverse:
        return unit.mad(residue, unit.mul(product, 0.5), product)
    return unit.mad(
        residue, np.where(bits.exponent(y) == 255, y, bits.with_exponent(y, bits.exponent(y) - 1)), y
    )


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
