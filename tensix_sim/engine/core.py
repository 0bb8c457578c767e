"""What the five threads of one core share, and what each of them keeps to itself."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tensix_sim.engine.clock import FROM_THE_START, Clock, Stamp, Wakeup
from tensix_sim.engine.costs import Costs
from tensix_sim.engine.rings import Ring
from tensix_sim.metal import instructions as ins
from tensix_sim.metal.launch import SRC_BANKS, Launch
from tensix_sim.metal.program import Core
from tensix_sim.metal.stream import Cursor, Stream

if TYPE_CHECKING:
    from tensix_sim.engine.datapath import DataPath
    from tensix_sim.engine.events import EventLog


@dataclass
class SemaphoreCell:
    value: int
    changed: Stamp = FROM_THE_START
    blocked: list[Wakeup] = field(default_factory=list)

    def store(self, value: int, stamp: Stamp) -> None:
        self.value, self.changed = value % 2**32, max(stamp, self.changed)
        while self.blocked:
            self.blocked.pop().fire()


class CoreState:
    def __init__(self, launch: Launch, place: Core, data: DataPath | None) -> None:
        self.place = place
        self.buffers = [Ring(cb.pages) for cb in launch.program.buffers]
        self.src = Ring(SRC_BANKS)  # a bank of SrcA and the same bank of SrcB change hands together
        self.dst = Ring(launch.dst_sections)
        self.semaphores = {sem.address: SemaphoreCell(sem.initial) for sem in launch.program.semaphores}
        self.data = data  # None in a run without values


class Thread:
    """One RISC-V core: its place in its stream, its local time, and where that time has gone."""

    def __init__(self, clock: Clock, core: CoreState, number: int, stream: Stream, costs: Costs, start: int):
        self.clock, self.core, self.number, self.costs = clock, core, number, costs
        self.rank = core.place.index * len(ins.THREADS) + number
        self.cursor = Cursor(stream)
        self.wakeup = Wakeup(clock)
        self.start = self.now = start
        self.prices, self.cycles = costs.of_stream(stream, number)
        self.push_delay = costs.pack_drain if number == ins.PACK else 0  # its last tile is still on its way
        self.busy = [0] * len(self.prices)
        self.stalled = [0] * len(self.prices)
        # Each RISC-V core keeps its own pointers, as pages from the start of each buffer.
        self.write_page = [0] * len(core.buffers)
        self.read_page = [0] * len(core.buffers)
        self.packed = [0] * len(core.buffers)  # pages packed since the last push
        self.blocked_at: ins.Instr | None = None  # where it last blocked; None once it has ended
        self.log: EventLog | None = None
        self.event = -1  # its latest trace event
        self.data = core.data  # or a stand-in for it; see `Simulation`

    def work(self, instr: ins.Instr, extra: int = 0) -> None:
        cycles = self.cycles[instr.index] + extra
        self.now += cycles
        self.busy[instr.index] += cycles
        if self.log:
            self.event = self.log.work(self, instr, cycles)

    def work_after(self, ready: Stamp, instr: ins.Instr) -> None:
        """Stall until `ready`, if that is still to come, and then work."""
        if self.log:
            self.stall_until(ready, instr)
            self.work(instr)
            return
        index, start = instr.index, ready[0]
        if start > self.now:
            self.stalled[index] += start - self.now
        else:
            start = self.now
        self.now = start + self.cycles[index]
        self.busy[index] += self.cycles[index]

    def stall_until(self, stamp: Stamp, instr: ins.Instr) -> None:
        cycles = stamp[0] - self.now
        if cycles > 0:
            self.now = stamp[0]
            self.stalled[instr.index] += cycles
            if self.log:
                self.event = self.log.stall(self, instr, cycles, stamp[1])

    def block(self, instr: ins.Instr) -> Wakeup:
        """The event to yield, armed again."""
        self.blocked_at = instr
        self.wakeup.callbacks = []
        return self.wakeup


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
