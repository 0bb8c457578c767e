"""What one piece of SFPU code leaves for the next."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from tensix_sim.cxx.sfpi.ops import FLOAT_MINUS_ONE, FLOAT_ONE, MINUS_ONE, ONE, ZERO, Op


class Held(NamedTuple):
    value: int | None  # None: it depends on data
    by: str = ""  # the call that left it


@dataclass(frozen=True, eq=False)
class State:
    """Equal states are one object, so that they are quick to look up."""

    registers: tuple[tuple[int, Held], ...]
    settings: tuple[tuple[str | int, int], ...]  # the thread's by number, and the unit's by name
    recorded: tuple[tuple[int, tuple[Op, ...]], ...]  # the replay buffer


shared_state = lru_cache(maxsize=8192)(State)

_FIXED = {8: 0x3F56594B, ZERO: 0, ONE: FLOAT_ONE, MINUS_ONE: FLOAT_MINUS_ONE}
AT_START = shared_state(tuple((number, Held(value)) for number, value in _FIXED.items()), (), ())
