"""The traps of SFPU code. Its operations are collected, and become an instruction when the piece ends."""

import re
from collections.abc import Callable, Generator, Hashable
from functools import cache
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tensix_sim.cxx.calls import Word, direct, live
from tensix_sim.cxx.places import Place
from tensix_sim.cxx.sfpi.compiler import Known, Operation
from tensix_sim.cxx.sfpi.ops import Unsupported
from tensix_sim.cxx.sfpi.state import AT_START, State
from tensix_sim.cxx.sfpi.trace import as_instruction, traced
from tensix_sim.cxx.sfpi.unit import Misuse
from tensix_sim.cxx.thread import Thread
from tensix_sim.machine.instructions import UNPACK, Instr
from tensix_sim.numerics.lanes import WITHIN_LANES

MAX_OPERATIONS = 200_000
"""In one piece of code."""
_MOST_REMEMBERED = 256  # calls at one place

_OWN_OPERATIONS = (
    *("add", "multiply", "minimum", "maximum", "round", "look_up", "rotate"),
    *("load", "store", "advance", "assign", "register", "set_register", "program"),
    *("compare", "both", "either", "opposite", "if", "else", "push", "pop"),
)


class _Outcome(NamedTuple):
    instrs: tuple[Instr, ...]
    state: State


class _Call(NamedTuple):
    """A call whose outcome may serve again."""

    place: Place
    key: Hashable
    surroundings: Hashable


_outcomes = WeakKeyDictionary[Place, dict[Hashable, _Outcome]]()


class Collector:
    def __init__(self) -> None:
        self.state = AT_START
        self.operations: list[Operation] = []
        self.first_handle = 0  # a vector is known by the number of the operation that made it
        self.call: _Call | None = None
        self._place: Place | None = None  # where the piece began
        self._cycles: float = 0
        self._ready: tuple[Instr, ...] = ()

    def add(self, thread: Thread, operation: Operation) -> int:
        """The RISC-V core's work between operations stands in for the vector unit's, and takes no time."""
        place = self._place
        if place and place is not thread.place and not self.call:
            ours, theirs = place.called, thread.place.called
            if ours != theirs and "init" in ours + theirs:  # each init is a piece of its own
                self._ready = self.finish(thread)
        if self._place is None:
            self.begin(thread)
        thread.cycles = self._cycles
        self.operations.append(operation)
        if len(self.operations) > MAX_OPERATIONS:
            message = f"this SFPU code has more than {MAX_OPERATIONS:,} operations, which is the limit"
            raise thread.fault("endless-loop", message, "check the loop's condition")
        return self.first_handle + len(self.operations)

    def begin(self, thread: Thread) -> None:
        self._place, self._cycles, thread.unfinished = thread.place, thread.cycles, self.finish

    def finish(self, thread: Thread) -> tuple[Instr, ...]:
        ready, place, operations = self._ready, self._place, tuple(self.operations)
        self._ready, self._place, self.operations, thread.unfinished = (), None, [], None
        self.first_handle += len(operations)
        if place is None:
            return ready
        name = place.called if re.fullmatch(r"[a-z]\w*", place.called) else "sfpi"
        target = thread.chip.arch, thread.settings.fp32_dest, _is_older(thread.image.vendor)
        try:
            trace = traced(operations, self.state, name, *target)
        except Unsupported as error:
            thread.place = place
            raise thread.refusal(f"{name} needs {error}, which is not modelled") from None
        except Misuse as error:
            thread.place = place
            raise thread.fault("bad-sfpu-code", str(error)) from None
        if trace.uses_unit and thread.role == UNPACK:
            thread.place = place
            thread.refuse("SFPU code on the unpack thread")
        self.state = trace.state
        if trace.code not in place.templates:
            place.templates[trace.code] = tuple(map(place.listed, as_instruction(trace, name)))
        return ready + place.templates[trace.code]


@cache
def _is_older(vendor: str | None) -> bool:
    """Whether the installation was made for a compiler before SFPI 7."""
    notes = Path(vendor, "tt_metal").glob("sfpi-version*") if vendor else ()
    return any(re.search(r"sfpi_version=\W?v?[1-6]\.", note.read_text(encoding="utf-8")) for note in notes)


def _handler(name: str) -> Callable[..., int]:
    def operation(thread: Thread, detail: int, a: int = 0, b: int = 0, c: int = 0) -> int:
        collector = thread.state(Collector)
        first = collector.first_handle
        return collector.add(
            thread, (name, detail, _position(a, first), _position(b, first), _position(c, first))
        )

    return operation


def _position(handle: int, first: int) -> int:
    """-1 for a vector that has no value, or that an earlier piece made."""
    return handle and (handle - first if first < handle < 0xFFFFFFFF else -1)


for _name in (*WITHIN_LANES, *_OWN_OPERATIONS):
    direct(_handler(_name), name=f"sfpi_{_name}")


@direct
def sfpi_number(thread: Thread, pattern: Word, known: int) -> int:
    known = Known.VALUE if pattern.is_constant else known
    return thread.state(Collector).add(thread, ("number", pattern.value, known, 0, 0))


@direct
def tensix_instruction(thread: Thread, word: int) -> None:
    thread.state(Collector).add(thread, ("word", word, 0, 0, 0))


def _surroundings(thread: Thread) -> Hashable:
    """It changes if a function does anything but SFPU work on its arguments and the kernel's variables."""
    return thread.issued, thread.loads, thread.arguments_read, _variables(thread)


def _variables(thread: Thread) -> bytes:
    return thread.read(thread.image.data_address, len(thread.image.data))


@live
def sfpu_call_begins(thread: Thread, is_pure: bool, *arguments: int) -> Generator[Instr, None, bool]:
    """Gives whether the function must run. It need not if it has, here, with all the same to go on."""
    collector, place = thread.state(Collector), thread.place
    if thread.unfinished:
        yield from thread.after_own_work(collector.finish(thread))
    key = collector.state, arguments, _variables(thread)
    outcome = _outcomes[place].get(key) if place in _outcomes else None
    if outcome is None:
        collector.call = _Call(place, key, is_pure and _surroundings(thread))
        collector.begin(thread)
        return True
    collector.state = outcome.state
    yield from thread.after_own_work(outcome.instrs)
    return False


@live
def sfpu_call_ends(thread: Thread) -> tuple[Instr, ...]:
    collector = thread.state(Collector)
    call, collector.call = collector.call, None
    instrs = collector.finish(thread)
    if call and call.surroundings == _surroundings(thread):
        outcomes = _outcomes.setdefault(call.place, {})
        if len(outcomes) < _MOST_REMEMBERED:
            outcomes[call.key] = _Outcome(instrs, collector.state)
    thread.place = call.place if call else thread.place
    return thread.after_own_work(instrs)
