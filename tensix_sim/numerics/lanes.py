"""What the vector unit's instructions do to 32-bit lanes. Traced SFPU code is made of these functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensix_sim.numerics import bits, vector_unit
from tensix_sim.numerics.bits import FRACTION, MAGNITUDE, SIGN, Flags, Words
from tensix_sim.numerics.multiply_add import multiply_add

LANES, LANES_IN_A_ROW = 32, 8


def _shift_right(x: Words, count: Words | int) -> Words:
    return (x >> count) & ~((np.int32(SIGN) >> count) << 1)


def _shift(x: Words, count: Words) -> Words:
    """Left, or for a negative count right. Only five bits of the count matter."""
    return np.where(count < 0, _shift_right(x, (0 - count) & 31), x << (count & 31))


def _signed_shift(x: Words, count: Words) -> Words:
    return np.where(count < 0, x >> ((0 - count) & 31), x << (count & 31))


def _add_to_exponent(x: Words, amount: Words) -> Words:
    return np.where(bits.exponent(x) == 255, x, bits.with_exponent(x, bits.exponent(x) + amount))


def _leading_zeros(x: Words) -> Words:
    return np.where(x > 0, 32 - bits.bit_length(x), np.where(x < 0, np.int32(0), np.int32(32)))


def _with_sign_unless_zero(size: Words, x: Words) -> Words:
    return np.where(size > 0, size | (x & SIGN), 0)


def _descaled(x: Words, count: Words, largest: Words) -> Words:
    """The magnitude over 2^count, ties away from zero, and no more than `largest`."""
    size, count = x & MAGNITUDE, count & 31
    halves = np.minimum(size >> np.maximum(count - 1, 0), 2 * largest)
    return np.minimum(np.where(count > 0, (halves + 1) >> 1, size), largest)


def _upper_product(x: Words, y: Words) -> Words:
    """Bits 23 to 45 of the product of two fractions. Halves keep it within 32 bits."""
    x_high, x_low, y_high, y_low = (x & FRACTION) >> 12, x & 0xFFF, (y & FRACTION) >> 12, y & 0xFFF
    middle = x_high * y_low + x_low * y_high + ((x_low * y_low) >> 12)
    upper: Words = ((x_high * y_high) << 1) + (middle >> 11)
    return upper


def _from_table_byte(x: Words) -> Words:
    number = ((x & 128) << 24) | ((127 - ((x >> 4) & 7)) << 23) | ((x & 15) << 19)
    return np.where((x & 255) == 255, 0, number)


def _from_table_half(x: Words) -> Words:
    """Unlike in fp16, the smallest exponent is an ordinary one, and the largest means zero."""
    field = (x >> 10) & 31
    return ((x & 0x8000) << 16) | (np.where(field == 31, 0, field + 112) << 23) | ((x & 0x3FF) << 13)


def _below(x: Words, y: Words) -> Flags:
    return bits.rank(x) < bits.rank(y)


WITHIN_LANES: dict[str, Callable[..., Any]] = {
    "mad": multiply_add,  # it also takes the architecture
    "negate": vector_unit.negate,
    "absolute": vector_unit.absolute,
    "reciprocal": vector_unit.reciprocal_estimate,
    # Fields
    "exponent": lambda x, bias: bits.exponent(x) - bias,
    "fraction": lambda x, hidden: (x & FRACTION) | hidden,
    "set_exponent": bits.with_exponent,
    "copy_exponent": lambda x, y: bits.with_exponent(x, y >> 23),
    "add_to_exponent": _add_to_exponent,
    "set_fraction": lambda x, y: (x & ~FRACTION) | (y & FRACTION),
    "copy_sign": vector_unit.with_sign,
    # Integers
    "plus": np.add,
    "minus": np.subtract,
    "size": lambda x: bits.signed_like(x, x),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "shift": _shift,
    "signed_shift": _signed_shift,
    "leading_zeros": _leading_zeros,
    "lower_product": lambda x, y: (x * y) & FRACTION,
    "upper_product": _upper_product,
    # Conversions
    "to_bf16": vector_unit.round_to_bf16,
    "to_tf32": lambda x: bits.narrow(bits.flush_to_plus_zero(x), bits.TF32_BITS),
    "to_whole": lambda x, largest: vector_unit.to_nearest_integer(x, int(largest)),
    "descale": _descaled,
    "sign_unless_zero": _with_sign_unless_zero,
    "to_float": lambda x: bits.from_integer(x & MAGNITUDE) | (x & SIGN),
    "to_twos_complement": lambda x: bits.signed_like(x, x & MAGNITUDE),
    "to_sign_magnitude": lambda x: bits.signed_like(x, x) | (x & SIGN),
    "table_byte": _from_table_byte,
    "table_half": _from_table_half,
    # Dst keeps a 16-bit float in a lane's upper half, and a 16-bit integer in its lower half.
    "halfword": lambda x: (x | (x >> 16)) & 0xFFFF,
    "stored_bf16": lambda x: bits.flush(bits.cut(x, bits.BF16_BITS)),
    "stored_fp32": bits.flush,
    # Conditions
    "is_negative": lambda x: x < 0,
    "is_zero": lambda x: x == 0,
    "below": _below,
    "greater": lambda x, y: np.where(_below(y, x), np.int32(-1), np.int32(0)),
    "in_rows": lambda lane, rows: (rows >> (lane // LANES_IN_A_ROW)) & 1 != 0,
    "choose": np.where,
}


def _rows(x: Words) -> Words:
    return x.reshape(*x.shape[:-1], LANES // LANES_IN_A_ROW, LANES_IN_A_ROW)


def _transposed(*arguments: Words) -> Words:
    """One row of each of four registers, in turn."""
    *registers, row = np.broadcast_arrays(*arguments)
    return np.concatenate([_rows(register)[..., row.flat[0], :] for register in registers], axis=-1)


ACROSS_LANES: dict[str, Callable[..., Any]] = {
    "lane": lambda: np.arange(LANES, dtype=np.int32),
    "rotate": lambda x: np.roll(_rows(x), 1, axis=-1).reshape(x.shape),
    "first_row": lambda x: np.tile(x[..., :LANES_IN_A_ROW], LANES // LANES_IN_A_ROW),
    "transposed": _transposed,
}
"""Their operands must be whole vectors."""


def apply(name: str, arguments: list[Any], arch: str) -> Any:
    if name == "mad":
        return multiply_add(arguments[0], arguments[1], arguments[2], arch)
    return (WITHIN_LANES.get(name) or ACROSS_LANES[name])(*arguments)
