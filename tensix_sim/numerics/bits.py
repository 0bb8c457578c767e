"""Float32 patterns as int32: their fields, and the roundings that every unit shares.

Each function is branch-free numpy, so it can be part of a lane routine (see `kernel`).
As in numpy, a shift by 32 or more moves every bit out.
"""

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.int32]
Flags = NDArray[np.bool_]

SIGN = -(1 << 31)
MAGNITUDE = (1 << 31) - 1
HIDDEN_BIT = 1 << 23
FRACTION = HIDDEN_BIT - 1
INF = 0x7F800000
QUIET_NAN = 0x7FC00000

BF16_BITS = 7
TF32_BITS = 10

HALF_EXPONENT = 0x7C00
_HALF_REBIAS = (127 - 15) << TF32_BITS


def words(values: NDArray[np.float32]) -> Words:
    return values.view(np.int32)


def floats(patterns: Words) -> NDArray[np.float32]:
    return patterns.view(np.float32)


def pattern(value: float) -> Words:
    """The pattern of the float32 nearest to a constant."""
    with np.errstate(over="ignore"):
        return words(np.array(value, np.float32))


def from_integer(value: Words) -> Words:
    """The pattern of the float32 nearest to an integer, ties to even."""
    return words(value.astype(np.float32))


def exponent(x: Words) -> Words:
    return (x >> 23) & 255


def with_exponent(x: Words, field: Words | int) -> Words:
    return (x & ~INF) | ((field & 255) << 23)


def is_tiny(x: Words) -> Flags:
    """Whether x is zero or denormal, which the chip does not tell apart."""
    return (x & INF) <= 0


def is_inf(x: Words) -> Flags:
    infinite: Flags = (x & MAGNITUDE) == INF
    return infinite


def is_nan(x: Words) -> Flags:
    return (x & MAGNITUDE) > INF


def significand(x: Words) -> Words:
    """The 24 bits of a normal number; 0 for zeros and denormals."""
    return np.where(is_tiny(x), 0, (x & FRACTION) | HIDDEN_BIT)


def signed_like(x: Words, value: Words) -> Words:
    """The integer `value`, negated where x has its sign bit set."""
    ones = x >> 31
    return (value ^ ones) - ones


def bit_length(value: Words) -> Words:
    """Of a positive integer. With its second bit clear, it cannot round up to a power of two."""
    return (from_integer(value & ~(value >> 1)) >> 23) - 126


def shift_half_up(value: Words, count: Words | int) -> Words:
    """value / 2^count with ties toward +inf, which on a magnitude is away from zero. Needs |value| < 2^30."""
    return (((value << 1) >> count) + 1) >> 1


def shift_half_even(value: Words, count: int) -> Words:
    return (value + ((1 << (count - 1)) - 1) + ((value >> count) & 1)) >> count


def cut(x: Words, fraction_bits: int) -> Words:
    return x & -(1 << (23 - fraction_bits))


def flush(x: Words) -> Words:
    """Denormals become a zero of their sign."""
    return np.where(is_tiny(x), x & SIGN, x)


def flush_to_plus_zero(x: Words) -> Words:
    return np.where(is_tiny(x), 0, x)


def narrow(x: Words, fraction_bits: int) -> Words:
    """The chip's rounding: ties away from zero, NaN to infinity, and a tiny result to +0."""
    rounded = cut(np.minimum(x & MAGNITUDE, INF) + (1 << (22 - fraction_bits)), fraction_bits)
    return np.where(rounded < HIDDEN_BIT, 0, rounded | (x & SIGN))


def nearest_bf16(x: Words) -> Words:
    """IEEE's rounding: ties to even, denormals kept."""
    return np.where(is_nan(x), QUIET_NAN, shift_half_even(x, 16) << 16)


def rank(x: Words) -> Words:
    """Integers that order patterns by sign and magnitude, NaNs outermost. It is its own inverse."""
    return x ^ ((x >> 31) & MAGNITUDE)


def from_half(half: Words) -> Words:
    """The number that the chip takes an fp16 pattern for: denormals are zero, and nothing is infinite."""
    size: Words = np.where((half & HALF_EXPONENT) > 0, ((half & 0x7FFF) + _HALF_REBIAS) << 13, 0)
    return size | ((half >> 15) << 31)


def to_half(x: Words) -> Words:
    """The chip's fp16 pattern, truncated: too small a number is zero, and too large a one the largest."""
    size = ((x & MAGNITUDE) >> 13) - _HALF_REBIAS
    kept: Words = np.where(size < (1 << TF32_BITS), 0, np.minimum(size, 0x7FFF))
    return kept | ((x >> 16) & 0x8000)
