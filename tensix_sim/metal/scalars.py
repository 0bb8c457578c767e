"""Numbers as kernels pass them: a Python float is its value, and an integer is the vendor's raw bits."""

import numbers
import struct

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.metal.symbol import as_int

_WORDS = range(-(2**31), 2**32)


def as_float(value: object, what: str) -> float:
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        shown = f"{type(value).__name__} '{value.name}'" if hasattr(value, "name") else f"{value!r:.60}"
        raise bad_input(
            "bad-argument", f"{what} must be a number, not {shown}", "check the order of arguments"
        )
    return float(value)


def as_word(value: int, what: str) -> int:
    if (word := as_int(value, what)) not in _WORDS:
        raise bad_input("bad-argument", f"{what} does not fit in 32 bits: {word}")
    return word


def is_raw(value: object) -> bool:
    return isinstance(value, numbers.Integral)


def from_bits(value: float, what: str, mask: int = 2**32 - 1, shift: int = 0) -> float:
    """A float as it is. Of an integer, the float that has its bits under `mask`, moved up by `shift`."""
    if not is_raw(value):
        return as_float(value, what)
    real: float = struct.unpack("<f", struct.pack("<I", (as_word(int(value), what) & mask) << shift))[0]
    return real
