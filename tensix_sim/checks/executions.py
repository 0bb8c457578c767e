"""The values that an instruction's operands take, as arrays, without walking its thread."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.live import Transcript, tabulated
from tensix_sim.machine.stream import Loop, Stream

Numbers = NDArray[np.int64]

_ADDRESSING = (
    ins.Transfer,
    ins.SemaphoreInc,
    ins.SemaphoreSet,
    ins.SemaphoreWait,
    ins.Load,
    ins.Store,
    ins.StoreTile,
)
_MOST_TRIED = 1 << 14


@dataclass
class Executions:
    """Every time that live threads came to one instruction, core after core."""

    instr: ins.Instr
    number: int  # of the thread
    cores: Sequence[Core]
    by: Numbers  # which of `cores` it was
    variables: list[Any]

    def of(self, operand: Expr) -> Numbers:
        return np.broadcast_to(operand.at(self.variables), self.by.shape)

    def distinct(self, operands: Sequence[Expr]) -> Iterator[tuple[Core, tuple[int, ...]]]:
        rows = np.stack([self.by, *map(self.of, operands)], axis=1)
        changed = np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)])
        for by, *values in dict.fromkeys(map(tuple, rows[changed].tolist())):
            yield self.cores[by], tuple(values)

    def firsts(self) -> Numbers:
        """Where each core's executions begin."""
        return np.flatnonzero(np.diff(self.by, prepend=-1))

    def by_core(self) -> Iterator[tuple[Core, list[Any]]]:
        firsts = self.firsts().tolist()
        for first, stop in zip(firsts, [*firsts[1:], len(self.by)], strict=True):
            yield self.cores[self.by[first]], [each[first:stop] for each in self.variables]


def executions_of(launch: Launch) -> list[Executions]:
    """Those of the instructions that name an address. Cores that run one kernel are taken together."""
    kernels: dict[tuple[int, int], dict[Core, Transcript]] = defaultdict(dict)
    for core, streams in launch.cores.items():
        for number, stream in enumerate(streams):
            if isinstance(stream, Transcript):
                kernels[id(stream.instructions), number][core] = stream
    return [
        Executions(instr, number, list(transcripts), by, variables)
        for (_, number), transcripts in kernels.items()
        for instr, by, variables in tabulated(list(transcripts.values()), _ADDRESSING)
    ]


def recorded_values(
    stream: Stream, loops: Sequence[Loop], operands: Sequence[Expr]
) -> set[tuple[int, ...]] | None:
    """The values that a recorded instruction's operands may take together, or None if they are too many."""
    slots = sorted({slot for operand in operands for slot in operand.slots()})
    if not slots:
        return {tuple(operand.offset for operand in operands)}
    ranges = {loop.slot: range(loop.count) for loop in loops}
    if not ranges.keys() >= set(slots):
        for instr in stream.instructions:
            if isinstance(instr, ins.TakePointer):
                ranges[instr.slot] = range(
                    instr.cb.address, instr.cb.address + instr.cb.size, instr.cb.page_bytes
                )
    if math.prod(len(ranges[slot]) for slot in slots) > _MOST_TRIED:
        return None
    found, variables = set(), [0] * stream.variables
    for values in product(*(ranges[slot] for slot in slots)):
        for slot, value in zip(slots, values, strict=True):
            variables[slot] = value
        found.add(tuple(operand.at(variables) for operand in operands))
    return found
