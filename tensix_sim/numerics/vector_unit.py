"""The vector unit's settings, and the instructions that its routines are written in."""

from dataclasses import dataclass

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.architectures import ARCHITECTURES
from tensix_sim.numerics.bits import BF16_BITS, Flags, Words
from tensix_sim.numerics.formats import SfpuLibrary
from tensix_sim.numerics.multiply_add import multiply_add

Operand = Words | float
"""Patterns, or a constant that stands for the nearest float32."""


@dataclass(frozen=True)
class SfpuMode:
    """All that an SFPU routine's results depend on besides its operands.

    `legacy` chooses the older reciprocal and reciprocal square root. `round_before_store` rounds each result
    to bf16, whatever Dst's width; without it a 16-bit Dst truncates.
    """

    arch: str
    fp32_dest: bool
    library: SfpuLibrary
    approx: bool = False
    legacy: bool = False
    round_before_store: bool = False
    fp16_dest: bool = False  # a 16-bit Dst holds fp16, and not bf16, while the Src registers do

    @property
    def is_063(self) -> bool:
        return self.library == SfpuLibrary.TTNN_063


def round_to_bf16(x: Words) -> Words:
    return bits.narrow(bits.flush_to_plus_zero(x), BF16_BITS)


def negate(x: Words) -> Words:
    return x ^ bits.SIGN


def absolute(x: Words) -> Words:
    """|x|, except that a NaN keeps its sign."""
    return np.where(bits.is_nan(x), x, x & bits.MAGNITUDE)


def larger(x: Words, y: Words) -> Words:
    return bits.rank(np.maximum(bits.rank(x), bits.rank(y)))


def smaller(x: Words, y: Words) -> Words:
    return bits.rank(np.minimum(bits.rank(x), bits.rank(y)))


def with_sign(y: Words, x: Words) -> Words:
    return (y & bits.MAGNITUDE) | (x & bits.SIGN)


def reciprocal_estimate(x: Words) -> Words:
    """Seven bits of 1/x, on a chip that has the instruction."""
    exponent = bits.exponent(x)
    midpoint = 257 + 2 * ((x >> 16) & 127)
    fraction = ((131072 // midpoint + 1) >> 1) - 128
    size = np.where(exponent >= 253, 0, ((253 - exponent) << 23) | (fraction << 16))
    return with_sign(np.where(exponent > 0, size, bits.INF), x)


def to_nearest_integer(x: Words, largest: int) -> Words:
    """|x| rounded, ties away from zero, and no more than `largest`."""
    doubled = np.minimum(x & bits.MAGNITUDE, bits.pattern(largest)) + bits.HIDDEN_BIT
    return (to_integer(doubled) + 1) >> 1


def to_integer(x: Words) -> Words:
    """|x| truncated. Anything from 2^31 up, and NaN, gives 2^31 - 1."""
    exponent = bits.exponent(x)
    return np.where(exponent > 157, bits.MAGNITUDE, (bits.significand(x) << 7) >> (157 - exponent))


class VectorUnit:
    """The instructions that depend on the chip or on Dst's width."""

    def __init__(self, mode: SfpuMode) -> None:
        self.mode, self.arch = mode, ARCHITECTURES[mode.arch]

    def mad(self, *operands: Operand) -> Words:
        x, y, z = (bits.pattern(value) if isinstance(value, float | int) else value for value in operands)
        return multiply_add(x, y, z, self.mode.arch)

    def mul(self, x: Operand, y: Operand) -> Words:
        return self.mad(x, y, 0.0)

    def add(self, x: Operand, y: Operand) -> Words:
        return self.mad(x, 1.0, y)

    def sub(self, x: Operand, y: Operand) -> Words:
        return self.mad(y, -1.0, x)

    def polynomial(self, x: Words, *coefficients: Operand) -> Words:
        """Horner's rule, highest power first."""
        value = self.mad(coefficients[0], x, coefficients[1])
        for coefficient in coefficients[2:]:
            value = self.mad(value, x, coefficient)
        return value

    def below(self, x: Words, limit: float) -> Flags:
        """Comparisons subtract and test the sign bit, so a NaN may fall on either side."""
        return self.sub(x, limit) < 0

    def at_most(self, x: Words, limit: float) -> Flags:
        return self.sub(x, limit) <= 0

    def round_for_dst(self, x: Words) -> Words:
        return x if self.mode.fp32_dest else round_to_bf16(x)

    def store(self, x: Words) -> Words:
        if self.mode.fp16_dest:
            return bits.from_half(bits.to_half(x))
        return bits.flush(x if self.mode.fp32_dest else bits.cut(x, BF16_BITS))
