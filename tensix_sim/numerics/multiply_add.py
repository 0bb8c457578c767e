"""The vector unit's one float operation, x * y + z, on patterns.

It is close to a fused multiply-add without denormals, but the product keeps only three bits beyond an fp32's.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensix_sim.numerics import bits, kernel
from tensix_sim.numerics.architectures import ARCHITECTURES
from tensix_sim.numerics.bits import INF, SIGN, Flags, Words
from tensix_sim.numerics.formats import FACE

_EXTRA_BITS = 3


def _short_product(x: Words, y: Words) -> Words:
    """The product of two significands over 2^20, made odd if inexact. Halves keep it within 32 bits."""
    x_high, x_low, y_high, y_low = x >> 12, x & 0xFFF, y >> 12, y & 0xFFF
    low = x_low * y_low
    middle = x_high * y_low + x_low * y_high + (low >> 12)
    inexact = np.minimum((middle & 0xFF) | (low & 0xFFF), 1)
    product: Words = (((x_high * y_high) << 4) + (middle >> 8)) | inexact
    return product


def _shift_sticky(value: Words, count: Words) -> Words:
    """Shift right. What remains is made odd if inexact, unless nothing remains."""
    kept = value >> count
    return kept | (((kept << count) < value) & (kept > 0))


def _round(total: Words, exponent: Words, loose: bool) -> Words:
    """The unsigned pattern of `total * 2^(exponent - 153)`, ties to even, with denormals flushed."""
    excess = bits.bit_length(total) - (24 + _EXTRA_BITS)
    field = exponent + excess
    if loose:
        vanishes = (total <= 0) | (field < 0)
        sticky = (total & 1) & (excess > 0)
    else:
        vanishes = total <= 0
        excess = excess + (field <= 0)
        field = np.maximum(field, 0)
        sticky = ((total & 1) & (excess > 0)) | (((total >> 1) & 1) & (excess > 1))
    kept = np.where(excess > 0, total >> excess, total << (0 - excess)) | sticky
    value = (field << 23) + bits.shift_half_even(kept & ((bits.HIDDEN_BIT << _EXTRA_BITS) - 1), _EXTRA_BITS)
    value = np.where(field >= 255, INF, np.where(value < bits.HIDDEN_BIT, 0, value))
    return np.where(vanishes, 0, value)


def _finite_sum(x: Words, y: Words, z: Words, product_exponent: Words, loose: bool) -> Words:
    """x * y + z with the exponent 255 taken as ordinary."""
    vanishes = bits.is_tiny(x) | bits.is_tiny(y) | (product_exponent < 0)
    product = np.where(vanishes, 0, _short_product(bits.significand(x), bits.significand(y)))
    product_exponent = np.where(vanishes, 0, np.minimum(product_exponent, 255))
    exponent = np.maximum(product_exponent, bits.exponent(z))
    product = _shift_sticky(product, exponent - product_exponent)
    addend = _shift_sticky(bits.significand(z) << _EXTRA_BITS, exponent - bits.exponent(z))
    total = bits.signed_like(x ^ y, product) + bits.signed_like(z, addend)
    value = _round(np.abs(total), exponent, loose)
    if loose:
        return np.where(value > 0, value | (total & SIGN), 0)
    return value | (np.where(total == 0, (x ^ y) & z, total) & SIGN)


def _invalid_product(x: Words, y: Words) -> Flags:
    zero_times_inf = (bits.is_inf(x) & bits.is_tiny(y)) | (bits.is_tiny(x) & bits.is_inf(y))
    return bits.is_nan(x) | bits.is_nan(y) | zero_times_inf


def multiply_add(x: Words, y: Words, z: Words, arch: str) -> Words:
    loose = not ARCHITECTURES[arch].strict_multiply_add
    product_exponent = bits.exponent(x) + bits.exponent(y) - 127
    product_sign = (x ^ y) & SIGN
    finite = _finite_sum(x, y, z, product_exponent, loose)

    infinite_factor = bits.is_inf(x) | bits.is_inf(y)
    huge = infinite_factor | (product_exponent >= 255)
    opposed = bits.is_inf(z) & ((product_sign ^ z) < 0) & (huge if loose else infinite_factor)
    invalid = _invalid_product(x, y) | opposed
    # The loose unit lets the bits of the finite sum leak into its NaNs.
    leaky_nan = np.where(invalid, product_sign, z & SIGN) | (INF | 1) | (finite & bits.FRACTION)
    result = np.where(bits.is_inf(z), z, np.where(huge, product_sign | INF, finite))
    return np.where(invalid | bits.is_nan(z), leaky_nan if loose else bits.QUIET_NAN, result)


def _mad(x: Words, y: Words, z: Words, arch: str) -> tuple[Words]:
    return (multiply_add(x, y, z, arch),)


def mad(x: ArrayLike, y: ArrayLike, z: ArrayLike, arch: str) -> NDArray[np.float32]:
    """The SFPU's x * y + z on float32 arrays or numbers of any shapes that broadcast."""
    operands = np.broadcast_arrays(*(bits.words(np.asarray(value, np.float32)) for value in (x, y, z)))
    shape, size = operands[0].shape, operands[0].size
    flat = [np.pad(value.ravel(), (0, -size % FACE)) if size % FACE else value for value in operands]
    (result,) = kernel.run(_mad, *(value.reshape(-1, 1, FACE) for value in flat), arch=arch)
    return bits.floats(result).ravel()[:size].reshape(shape)
