"""What every instruction says about itself."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, NamedTuple

from tensix_sim.base.diagnostics import Location
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.tensor import Tensor

if TYPE_CHECKING:
    from tensix_sim.chip import Chip
    from tensix_sim.machine.core import ThreadState
    from tensix_sim.machine.launch import Settings
    from tensix_sim.machine.values.handles import Tile

THREADS = ("reader", "unpack", "math", "pack", "writer")
READER, UNPACK, MATH, PACK, WRITER = range(5)

Site = tuple[Location, ...]
"""The user's call stack, innermost line first."""

Terms = tuple[tuple[str, float], ...]
"""Cycles, by the chip parameter that accounts for them."""

Touched = dict[str, int]
"""Values for the columns of a trace event: buffer, page, count, buffer_b, page_b, slot, tensor and tile."""

ONLY_VALUES = {"only_values": True}
"""Marks a field that changes what is computed or moved, but not which buffers, slots and cores are used."""


class Tariff(NamedTuple):
    """What an instruction's cost may depend on."""

    chip: Chip
    settings: Settings
    thread: int

    def term(self, key: str, times: float = 1) -> tuple[str, float]:
        return key, self.chip[key] * times

    def moving(self, key: str, size: int) -> tuple[str, float]:
        """The time that `size` bytes take at the rate `key`."""
        return key, size / self.chip[key]


@dataclass(slots=True)
class Instr:
    call: str  # the API call that recorded it
    site: Site = field(default=(), init=False, compare=False)
    index: int = field(default=0, init=False, compare=False)  # its place in the thread's listing

    def cost(self, tariff: Tariff) -> Terms:
        """The chip parameters that it is charged. Every instruction must say, if only with `()`."""
        raise TypeError(f"{type(self).__name__} has no cost")

    def shown(self) -> tuple[object, ...]:
        """Its operands, as a listing gives them."""
        return ()

    def waits_for(self) -> str:
        """The reason that its stalls are booked under. An instruction can wait for only one thing."""
        return ""

    def touched(self, thread: ThreadState) -> Touched:
        """What a trace shows it to use, if `thread` executes it now."""
        return {}

    def apply(self, thread: ThreadState) -> Tile | None:
        """Its effect on the thread's own state and, if `thread.data` is there, on values.

        It gives the tile that it made, for the trace. Waiting and handing on are the processes' part.
        """
        return None


def operands(item: object, controlling: bool = False) -> Iterator[Expr]:
    """Every expression in an instruction."""
    if isinstance(item, Expr):
        yield item
    elif isinstance(item, tuple):
        for part in item:
            yield from operands(part, controlling)
    elif is_dataclass(item) and not isinstance(item, Buffer | Tensor):
        for operand in fields(item):
            if operand.compare and not (controlling and operand.metadata == ONLY_VALUES):
                yield from operands(getattr(item, operand.name), controlling)


def control_operands(instr: Instr) -> Iterator[Expr]:
    """The operands that decide which buffers, slots and cores an instruction touches."""
    return operands(instr, controlling=True)
