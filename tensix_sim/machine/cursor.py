"""Walks a thread's stream, an instruction at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from mypy_extensions import mypyc_attr

if TYPE_CHECKING:
    from tensix_sim.machine.instructions import Instr
    from tensix_sim.machine.stream import Block, Loop, Stream

Item = TypeVar("Item")


@mypyc_attr(allow_interpreted_subclasses=True)
class Cursor:
    """A thread's place in its stream. The counters are plain data: raising one skips iterations."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.variables = [0] * stream.variables
        self.loops: list[Loop] = []
        self.answer = 0  # in a transcript, what the current `Load` gave
        self.on_iteration: Callable[[Loop], None] | None = None

    def __iter__(self) -> Iterator[Instr]:
        return self.through(self.stream.instructions)

    def through(self, listing: list[Item]) -> Iterator[Item]:
        """For each instruction executed, what `listing` has at its index."""
        return chain.from_iterable(self._runs(self.stream.body, listing))

    def counters(self) -> tuple[int, ...]:
        """The iteration of each loop that the thread is in, outermost first."""
        return tuple([self.variables[loop.slot] for loop in self.loops])

    def _runs(self, block: Block, listing: list[Item]) -> Iterator[Iterable[Item]]:
        for item in block:
            if isinstance(item, tuple):
                yield listing[item[0].index : item[-1].index + 1]
            elif len(item.body) == 1 and isinstance(run := item.body[0], tuple):
                # Handed out whole, so that the innermost iterations do not pass through every level above.
                yield chain.from_iterable(self._iterations(item, listing[run[0].index : run[-1].index + 1]))
            else:
                for body in self._iterations(item, item.body):
                    yield from self._runs(body, listing)

    def _iterations(self, loop: Loop, body: Item) -> Iterator[Item]:
        variables, slot, count = self.variables, loop.slot, loop.count_at(self.variables)
        self.loops.append(loop)
        variables[slot] = 0
        while variables[slot] < count:
            if self.on_iteration is not None:
                self.on_iteration(loop)
            yield body
            variables[slot] += 1
        self.loops.pop()
