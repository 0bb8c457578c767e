"""What the five threads of one core share, and what each of them keeps to itself."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tensix_sim.engine.clock import FROM_THE_START, Clock, Stamp, Wakeup
from tensix_sim.engine.tensix.rings import End, Ring
from tensix_sim.engine.tensix.steps import Step
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.rings import SRC_BANKS
from tensix_sim.machine.stream import Cursor, Stream

if TYPE_CHECKING:
    from tensix_sim.engine.record.events import EventLog
    from tensix_sim.machine.values.units import DataPath


@dataclass
class SemaphoreCell:
    value: int
    woken: deque[Wakeup]
    changed: Stamp = FROM_THE_START
    blocked: list[Wakeup] = field(default_factory=list)

    def store(self, value: int, stamp: Stamp) -> None:
        self.value, self.changed = value % 2**32, max(stamp, self.changed)
        while self.blocked:
            self.woken.append(self.blocked.pop())


class CoreState:
    def __init__(self, clock: Clock, launch: Launch, place: Core, data: DataPath | None) -> None:
        self.clock, self.place = clock, place
        program, woken = launch, clock.woken
        self.buffers = [Ring(cb.pages, woken) for cb in program.buffers]
        self.src = Ring(SRC_BANKS, woken)  # a bank of SrcA and the same bank of SrcB change hands together
        self.dst = Ring(launch.dst_sections, woken)
        self.semaphores = {sem.address: SemaphoreCell(sem.initial, woken) for sem in program.semaphores}
        self.data = data  # None in a run without values


class Thread:
    """One RISC-V core: its place in its stream, its local time, and where that time has gone.

    A method that waits gives False if it cannot go on yet. The process then yields `wakeup` and tries again.
    """

    def __init__(self, core: CoreState, number: int, stream: Stream, steps: list[Step], start: int) -> None:
        self.core, self.number, self.steps = core, number, steps
        self.rank = core.place.index * len(ins.THREADS) + number
        self.cursor = Cursor(stream)
        self.wakeup = Wakeup(core.clock)
        self.start = self.now = start
        self.busy = [0] * len(steps)
        self.stalled = [0] * len(steps)
        # Each RISC-V core keeps its own pointers, as pages from the start of each buffer.
        self.write_page = [0] * len(core.buffers)
        self.read_page = [0] * len(core.buffers)
        self.packed = [0] * len(core.buffers)  # pages packed since the last push
        self.blocked_at: Step | None = None  # where it last blocked; None once it has ended
        self.log: EventLog | None = None
        self.event = -1  # its latest trace event
        self.data = core.data  # or a stand-in for it; see `Simulation`

    def __iter__(self) -> Iterator[Step]:
        return self.cursor.through(self.steps)

    def work(self, step: Step) -> None:
        self.now += step.cycles
        self.busy[step.index] += step.cycles
        if self.log:
            self.event = self.log.work(self, step)

    def stall_until(self, stamp: Stamp, step: Step) -> None:
        cycles = stamp[0] - self.now
        if cycles > 0:
            self.now = stamp[0]
            self.stalled[step.index] += cycles
            if self.log:
                self.event = self.log.stall(self, step, cycles, stamp[1])

    def wait_for(self, end: End, step: Step, starts_on_one: bool = False) -> bool:
        """Stall until the step's pages were handed over, or the first of them, and then do its work."""
        pages = step.pages or step.instr.pages.at(self.cursor.variables)
        wanted = end.used + pages
        if wanted > end.received:
            self.blocked_at = step
            end.block(wanted, self.wakeup)
            return False
        stamp = end.stamps[(end.used if starts_on_one else wanted - 1) % end.pages]
        if stamp[0] > self.now and pages:
            self.stall_until(stamp, step)
        self.now += step.cycles  # `work`, spelt out: half of all instructions pass here
        self.busy[step.index] += step.cycles
        if self.log:
            self.event = self.log.work(self, step)
        return True

    def hand_over(self, end: End, pointers: list[int], step: Step) -> None:
        """Push or pop the step's pages of a circular buffer, and move this thread's pointer past them."""
        pages = step.pages or step.instr.pages.at(self.cursor.variables)
        self.work(step)
        end.hand_over(pages, (self.now + step.handover, self.event))
        pointers[step.cb] = (pointers[step.cb] + pages) % end.pages

    def wait_for_semaphore(self, step: Step) -> bool:
        instr = step.instr
        cell, wanted = self.core.semaphores[instr.address.offset], instr.value.at(self.cursor.variables)
        if cell.value != wanted if instr.exact else cell.value < wanted:
            self.blocked_at = step
            cell.blocked.append(self.wakeup)
            return False
        self.stall_until(cell.changed, step)
        self.work(step)
        return True


def stall_reason(instr: ins.Instr) -> str:
    """Each instruction can wait for only one thing."""
    match instr:
        case ins.Reserve():
            return f"cb_full:{instr.cb.name}"
        case ins.Wait():
            return f"cb_empty:{instr.cb.name}"
        case ins.Read() | ins.Barrier(until="reads"):
            return "noc_read"
    waits = {
        ins.Unpack: "src_full",
        ins.Fpu: "src_empty",
        ins.Acquire: "dst_full",
        ins.DstWait: "dst_empty",
        ins.SemaphoreWait: "semaphore",
    }
    return waits.get(type(instr), "noc_write")
