"""The machine's core and threads, with time added."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import simpy

from tensix_sim.engine.clock import FROM_THE_START, TURN, Clock, Stamp
from tensix_sim.engine.tensix.steps import TimedListing, TimedStep
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.core import CoreState, ThreadState
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.memory import Space
from tensix_sim.machine.rings import End
from tensix_sim.machine.stream import Stream

if TYPE_CHECKING:
    from tensix_sim.engine.record.events import EventLog
    from tensix_sim.machine.values.units import DataPath


class TimedCore(CoreState[Stamp]):
    def __init__(self, clock: Clock, launch: Launch, core: Core, l1: Space, data: DataPath | None) -> None:
        super().__init__(launch, (core.x, core.y), FROM_THE_START)
        self.clock, self.index, self.l1, self.data = clock, core.index, l1, data
        self.fpu_started = 0  # on its latest instruction
        self.polling: list[Thread] = []

    def changed(self, now: float, event: int) -> None:
        """Something was written to L1, so the threads that poll it look again."""
        while self.polling:
            thread = self.polling.pop()
            assert thread.blocked_at
            thread.stall_until((math.ceil(now), event), thread.blocked_at)
            thread.wake(thread.now - self.clock.env.now)


class Thread(ThreadState):
    """One RISC-V core: its place in its stream, its own time, and where that time has gone.

    A method that gives True has set `alarm`: the process yields that, and then asks again.
    """

    def __init__(
        self, core: TimedCore, number: int, stream: Stream, listing: TimedListing, start: int
    ) -> None:
        self.cursor = stream.cursor()
        super().__init__(core, number, self.cursor.variables, core.data)
        self.listing, self.steps = listing, listing.steps
        self.tensix, self.clock = core, core.clock
        self.program: Iterator[TimedStep] = iter(())
        self.rank = core.index * len(ins.THREADS) + number
        self.alarm = core.clock.event()
        self.start = self.now = start
        self.busy = [0] * len(self.steps)
        self.stalled = [0] * len(self.steps)
        self.blocked_at: TimedStep | None = None  # where it last blocked; None once it has ended
        self.log: EventLog | None = None
        self.event = -1  # its latest trace event

    def work(self, step: TimedStep) -> None:
        self.now += step.cycles
        self.busy[step.index] += step.cycles
        if self.log:
            self.event = self.log.work(self, step, step.cycles)
            self.log.keep(self.event, step.apply(self) if step.apply else None)
        elif step.apply is not None:
            step.apply(self)

    def stall_until(self, stamp: Stamp, step: TimedStep) -> None:
        cycles = stamp[0] - self.now
        if cycles > 0:
            self.now = stamp[0]
            self.stalled[step.index] += cycles
            if self.log:
                self.event = self.log.stall(self, step, cycles, stamp[1])

    def pages(self, step: TimedStep) -> int:
        return step.pages or max(step.instr.pages.at(self.variables), 0)

    def stamp(self, delay: int = 0) -> Stamp:
        return self.now + delay, self.event

    def lacks(self, end: End[Stamp], step: TimedStep) -> bool:
        """Block until the other side has handed over the step's pages, and stall until the time it did so."""
        pages = step.pages or self.pages(step)
        if not end.has(pages):
            end.when_it_has(pages, self.wake)
            return self.block(step)
        stamp = end.token(pages)
        if step.kind is ins.Unpack and pages > 1:
            # A block starts on one bank, once the FPU is at work on the other and sure to free it.
            stamp = max(end.token(1), (self.tensix.fpu_started, stamp[1]))
        if stamp[0] > self.now and pages:
            self.stall_until(stamp, step)
        return step.in_turn and self._is_out_of_step(step)

    def has_now(self, wait: ins.BufferOp) -> bool:
        """Whether a reserve or a wait would pass without a stall."""
        ring, pages = self.core.rings[wait.cb.number], wait.pages.at(self.variables)
        end = ring.back if type(wait) is ins.Reserve else ring.front
        return not pages or (end.has(pages) and end.token(pages)[0] <= self.now)

    def polls(self, step: TimedStep) -> bool:
        """Block until the next change to L1, unless the semaphore has the value that is wanted."""
        instr = step.instr
        if instr.passes(self.tensix.l1.word(instr.address.at(self.variables)), self.variables):
            return False
        self.tensix.polling.append(self)
        return self.block(step)

    def block(self, step: TimedStep) -> bool:
        self.blocked_at, self.alarm.callbacks = step, []
        return True

    def wake(self, delay: float = 0) -> None:
        self.clock.schedule(self.alarm, TURN + self.rank, delay)

    def turn(self) -> simpy.Event:
        """The event of SimPy's clock reaching this thread's time."""
        self.alarm.callbacks = []
        self.wake(self.now - self.clock.env.now)
        return self.alarm

    def _is_out_of_step(self, step: TimedStep) -> bool:
        now = self.clock.env.now
        self.stall_until((math.ceil(now), -1), step)  # if another consumer has taken its stamp
        return self.now > now and bool(self.turn())
