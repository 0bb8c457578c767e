"""Recognises that a group of cores has come back to the same state, and skips the repeats.

The walk is deterministic, so if only loop counters differ between two moments, the stretch between them
repeats exactly until one of those loops ends. That needs the counters to choose nothing but DRAM tiles.
"""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Any

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.checks.findings import Key
from tensix_sim.checks.state import Group, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.stream import Block, Loop, Period, Stream, executed, listed

MAX_WALKED = 100_000_000
_FEWEST_ITERATIONS = 5
_FRUITLESS_RUNS = 3
_FEWEST_INSTRUCTIONS = 100
_REPEATS_REMEMBERED = 16


@dataclass
class _Moment:
    iteration: int
    state: list[Any]
    variables: list[list[int]]
    totals: list[int]
    findings: Counter[Key]
    patience: int  # iterations to wait for it to come back
    found: Counter[Key] | None = None  # set if it ended a repeat: what that repeat reported


class SteadyState:
    """Watches one thread of the group, and takes stock whenever it begins an iteration of a long loop."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._cores = list(group.cores.values())
        self._rings = [ring for core in self._cores for ring in core.rings]
        self._deciding: dict[Stream, set[int]] = {}
        self._watched: dict[int, bool] = {}
        self._moments: dict[int, _Moment] = {}
        self._fruitless: Counter[int] = Counter()
        self._clean_repeats: deque[tuple[int, int, list[Any]]] = deque(maxlen=_REPEATS_REMEMBERED)
        self.periods: dict[int, Period] = {}
        self._pivot: Thread | None = None
        self._require_walkable()
        self.watch_busiest()

    def _require_walkable(self) -> None:
        for thread in self._group.threads:
            stream = thread.cursor.stream
            if stream.executed > MAX_WALKED and self._walked(thread, stream.body) > MAX_WALKED:
                loops = (loop for _, around in listed(stream.body) for loop in around)
                longest = max(loops, key=lambda loop: (not self._repeats(thread, loop), loop.count))
                raise bad_input(
                    "run-limit",
                    f"{thread.name} would have over {MAX_WALKED:,} instructions checked one by one, because "
                    "this loop's counter chooses more than a tensor's tile",
                    "simulate a smaller size, or keep the counter out of page counts, slots and addresses",
                    longest.site[0],
                )

    def _walked(self, thread: Thread, block: Block) -> int:
        """The fewest instructions that have to be walked, if every loop that repeats is skipped."""
        return sum(
            self._walked(thread, item.body) * (1 if self._repeats(thread, item) else item.count)
            if isinstance(item, Loop)
            else len(item)
            for item in block
        )

    def watch_busiest(self) -> None:
        """Choose the thread to watch, at first and whenever that one has ended."""
        if self._pivot is None or self._pivot.ended:
            running = [thread for thread in self._group.threads if not thread.ended]
            self._pivot = max(running, key=lambda thread: thread.cursor.stream.executed, default=None)
            if self._pivot:
                self._pivot.cursor.on_iteration = self._on_iteration

    def _repeats(self, thread: Thread, loop: Loop) -> bool:
        """Whether every iteration of `loop` is the same to the protocol."""
        stream = thread.cursor.stream
        if stream not in self._deciding:
            slots = self._deciding[stream] = set()
            for instr in stream.instructions:
                slots.update(*(operand.slots() for operand in ins.control_operands(instr)))
                remote = instr.remote if isinstance(instr, ins.Transfer) else None
                if isinstance(remote, ins.TensorPage) and id(instr) in self._group.sharing.followed:
                    slots |= remote.page.slots()
                elif isinstance(instr, ins.Store) and id(instr) in self._group.sharing.followed:
                    slots |= instr.value.slots()
        return loop.slot not in self._deciding[stream]

    def _on_iteration(self, loop: Loop) -> None:
        pivot = self._pivot
        assert pivot
        if id(loop) not in self._watched:
            long = (
                loop.count >= _FEWEST_ITERATIONS and loop.count * executed(loop.body) >= _FEWEST_INSTRUCTIONS
            )
            self._watched[id(loop)] = long and self._repeats(pivot, loop)
        iteration = pivot.variables[loop.slot]
        if not self._watched[id(loop)] or iteration == 0:
            if self._moments.pop(id(loop), None) and id(loop) not in self.periods:
                # Taking stock costs, and a loop that ran without ever repeating will hardly start to.
                self._fruitless[id(loop)] += 1
                self._watched[id(loop)] = self._fruitless[id(loop)] < _FRUITLESS_RUNS
            return
        before, now = self._moments.get(id(loop)), self._moment(iteration)
        period = self._period(before, now) if before else None
        if before and period:
            self.periods[id(loop)] = period
            now.found, now.patience = now.findings - before.findings, iteration - before.iteration
            if self._settled(loop, before, now):
                self._skip(period, before, now)
                now = self._moment(pivot.variables[loop.slot])
        elif before:
            if iteration - before.iteration < before.patience:
                return
            now.patience = 2 * before.patience
        self._moments[id(loop)] = now

    def _settled(self, loop: Loop, before: _Moment, now: _Moment) -> bool:
        """Whether the repeat that ends `now` stands for all the rest.

        It takes a second one for every page to have been through a whole lap, unless an earlier run of the
        loop has shown that this same repeat stays free of findings.
        """
        repeat = id(loop), now.patience, now.state
        if not now.found and repeat in self._clean_repeats:
            return True
        if before.found == now.found and not now.found:
            self._clean_repeats.append(repeat)
        return before.found == now.found

    def _moment(self, iteration: int) -> _Moment:
        group = self._group
        state: list[Any] = [ring.pushed - ring.popped for ring in self._rings]
        for core in self._cores:
            values = [word.history[-1].value for word in core.words.values()]
            state.append((core.src.pushed - core.src.popped, core.dst.pushed - core.dst.popped, values))
        state += group.held
        state += [self._thread_state(thread) for thread in group.threads]
        variables = [thread.variables.copy() for thread in group.threads]
        totals = [ring.pushed for ring in self._rings]
        return _Moment(iteration, state, variables, totals, group.findings.counts.copy(), patience=2)

    def _thread_state(self, thread: Thread) -> tuple[Any, ...]:
        at = thread.blocked_at.index if thread.blocked_at and thread is not self._pivot else -1
        pointers = thread.write_page + thread.read_page + thread.reserved + thread.waited + thread.packed
        set_up = [
            *thread.inits.values(),
            *thread.pack_modes.values(),
            *(by for _, by in thread.formats.values()),
        ]
        flying = [(list(port.reads), list(port.batches), not port.linked) for port in thread.ports]
        return (
            at,
            thread.ended,
            pointers,
            [each.index for each in set_up],
            flying,
            not thread.holding,
            thread.has_packed,
            sorted(thread.slots),
        )

    def _period(self, before: _Moment, now: _Moment) -> Period | None:
        if before.state != now.state:
            return None
        period: Period = {}
        for thread, old, new in zip(self._group.threads, before.variables, now.variables, strict=True):
            if old != new:
                moved = [slot for slot, value in enumerate(old) if value != new[slot]]
                loop = next((loop for loop in thread.cursor.loops if [loop.slot] == moved), None)
                if not loop or new[loop.slot] < old[loop.slot] or not self._repeats(thread, loop):
                    return None
                period[thread.core.place, thread.number] = loop, new[loop.slot] - old[loop.slot]
        return period

    def _skip(self, period: Period, before: _Moment, now: _Moment) -> None:
        moving = [
            (self._group.cores[place].threads[number], *step) for (place, number), step in period.items()
        ]
        repeats = min((loop.count - 1 - thread.variables[loop.slot]) // step for thread, loop, step in moving)
        for thread, loop, step in moving:
            thread.variables[loop.slot] += repeats * step
        for ring, old, new in zip(self._rings, before.totals, now.totals, strict=True):
            ring.skip(repeats * (new - old))
        self._group.findings.counts.update({key: repeats * count for key, count in (now.found or {}).items()})
