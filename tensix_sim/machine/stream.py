"""A thread's program as a tree of instructions and counted loops."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.machine.cursor import Cursor
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions import Instr, Load, Sfpu, Site

MAX_COUNT_READ = 2**22
"""For a loop whose count comes from L1, where anything may lie."""


class ThreadFault(Exception):
    """Stops one thread, with a finding."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


@dataclass(slots=True)
class Loop:
    count: int
    slot: int  # the variable that counts its iterations
    body: Block
    site: Site = field(compare=False)
    count_read: Expr | None = None  # a count that is known only as the thread runs; `count` is then 1

    def count_at(self, variables: list[int]) -> int:
        if self.count_read is None:
            return self.count
        count, at = self.count_read.at(variables), self.site[0]
        if count > MAX_COUNT_READ:
            message = f"this loop's count is read as {count:,}, and the limit is {MAX_COUNT_READ:,}"
            fix = "check the address that the count is read from, and that the data has arrived"
            raise ThreadFault(Diagnostic("error", "endless-loop", message, at.file, at.line, fix))
        return count


Period = dict[tuple[tuple[int, int], int], tuple[Loop, int]]
"""For each (core, thread) that moves in one repeat: the loop that it is in, and by how many iterations."""

Block = tuple[tuple[Instr, ...] | Loop, ...]
"""Straight runs of instructions, with loops between them."""


def as_block(items: list[Instr | Loop]) -> Block:
    block: list[tuple[Instr, ...] | Loop] = []
    for _, group in groupby(items, key=lambda item: isinstance(item, Loop)):
        members = list(group)
        run = tuple(item for item in members if isinstance(item, Instr))
        block += [run] if run else [item for item in members if isinstance(item, Loop)]
    return tuple(block)


def listed(block: Block, loops: tuple[Loop, ...] = ()) -> Iterator[tuple[Instr, tuple[Loop, ...]]]:
    """Each recorded instruction once, with the loops around it, outermost first."""
    for item in block:
        if isinstance(item, Loop):
            yield from listed(item.body, (*loops, item))
        else:
            yield from ((instr, loops) for instr in item)


def executed(block: Block) -> int:
    return sum(item.count * executed(item.body) if isinstance(item, Loop) else len(item) for item in block)


def _origin(instr: Instr) -> tuple[Site, str]:
    return instr.site, repr(instr.params) if isinstance(instr, Sfpu) and instr.params else ""


class Stream:
    """One thread's instructions on one core. It is false if the thread has nothing to do."""

    def __init__(self, body: Block = (), variables: int = 0) -> None:
        self.body = body
        self.variables = variables
        self.instructions = [instr for instr, _ in listed(body)]
        for index, instr in enumerate(self.instructions):
            instr.index = index
        self.is_live = any(type(instr) is Load for instr in self.instructions)

    def __bool__(self) -> bool:
        return bool(self.body) or self.is_live

    def cursor(self) -> Cursor:
        return Cursor(self)

    @cached_property
    def executed(self) -> int:
        """How many instructions the thread executes, loops and all."""
        return executed(self.body)

    def same_as(self, other: Stream) -> bool:
        """Whether one could stand for the other, source lines and the sign of a zero constant included."""
        return (self.variables, self.body) == (other.variables, other.body) and all(
            _origin(mine) == _origin(theirs)
            for mine, theirs in zip(self.instructions, other.instructions, strict=True)
        )
