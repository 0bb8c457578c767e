"""Skips ahead through the steady state of long loops, in runs that keep neither values nor events.

The checker has proved which loops can lose iterations together (a `Period`). This measures how long those
iterations take. Once several windows in a row agree, it raises the loop counters and books the time that the
skipped iterations would have taken. Under contention the pace wobbles, so the windows grow until they agree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import sqrt
from statistics import fmean, stdev
from typing import NamedTuple

from tensix_sim.engine.simulation import Simulation
from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.stream import Loop, Period, executed
from tensix_sim.numerics import ceil_div

FEWEST_INSTRUCTIONS = 1_000_000
"""A launch that executes fewer is always simulated in full."""

_FIRST_WINDOW_INSTRUCTIONS = 48
_WINDOWS = 4
_LONG_ITERATION = 2000  # instructions; it is an average already, so two windows will do
_ERROR = 0.0025  # the standard error of the whole grid's pace that is good enough
_EXACT = 0.0002  # up to this error, a loop is skipped to its end at once
_FURTHEST = 4  # past it, independent cores skip this many times what was measured
_ERROR_OF_ONE = 0.01  # and of each independent core's


class _Mark(NamedTuple):
    iteration: int
    time: int
    outer: list[tuple[int, ...] | None]  # for each moving thread, its counters outside the loop


class _Lane:
    """One period, timed at the iterations of one of its threads."""

    def __init__(self, period: Period, threads: dict[tuple[tuple[int, int], int], Thread]) -> None:
        self.moving = [(threads[key], loop, step) for key, (loop, step) in period.items()]
        self.pivot, self.loop, self.step = min(self.moving, key=lambda each: each[0].number != ins.MATH)
        self.latest = (0, 0)

    def mark(self) -> _Mark:
        return _Mark(*self.latest, [_outer_counters(thread, loop) for thread, loop, _ in self.moving])

    def periods_left(self) -> int:
        return min(
            (loop.count - 1 - thread.cursor.variables[loop.slot]) // step
            for thread, loop, step in self.moving
        )


def _outer_counters(thread: Thread, loop: Loop) -> tuple[int, ...] | None:
    for depth, entered in enumerate(thread.cursor.loops):
        if entered is loop:
            return thread.cursor.counters()[:depth]
    return None


@dataclass
class _Checkpoint:
    marks: list[_Mark]
    accounts: list[list[int]]  # each thread's busy and stalled cycles, by instruction
    traffic: list[list[float]]


class _Skipper:
    """Lanes that must skip by the same time: one, or one for each of several independent cores."""

    def __init__(self, simulation: Simulation, lanes: list[_Lane]) -> None:
        self._simulation, self._lanes = simulation, lanes
        iteration = executed(lanes[0].loop.body)
        self._first_window = len(lanes) * ceil_div(_FIRST_WINDOW_INSTRUCTIONS, iteration)
        self._windows = 2 if iteration >= _LONG_ITERATION else _WINDOWS
        self._window, self._countdown = self._first_window, 0
        self._checkpoints: list[_Checkpoint] = []

    def on_iteration(self, lane: _Lane) -> None:
        iteration = lane.pivot.cursor.variables[lane.loop.slot]
        lane.latest = iteration, lane.pivot.now + self._simulation.skipped
        if iteration == 0:
            self._checkpoints, self._window, self._countdown = [], self._first_window, self._first_window
            return
        self._countdown -= 1
        if self._countdown > 0:
            return
        self._checkpoints.append(self._checkpoint())
        if len(self._checkpoints) > self._windows:
            if self._try_skip():
                self._checkpoints.clear()
            elif self._windows == _WINDOWS:  # wider windows, without the first, which may hold the warm-up
                self._checkpoints, self._window = self._checkpoints[2::2], 2 * self._window
            else:
                del self._checkpoints[0]
        self._countdown = self._window

    def _traffic(self) -> tuple[list[float], ...]:
        return self._simulation.network.route_busy, self._simulation.network.bank_bytes

    def _checkpoint(self) -> _Checkpoint:
        simulation = self._simulation
        return _Checkpoint(
            [lane.mark() for lane in self._lanes],
            [thread.busy + thread.stalled for thread in simulation.threads],
            [totals.copy() for totals in self._traffic()],
        )

    def _try_skip(self) -> bool:
        (paces, error), first, last = self._paces(), self._checkpoints[0], self._checkpoints[-1]
        moving = {thread for lane in paces for thread, _, _ in lane.moving}
        threads = list(zip(self._simulation.threads, first.accounts, last.accounts, strict=True))
        if not paces or any(before != after for thread, before, after in threads if thread not in moving):
            return False
        cycles = round(min(lane.periods_left() / pace for lane, pace in paces.items()))
        window = max(b.time - a.time for a, b in zip(first.marks, last.marks, strict=True))
        if error > _EXACT and len(self._lanes) > 1:  # independent cores drift in and out of step
            cycles = min(cycles, _FURTHEST * window)
        if cycles < window // 2:
            return False
        for lane, pace in paces.items():
            periods = min(round(cycles * pace), lane.periods_left())
            for thread, loop, step in lane.moving:
                thread.cursor.variables[loop.slot] += periods * step
        for thread, before, after in threads:
            _book(thread, [b - a for a, b in zip(before, after, strict=True)], cycles)
        for totals, old in zip(self._traffic(), first.traffic, strict=True):
            for index, total in enumerate(totals):
                totals[index] += (total - (old[index] if index < len(old) else 0)) * cycles / window
        self._simulation.skipped += cycles
        return True

    def _paces(self) -> tuple[dict[_Lane, float], float]:
        """Periods per cycle of each lane that is running, and their error. None unless they are steady."""
        paces, by_window = {}, []
        for lane, *marks in zip(self._lanes, *(each.marks for each in self._checkpoints), strict=True):
            first, last = marks[0], marks[-1]
            if first.iteration == last.iteration:
                continue
            if (
                first.outer != last.outer
                or None in last.outer
                or any(a.time >= b.time for a, b in pairwise(marks))
            ):
                return {}, 0.0
            by_window.append([_pace(a, b) for a, b in pairwise(marks)])
            paces[lane] = _pace(first, last) / lane.step
        if not paces or max(map(_standard_error, by_window)) > _ERROR_OF_ONE:
            return {}, 0.0
        error = _standard_error(list(map(sum, zip(*by_window, strict=True))))
        return paces if error <= _ERROR else {}, error


def _standard_error(samples: list[float]) -> float:
    """Of their mean, as a share of it."""
    return stdev(samples) / sqrt(len(samples)) / fmean(samples)


def _pace(start: _Mark, end: _Mark) -> float:
    return (end.iteration - start.iteration) / (end.time - start.time)


def _book(thread: Thread, spent: list[int], cycles: int) -> None:
    """Give `thread` exactly `cycles` more, spent as they were in the window."""
    count, total = len(thread.busy), sum(spent)
    if not total:
        if thread.blocked_at:
            thread.stalled[thread.blocked_at.index] += cycles
        return
    shares = [part * cycles // total for part in spent]
    shares[spent.index(max(spent))] += cycles - sum(shares)
    for index in range(count):
        thread.busy[index] += shares[index]
        thread.stalled[index] += shares[count + index]


def enable_skipping(simulation: Simulation, groups: list[list[Period]]) -> None:
    if simulation.launch.executed < FEWEST_INSTRUCTIONS:
        return
    threads = {(thread.core.place, thread.number): thread for thread in simulation.threads}
    lanes = [[_Lane(period, threads) for period in periods] for periods in groups]
    if len(groups) == 1:
        together = [[lane] for lane in lanes[0]]
    else:  # independent cores are never at the same point of an inner loop
        longest = [
            max(own, key=lambda lane: lane.loop.count * executed(lane.loop.body)) for own in lanes if own
        ]
        together = [longest] if longest else []
    hooks: dict[Thread, dict[int, Callable[[], None]]] = {}
    for group in together:
        skipper = _Skipper(simulation, group)
        for lane in group:
            hooks.setdefault(lane.pivot, {})[id(lane.loop)] = partial(skipper.on_iteration, lane)
    for thread, by_loop in hooks.items():
        thread.cursor.on_iteration = partial(_dispatch, by_loop)


def _dispatch(by_loop: dict[int, Callable[[], None]], loop: Loop) -> None:
    if hook := by_loop.get(id(loop)):
        hook()
