"""Adds up where the cycles of all launches went: by core, thread, stall reason and source line."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

import msgspec

from tensix_sim.chip import Chip, FloorPlan, Link
from tensix_sim.engine.simulation import Simulation
from tensix_sim.engine.tensix.steps import TimedStep
from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.trace import model
from tensix_sim.trace.model import THREADS

Place = tuple[int, int]


class _Account(NamedTuple):
    """One thread's cycles in one launch, by step."""

    number: int
    steps: list[TimedStep]
    busy: list[int]
    stalled: list[int]


class Accounts:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self.cycles = self._skipped = 0
        self._launches: list[model.LaunchSummary] = []
        self._threads: dict[Place, list[_Account]] = {}  # of all launches
        self._active: Counter[Place] = Counter()
        self._last: Place = (0, 0)
        self._links: defaultdict[Link, float] = defaultdict(float)
        self._bank_bytes = [0.0] * chip["dram.banks"]
        self._bank_byte_time = 0.0

    def next_start(self) -> int:
        return self.cycles + round(float(self._chip["launch.gap"])) if self._launches else 0

    def core_number(self, thread: Thread) -> int:
        self._threads.setdefault(thread.core.place, [])
        return list(self._threads).index(thread.core.place)

    def add(self, simulation: Simulation) -> str:
        """Book a launch, and give its bottleneck."""
        start, ends = simulation.start, dict[Place, int]()
        own = defaultdict[Place, list[_Account]](list)
        for thread in simulation.threads:
            place = thread.core.place
            own[place].append(_Account(thread.number, thread.steps, thread.busy, thread.stalled))
            self._threads.setdefault(place, []).append(own[place][-1])
            ends[place] = max(ends.get(place, 0), thread.start - start + _lifetime(thread))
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
        return _bottleneck(self._by_thread(_lines(own[self._last])))

    def _spans(self, simulation: Simulation, start: int) -> list[model.ThreadSpan]:
        numbers = {place: number for number, place in enumerate(self._threads)}
        ranks = {(core.x, core.y): rank for rank, core in enumerate(simulation.launch.cores)}
        finish = round(self._chip["launch.finish"])
        return [
            model.ThreadSpan(
                numbers[thread.core.place],
                THREADS[thread.number],
                start + round(ranks[thread.core.place] * self._chip["launch.skew"]),
                min(thread.start + _lifetime(thread) + finish, start + simulation.cycles),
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
        threads = self._by_thread(lines)
        return model.Summary(
            cycles=self.cycles,
            ns=self.cycles * 1000 / chip["clock.mhz"],
            bottleneck=_bottleneck(threads),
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

    def _by_thread(self, lines: list[model.LineSummary]) -> dict[str, model.ThreadSummary]:
        return {name: self._thread([line for line in lines if line.thread == name]) for name in THREADS}

    def _thread(self, lines: list[model.LineSummary]) -> model.ThreadSummary:
        stalls = sum((Counter(line.stalls) for line in lines), Counter[str]())
        busy, stalled = sum(line.busy for line in lines), stalls.total()
        return model.ThreadSummary(busy, stalled, self.cycles - busy - stalled, dict(stalls.most_common()))


def _lifetime(thread: Thread) -> int:
    return sum(thread.busy) + sum(thread.stalled)


def _buffer_waits(thread: Thread) -> int:
    return sum(thread.stalled[step.index] for step in thread.steps if isinstance(step.instr, ins.BufferOp))


def _bottleneck(threads: dict[str, model.ThreadSummary]) -> str:
    return max(threads, key=lambda name: _occupied(threads[name]))


def _occupied(thread: model.ThreadSummary) -> int:
    return thread.busy + thread.stalls.get("noc_read", 0) + thread.stalls.get("noc_write", 0)


def _busy(threads: list[_Account]) -> dict[str, int]:
    return {
        name: sum(sum(t.busy) for t in threads if t.number == number) for number, name in enumerate(THREADS)
    }


def _lines(threads: list[_Account]) -> list[model.LineSummary]:
    found: dict[tuple[str, int, int], model.LineSummary] = {}
    for thread in threads:
        for step, busy, stalled in zip(thread.steps, thread.busy, thread.stalled, strict=True):
            instr, at = step.instr, step.instr.site[0]
            if not (busy or stalled):
                continue
            empty = model.LineSummary(at.file, at.line, THREADS[thread.number], 0, 0, {}, {})
            line = found.setdefault((at.file, at.line, thread.number), empty)
            line.busy += busy
            line.stalled += stalled
            for split, key, cycles in (
                (line.units, step.price.unit, busy),
                (line.stalls, instr.waits_for(), stalled),
            ):
                if cycles:
                    split[key] = split.get(key, 0) + cycles
    return [found[key] for key in sorted(found)]


def _launch_summary(simulation: Simulation, start: int, spans: list[model.ThreadSpan]) -> model.LaunchSummary:
    launch: Launch = simulation.launch
    listed = [instr for stream in launch.streams for instr in stream.instructions]
    operations = {instr.operation.name for instr in listed if isinstance(instr, ins.Fpu)}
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
            model.TensorInfo(t.name, t.role, t.format.value, t.shape, t.memory, t.pages)
            for t in launch.tensors
        ],
        thread_cycles={
            name: fmean(
                [_lifetime(thread) for thread in simulation.threads if thread.number == number] or [0]
            )
            for number, name in enumerate(THREADS)
        },
        spans=spans,
        multiplies="matmul" in operations,
        reduces=bool(operations & {"sum", "max"}),
        computes=any(isinstance(instr, ins.Pack) for instr in listed),
    )
