"""Feeds the vector unit a cycle at a time: the replay buffer, stalls, and what load macros schedule."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from tensix_sim.cxx.sfpi.decode import NAMES, Fields, decoded, fields
from tensix_sim.cxx.sfpi.ops import FIRST_TEMPORARY, SPARE, Op, Unsupported
from tensix_sim.cxx.sfpi.unit import Misuse, Unit

_REPLAY, _REPLAY_ENTRIES = 0x04, 32
_TWO_CYCLES = ("swap", "rotate")  # the next instruction waits, unless it is an SFPNOP
_REGISTER_AT_BIT_20 = ("SFPLOAD", "SFPLOADI", "SFPSTORE", "SFPLUT")
_FIRST_TEMPLATE = 12  # an instruction that writes a register from here on is kept for load macros instead
_STORE_PART = 3
_PART_OF = {
    **dict.fromkeys(
        ("SFPMAD", "SFPADD", "SFPMUL", "SFPADDI", "SFPMULI", "SFPLUT", "SFPLUTFP32", "SFPMUL24"), 1
    ),
    **dict.fromkeys(("SFPSHFT2", "SFP_STOCH_RND"), 2),
    "SFPSTORE": _STORE_PART,
}
"""The part of the unit that executes an instruction, if it is not the first."""


@dataclass
class _Scheduled:
    delay: int
    part: int
    counts_instructions: bool  # and not cycles
    work: Callable[[], None]
    is_slow: bool = False


class Issuer:
    """A multiply-add's result is there two cycles on, and any other's in the next cycle."""

    def __init__(self, unit: Unit, recorded: dict[int, tuple[Op, ...]]) -> None:
        self._unit, self.recorded = unit, recorded
        self.cycles = 0
        self._late: set[int] = set()  # the nodes that the last instruction has not finished
        self._blocked = False
        self._scheduled: list[_Scheduled] = []
        self._landing: list[Callable[[], None]] = []  # changes that come at the end of the next cycle

    def run(self, ops: Iterable[Op]) -> None:
        stream = iter(ops)
        for op in stream:
            if op.name == "word" and op.detail >> 24 == _REPLAY:
                self._replay(op.detail, stream)
            else:
                self._issue(op)
        self._drain()

    def _replay(self, word: int, stream: Iterator[Op]) -> None:
        self.cycles += word & 1
        instructions = _instructions(stream, padded=not self._unit.dialect.extended)
        for entry in range(word >> 14 & 31, (word >> 14 & 31) + (word >> 4 & 63 or 64)):
            if word & 1:
                self.recorded[entry % _REPLAY_ENTRIES] = next(instructions)
            if entry % _REPLAY_ENTRIES not in self.recorded:
                raise Misuse("this replays instructions that were never recorded: its init has not run")
            if word & 3 == 1:
                self.cycles += 1
            else:
                for op in self.recorded[entry % _REPLAY_ENTRIES]:
                    self._issue(op)

    def _issue(self, op: Op) -> None:
        if op.name == "word":
            self._issue_word(op.detail)
            return
        unit, late = self._unit, self._late
        if self._scheduled or self._landing:
            self._drain()
        waits = bool(late) and any(unit.read(source) in late for source in op.sources)
        if op.cycles:
            self.cycles += op.cycles + (waits or self._blocked)
            self._blocked = waits = False
            late.clear()
        unit.execute(op)
        if waits or op.name == "mad":
            late.add(unit.read(op.result))

    def _issue_word(self, word: int) -> None:
        unit = self._unit
        operands = fields(word, unit.dialect)
        name, ops = NAMES[word >> 24], decoded(operands)
        is_vector = name.startswith("SFP")
        target = word >> 20 & 15 if name in _REGISTER_AT_BIT_20 else operands.d
        if is_vector and target >= _FIRST_TEMPLATE and name not in ("SFPCONFIG", "SFPLOADMACRO"):
            unit.settings[f"macro {target - _FIRST_TEMPLATE}"], ops = word, ()
        sources = (s for op in ops for s in op.sources if isinstance(s, int) and s < FIRST_TEMPORARY)
        waits = bool(self._late) and any(unit.read(source) in self._late for source in sources)
        if waits or (self._blocked and is_vector and ops):
            self._cycle(lambda: None, is_vector=False)
        is_slow = any(op.name == "mad" for op in ops)
        work = partial(self._macro, word) if name == "SFPLOADMACRO" else partial(self._execute, ops)
        self._cycle(work, is_vector, is_slow)
        self._late = {unit.read(ops[-1].result)} if is_slow else set()
        self._blocked = any(op.name in _TWO_CYCLES for op in ops)

    def _execute(self, ops: tuple[Op, ...]) -> None:
        for op in ops:
            self._unit.execute(op)

    def _cycle(self, work: Callable[[], None], is_vector: bool, is_slow: bool = False) -> None:
        """Everything in a cycle reads the registers as they were when it began."""
        self.cycles += 1
        unit, scheduled = self._unit, self._scheduled
        if not (scheduled or self._landing):
            work()
            return
        due = [each for each in scheduled if each.delay <= 0]
        self._scheduled = [each for each in scheduled if each.delay > 0]
        if is_vector or not any(each.counts_instructions for each in scheduled):
            for each in self._scheduled:
                each.delay -= 1
        now, self._landing = self._landing, []
        for task, slow in (*((each.work, each.is_slow) for each in due), (work, is_slow)):
            unit.postponed = self._landing if slow else now
            task()
        unit.postponed = None
        for change in now:
            change()

    def _drain(self) -> None:
        while self._scheduled or self._landing:
            self._cycle(lambda: None, is_vector=True)

    def _macro(self, word: int) -> None:
        """A load, and up to one later instruction for each part of the unit."""
        unit, settings = self._unit, self._unit.settings
        number, register = word >> 22 & 3, word >> 20 & 3 | (word & 1) << 2
        place = unit.addressing.access(word)
        unit.load(register, word, *place)
        options = settings["macro 8"]
        for part in range(4):
            plan = settings[f"macro {4 + number}"] >> 8 * part & 0xFF
            choice, delay = plan & 7, plan >> 3 & 7
            if not choice:  # it displaces nothing: Blackhole's 32-bit reciprocal relies on that
                continue
            self._scheduled = [each for each in self._scheduled if (each.part, each.delay) != (part, delay)]
            template = settings[f"macro {choice - 4}"] if choice >= 4 else 0
            if part == _STORE_PART:
                source = SPARE if plan & 0x40 else template >> 20 & 15 if plan & 0x80 else register
                layout = word if options >> 4 + number & 1 else options << 16
                work, is_slow = partial(unit.store, source, layout, *place), False
            elif template and _PART_OF.get(NAMES.get(template >> 24, ""), 0) == part:
                ops = decoded(_filled_in(fields(template, unit.dialect), plan, register))
                work, is_slow = partial(self._execute, ops), any(op.name in ("mad", "swap") for op in ops)
            else:
                continue
            self._scheduled.append(_Scheduled(delay, part, bool(options >> 8 + part & 1), work, is_slow))


def _filled_in(template: Fields, plan: int, loaded: int) -> Fields:
    operand = template._replace(b=loaded) if plan & 0x80 else template._replace(c=loaded)
    return operand._replace(d=SPARE if plan & 0x40 else loaded)


def _instructions(stream: Iterator[Op], padded: bool) -> Iterator[tuple[Op, ...]]:
    """Where the unit does not stall by itself, the compiler has `padded` a wait with an SFPNOP."""
    ops: tuple[Op, ...] = ()
    late = None
    for op in stream:
        ops += (op,)
        if op.cycles:
            if padded and late in op.sources:
                yield (Op("idle"),)
            yield ops
            ops, late = (), op.result if op.name == "mad" else None
    raise Unsupported("recording more instructions for replay than the SFPU code has")
