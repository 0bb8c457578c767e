"""Threads whose path depends on data: they give their instructions as they go, and leave a transcript."""

from __future__ import annotations

import hashlib
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.machine.cursor import Cursor
from tensix_sim.machine.instructions import Instr, Load, operands
from tensix_sim.machine.stream import Stream, ThreadFault

__all__ = ["MAX_LIVE_INSTRUCTIONS", "Listing", "Live", "Source", "ThreadFault", "Transcript", "tabulated"]

MAX_LIVE_INSTRUCTIONS = 20_000_000
"""For one thread."""

Source = Callable[[list[int], Callable[[str], None]], Iterator[Instr]]
"""It takes the thread's variables and a way to print, and gives the thread's instructions.

Each is a template from the thread's `Listing`, with `variable(k)` for an operand that changes. The source
sets those variables before it yields. It finds the answer to a `Load` or a `TakePointer` there when it is
resumed.
"""

_AnyInstr = TypeVar("_AnyInstr", bound=Instr)


class Listing(list[Instr]):
    """The templates that a kernel has needed so far. The cores that run it may share them."""

    def add(self, instr: _AnyInstr) -> _AnyInstr:
        instr.index = len(self)
        self.append(instr)
        return instr


class Live(Stream):
    def __init__(self, listing: Listing, variables: int, start: Source) -> None:
        super().__init__((), variables)
        self.instructions, self.start, self.is_live = listing, start, True


class Transcript(Stream):
    """What a live thread executed. Its `body` has each of those instructions once, in no loop."""

    def __init__(self, stream: Stream) -> None:
        super().__init__((), stream.variables)
        self.instructions = stream.instructions
        self.ended = False  # the thread ran to its end, rather than hanging or faulting
        self.order = array("i")  # the index of each instruction executed
        self.values = array("q")  # the variables that each used, and then a load's answer
        self.slots: dict[int, tuple[int, ...]] = {}  # those variables, by index
        self.fault: Diagnostic | None = None  # what stopped it

    def slots_for(self, instr: Instr) -> tuple[int, ...]:
        """The variables to keep of each execution of an instruction that has come for the first time."""
        used = {slot for operand in operands(instr) for slot in operand.slots()}
        return self.slots.setdefault(instr.index, tuple(used))

    def close(self) -> None:
        self.body = (tuple(self.instructions[index] for index in self.slots),) if self.slots else ()
        self.executed = len(self.order)

    def cursor(self) -> Cursor:
        return _Replay(self)

    def digest(self, masks: Sequence[Mapping[int, int]]) -> bytes:
        """Of its path, and of the bits that `masks` has for each instruction's variables."""
        layout = self._layout()
        table = np.zeros((len(layout), max(map(len, layout), default=0)), np.int64)
        for index, slots in enumerate(layout):
            table[index, : len(slots)] = [masks[index].get(slot, 0) for slot in slots]
        order, values = np.frombuffer(self.order, np.int32), np.frombuffer(self.values, np.int64)
        is_used = np.arange(table.shape[1]) < np.array(list(map(len, layout)))[:, None]
        kept = values & table[order][is_used[order]][: len(values)]
        return hashlib.sha1(self.order.tobytes() + kept.tobytes(), usedforsecurity=False).digest()

    def _layout(self) -> list[tuple[int, ...]]:
        """The variables that `values` has for an execution of each instruction of the listing."""
        layout: list[tuple[int, ...]] = [()] * len(self.instructions)
        for index, slots in self.slots.items():
            instr = self.instructions[index]
            layout[index] = (*slots, instr.slot) if isinstance(instr, Load) else slots
        return layout


def tabulated(
    transcripts: Sequence[Transcript], kinds: tuple[type[Instr], ...]
) -> Iterator[tuple[Instr, NDArray[np.int64], list[Any]]]:
    """For transcripts of one listing, each instruction of these kinds with all its executions.

    They are arrays: of the transcript that each is from, and of the variables that it used.
    """
    listing, slots = (
        transcripts[0].instructions,
        {key: own for each in transcripts for key, own in each.slots.items()},
    )
    wanted = [index for index in slots if isinstance(listing[index], kinds)]
    if not wanted:
        return
    widths = np.zeros(len(listing), np.int64)
    widths[list(slots)] = [len(own) + isinstance(listing[index], Load) for index, own in slots.items()]
    orders = [np.frombuffer(each.order, np.int32) for each in transcripts]
    values = np.concatenate([np.frombuffer(each.values, np.int64) for each in transcripts])
    firsts = np.cumsum([0, *(len(each.values) for each in transcripts)])
    starts = np.concatenate(
        [first + widths[own].cumsum() - widths[own] for first, own in zip(firsts, orders, strict=False)]
    )
    order, ends = np.concatenate(orders), np.cumsum([len(own) for own in orders])
    for index in wanted:
        places = np.flatnonzero(order == index)
        variables: list[Any] = [np.zeros(len(places), np.int64)] * max(transcripts[0].variables, 1)
        for position, slot in enumerate(slots[index]):
            variables[slot] = values[starts[places] + position]
        yield listing[index], np.searchsorted(ends, places, side="right"), variables


class _Replay(Cursor):
    stream: Transcript

    def through(self, listing: list[Any]) -> Iterator[Any]:
        transcript, variables = self.stream, self.variables
        slots_of, instructions, take = transcript.slots, transcript.instructions, iter(transcript.values)
        for index in transcript.order:
            for slot in slots_of[index]:
                variables[slot] = next(take)
            if type(instructions[index]) is Load:
                self.answer = next(take, 0)
            yield listing[index]


def endless(instr: Instr) -> Diagnostic:
    message = f"this thread has made {MAX_LIVE_INSTRUCTIONS:,} calls, loads and stores, which is the limit"
    at = instr.site[0]
    return Diagnostic("error", "endless-loop", message, at.file, at.line, "check the loop's condition")
