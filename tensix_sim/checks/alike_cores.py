"""Recognises cores that do the same thing to different tiles, so that one check serves them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr, constant, variable
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.live import Transcript
from tensix_sim.machine.placement import L1_ALIGNMENT
from tensix_sim.machine.stream import Block, Loop, Period, Stream, listed

_ALL_BITS = -1


class Likeness:
    """For cores that meet no other, so that any core which a `followed` instruction names is its own."""

    def __init__(self, launch: Launch, followed: set[int]) -> None:
        self._launch, self._followed = launch, followed
        self._alignment_bits = max(launch.chip["dram.alignment"], L1_ALIGNMENT) - 1
        self._masks: dict[int, list[dict[int, int]]] = {}  # by listing
        self._outlines: dict[Core, tuple[object, ...]] = {}

    def holds(self, one: Core, other: Core) -> bool:
        pairs = zip(self._launch.cores[one], self._launch.cores[other], strict=True)
        return self._outline(one) == self._outline(other) and all(
            mine is theirs or isinstance(mine, Transcript) or self._same_blocks(mine.body, theirs.body)
            for mine, theirs in pairs
        )

    def _outline(self, core: Core) -> tuple[object, ...]:
        """Its buffers, and what is quick to compare of each thread. For a live one that is everything."""
        if core not in self._outlines:
            streams = self._launch.cores[core]
            self._outlines[core] = (
                [cb.is_on((core.x, core.y)) for cb in self._launch.buffers],
                *(self._digest(each) if isinstance(each, Transcript) else each.executed for each in streams),
            )
        return self._outlines[core]

    def _digest(self, transcript: Transcript) -> tuple[int, bool, bytes]:
        key = id(transcript.instructions)
        if key not in self._masks:
            self._masks[key] = [self._deciding_bits(instr) for instr in transcript.instructions]
        return key, transcript.ended, transcript.digest(self._masks[key])

    def _deciding_bits(self, instr: ins.Instr) -> dict[int, int]:
        masks: dict[int, int] = {}
        for operand, bits in self._deciding(instr):
            for slot in operand.slots():
                masks[slot] = masks.get(slot, 0) | (bits if operand == variable(slot) else _ALL_BITS)
        return masks

    def _deciding(self, instr: ins.Instr) -> Iterator[tuple[Expr, int]]:
        followed = id(instr) in self._followed
        if isinstance(instr, ins.Transfer | ins.SemaphoreInc):
            remote = instr.remote
            exact = followed or isinstance(remote, ins.TensorPage)
            yield remote.offset, _ALL_BITS if exact else self._alignment_bits
            if not followed or isinstance(remote, ins.CoreRange):
                instr = replace(instr, remote=ins.CoreRange(*[constant(0)] * 5))
        if followed and isinstance(instr, ins.Load):
            yield variable(instr.slot), _ALL_BITS
        if not isinstance(instr, ins.MakeAddress):
            for operand in ins.operands(instr, controlling=not followed):
                yield operand, _ALL_BITS

    def _same_blocks(self, one: Block, other: Block) -> bool:
        return len(one) == len(other) and all(map(self._same_items, one, other))

    def _same_items(self, one: tuple[ins.Instr, ...] | Loop, other: tuple[ins.Instr, ...] | Loop) -> bool:
        if isinstance(one, Loop) and isinstance(other, Loop):
            return (one.count, one.slot) == (other.count, other.slot) and self._same_blocks(
                one.body, other.body
            )
        if isinstance(one, Loop) or isinstance(other, Loop) or len(one) != len(other):
            return False
        return all(map(self._same_instrs, one, other))

    def _same_instrs(self, one: ins.Instr, other: ins.Instr) -> bool:
        if one.site != other.site or type(one) is not type(other):
            return False
        if id(one) in self._followed or id(other) in self._followed:
            return isinstance(one, ins.SemaphoreSet | ins.SemaphoreWait | ins.Store) and one == other
        return isinstance(one, ins.MakeAddress) or one == other or _tileless(one) == _tileless(other)


def _tileless(instr: ins.Instr) -> ins.Instr:
    if isinstance(instr, ins.Transfer) and isinstance(instr.remote, ins.TensorPage):
        return replace(instr, remote=replace(instr.remote, page=constant(0)))
    return instr


def moved_to(period: Period, core: Core, streams: Sequence[Stream]) -> Period:
    """The steady state of a core that is alike, in terms of the loops of `core`."""
    moved = {}
    for (_, number), (loop, step) in period.items():
        own = (each for _, loops in listed(streams[number].body) for each in loops)
        moved[(core.x, core.y), number] = next(each for each in own if each.slot == loop.slot), step
    return moved
