"""The steps that both SFPI operations and written-out instructions come down to."""

from dataclasses import dataclass
from typing import NamedTuple

from tensix_sim.numerics.bits import SIGN

ZERO, ONE, MINUS_ONE, TWICE_THE_LANE, SPARE = 9, 10, 11, 15, 16
"""The unit's registers with a meaning. Those from 0 to 7 are free, and SPARE is for load macros."""
FIRST_TEMPORARY = 17
"""Registers from here on stand for values, as if the unit had no end of them."""
NOWHERE = -1

FLOAT_ONE = 0x3F800000
FLOAT_MINUS_ONE = FLOAT_ONE | SIGN


class Constant(NamedTuple):
    """An operand that is part of the instruction."""

    value: int


Source = int | Constant


class Op(NamedTuple):
    """A lane function, or one of the unit's own actions. `cycles` is 0 for part of an instruction."""

    name: str
    result: int = NOWHERE
    sources: tuple[Source, ...] = ()
    cycles: int = 1
    detail: int = 0


class Unsupported(Exception):
    """Its text names what is not modelled."""


@dataclass(frozen=True)
class Dialect:
    """How one architecture's vector unit differs from another's."""

    modifier_shift: int  # where a load or a store has its address modifier
    first_modifier: int  # the setting that holds the step in Dst of modifier 0
    first_bias: int
    modifier_base: int | None  # the setting that adds 4 to every modifier
    converts_integers: bool  # a load or a store can change between sign-magnitude and two's complement
    extended: bool  # it negates within a multiply-add, compares, and shifts from another register


DIALECTS = {
    "wormhole": Dialect(14, 23, 48, 2, converts_integers=True, extended=False),
    "blackhole": Dialect(13, 28, 47, None, converts_integers=False, extended=True),
}


def signed(value: int, width: int = 32) -> int:
    sign = 1 << width - 1
    return ((value & (2 * sign - 1)) ^ sign) - sign
