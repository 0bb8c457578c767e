"""Adds up where the cycles of all launches went: by core, thread, stall reason and source line."""

from collections import Counter, defaultdict
from statistics import fmean

import msgspec

from tensix_sim.chip import Chip, FloorPlan, Link
from tensix_sim.engine.simulation import Simulation
from tensix_sim.engine.tensix.threads import Thread, stall_reason
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.trace import model
from tensix_sim.trace.model import THREADS

Place = tuple[int, int]


class Accounts:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self.cycles = self._skipped = 0
        self._launches: list[model.LaunchSummary] = []
        self._threads: dict[Place, list[Thread]] = {}  # of all launches
        self._active: Counter[Place] = Counter()
        self._last: Place = (0, 0)
        self._links: defaultdict[Link, float] = defaultdict(float)
        self._bank_bytes = [0.0] * chip["dram.banks"]
        self._bank_byte_time = 0.0

    def next_start(self) -> int:
        return self.cycles + round(float(self._chip["launch.gap"])) if self._launches else 0

    def core_number(self, thread: Thread) -> int:
        self._threads.setdefault(_place(thread), [])
        return list(self._threads).index(_place(thread))

    def add(self, simulation: Simulation) -> None:
        start, ends = self.next_start(), dict[Place, int]()
        for thread in simulation.threads:
            self._threads.setdefault(_place(thread), []).append(thread)
            ends[_place(thread)] = max(ends.get(_place(thread), 0), thread.start + _lifetime(thread))
        self._active.update(ends)
        self._last = max(ends, key=ends.__getitem__, default=self._last)
        for link, busy in simulation.network.link_busy().items():
            self._links[link] += busy
        self._bank_bytes = [
            a + b for a, b in zip(self._bank_bytes, simulation.network.bank_bytes, strict=True)
        ]
        self._bank_byte_time = simulation.network.bank_byte_time
        self._launches.append(_launch_summary(simulation, start, self._spans(simulation, start)))
        self.cycles = start + simulation.cycles
        self._skipped += simulation.skipped

    def _spans(self, simulation: Simulation, start: int) -> list[model.ThreadSpan]:
        numbers = {place: number for number, place in enumerate(self._threads)}
        ranks = {core: rank for rank, core in enumerate(simulation.launch.cores)}
        finish = round(self._chip["launch.finish"])
        return [
            model.ThreadSpan(
                numbers[_place(thread)],
                THREADS[thread.number],
                start + round(ranks[thread.core.place] * self._chip["launch.skew"]),
                start + min(thread.start + _lifetime(thread) + finish, simulation.cycles),
                _buffer_waits(thread),
            )
            for thread in simulation.threads
        ]

    def cycles_by_parameter(self, thread_name: str) -> dict[str, float]:
        """What each chip parameter contributes to the busy time of a thread of the last core."""
        shares: defaultdict[str, float] = defaultdict(float)
        for thread in self._threads.get(self._last, []):
            if THREADS[thread.number] == thread_name:
                for step, busy in zip(thread.steps, thread.busy, strict=True):
                    for key, cycles in step.price.terms:
                        shares[key] += busy * cycles / max(step.cycles, 1)
        return shares

    def summary(self) -> model.Summary:
        chip, plan = self._chip, FloorPlan(self._chip)
        self._threads.setdefault(self._last, [])
        lines = _lines(self._threads[self._last])
        threads = {name: self._thread([line for line in lines if line.thread == name]) for name in THREADS}
        return model.Summary(
            cycles=self.cycles,
            ns=self.cycles * 1000 / chip["clock.mhz"],
            bottleneck=max(threads, key=lambda name: _occupied(threads[name])),
            threads=threads,
            lines=lines,
            last_core=list(self._threads).index(self._last),
            cores=[
                model.CoreSummary(*place, plan.core(*place), self._active[place], _busy(own))
                for place, own in self._threads.items()
            ],
            launches=self._launches,
            l1_bytes=max(launch.l1_bytes for launch in self._launches) if self._launches else 0,
            l1_free=chip.l1_free,
            noc_size=(plan.width, plan.height),
            links=[model.LinkSummary(*link, round(busy)) for link, busy in sorted(self._links.items())],
            banks=[
                model.BankSummary(plan.bank(bank, 0), round(size), round(size * self._bank_byte_time))
                for bank, size in enumerate(self._bank_bytes)
            ],
            skipped_cycles=self._skipped,
        )

    def _thread(self, lines: list[model.LineSummary]) -> model.ThreadSummary:
        stalls = sum((Counter(line.stalls) for line in lines), Counter[str]())
        busy, stalled = sum(line.busy for line in lines), stalls.total()
        return model.ThreadSummary(busy, stalled, self.cycles - busy - stalled, dict(stalls.most_common()))


def _place(thread: Thread) -> Place:
    return thread.core.place.x, thread.core.place.y


def _lifetime(thread: Thread) -> int:
    return sum(thread.busy) + sum(thread.stalled)


def _buffer_waits(thread: Thread) -> int:
    instructions = thread.cursor.stream.instructions
    return sum(thread.stalled[instr.index] for instr in instructions if isinstance(instr, ins.BufferOp))


def _occupied(thread: model.ThreadSummary) -> int:
    return thread.busy + thread.stalls.get("noc_read", 0) + thread.stalls.get("noc_write", 0)


def _busy(threads: list[Thread]) -> dict[str, int]:
    return {
        name: sum(sum(t.busy) for t in threads if t.number == number) for number, name in enumerate(THREADS)
    }


def _lines(threads: list[Thread]) -> list[model.LineSummary]:
    found: dict[tuple[str, int, int], model.LineSummary] = {}
    for thread in threads:
        for instr in thread.cursor.stream.instructions:
            busy, stalled, at = thread.busy[instr.index], thread.stalled[instr.index], instr.site[0]
            if not (busy or stalled):
                continue
            empty = model.LineSummary(at.file, at.line, THREADS[thread.number], 0, 0, {}, {})
            line = found.setdefault((at.file, at.line, thread.number), empty)
            line.busy += busy
            line.stalled += stalled
            for split, key, cycles in (
                (line.units, thread.steps[instr.index].price.unit, busy),
                (line.stalls, stall_reason(instr), stalled),
            ):
                if cycles:
                    split[key] = split.get(key, 0) + cycles
    return [found[key] for key in sorted(found)]


def _launch_summary(simulation: Simulation, start: int, spans: list[model.ThreadSpan]) -> model.LaunchSummary:
    launch: Launch = simulation.launch
    return model.LaunchSummary(
        name=launch.name,
        start=start,
        cycles=simulation.cycles,
        grid=launch.grid,
        cores=len(launch.cores),
        settings=msgspec.to_builtins(launch.settings),
        dst_slots=launch.dst_slots,
        l1_bytes=launch.l1_bytes,
        buffers=[
            model.BufferInfo(cb.name, cb.format.value, cb.pages, cb.pages * cb.page_bytes)
            for cb in launch.buffers
        ],
        tensors=[
            model.TensorInfo(t.name, t.role, t.format.value, t.shape, t.memory, t.tiles)
            for t in launch.tensors
        ],
        thread_cycles={
            name: fmean(
                [_lifetime(thread) for thread in simulation.threads if thread.number == number] or [0]
            )
            for number, name in enumerate(THREADS)
        },
        spans=spans,
        multiplies=any(
            isinstance(instr, ins.Fpu) and instr.operation.name == "matmul"
            for streams in launch.cores.values()
            for instr in streams[ins.MATH].instructions
        ),
    )
