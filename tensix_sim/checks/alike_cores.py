"""Recognises cores that do the same thing to different tiles, so that one check serves them all."""

from collections.abc import Sequence
from dataclasses import replace

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import constant
from tensix_sim.machine.launch import Core
from tensix_sim.machine.stream import Block, Loop, Period, Stream, listed


def same_protocol(one: Stream, other: Stream) -> bool:
    return one is other or (one.executed == other.executed and _same_blocks(one.body, other.body))


def _same_blocks(one: Block, other: Block) -> bool:
    return len(one) == len(other) and all(map(_same_items, one, other))


def _same_items(one: tuple[ins.Instr, ...] | Loop, other: tuple[ins.Instr, ...] | Loop) -> bool:
    if isinstance(one, Loop) and isinstance(other, Loop):
        return (one.count, one.slot) == (other.count, other.slot) and _same_blocks(one.body, other.body)
    if isinstance(one, Loop) or isinstance(other, Loop) or len(one) != len(other):
        return False
    return all(a.site == b.site and _tileless(a) == _tileless(b) for a, b in zip(one, other, strict=True))


def _tileless(instr: ins.Instr) -> ins.Instr:
    if isinstance(instr, ins.Transfer | ins.MakeAddress) and isinstance(instr.remote, ins.TensorPage):
        return replace(instr, remote=replace(instr.remote, page=constant(0)))
    return instr


def moved_to(period: Period, core: Core, streams: Sequence[Stream]) -> Period:
    """The steady state of a twin, in terms of the loops of `core`."""
    moved = {}
    for (_, number), (loop, step) in period.items():
        own = (each for _, loops in listed(streams[number].body) for each in loops)
        moved[(core.x, core.y), number] = next(each for each in own if each.slot == loop.slot), step
    return moved
