"""One launch on the grid: builds its cores and threads, and runs them to the end or to a hang."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tensix_sim.base.diagnostics import Diagnostic, Related
from tensix_sim.engine.clock import Clock, Pace
from tensix_sim.engine.noc.network import Network
from tensix_sim.engine.tensix import processes
from tensix_sim.engine.tensix.costs import Costs
from tensix_sim.engine.tensix.live import live_steps, open_accounts
from tensix_sim.engine.tensix.steps import TimedListing, Values
from tensix_sim.engine.tensix.threads import Thread, TimedCore
from tensix_sim.engine.tensix.transfers import NocInterface
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.listing import instruction_text
from tensix_sim.machine.live import Transcript
from tensix_sim.machine.memory import ChipMemory
from tensix_sim.machine.stream import Stream, listed
from tensix_sim.machine.values.launches import LaunchValues
from tensix_sim.machine.values.transfers import Cargo
from tensix_sim.machine.values.units import DataPath

Progress = Callable[[float], None]

_MOST_LISTED = 8
_COMPUTE = {ins.UNPACK: processes.unpacker, ins.MATH: processes.math, ins.PACK: processes.packer}


class Simulation:
    def __init__(
        self, launch: Launch, memory: ChipMemory, values: LaunchValues | None, pace: Pace, start: int = 0
    ) -> None:
        """Without `values`, only semaphores use `memory`. `start` is the cycle at which the launch begins."""
        self.launch, self.start, self._values = launch, start, values
        self.clock = Clock(start)
        self.network = Network(self.clock, launch.chip)
        self.threads: list[Thread] = []
        self.printed: list[str] = []
        self.skipped = self.cycles = 0
        self._transcripts: dict[Thread, Transcript] = {}
        costs = Costs(launch)
        kept = (
            Values.IGNORED if not values else Values.COMPUTED if values.evaluator.computes else Values.MOVED
        )
        cores: dict[tuple[int, int], TimedCore] = {}
        shared_steps: dict[tuple[int, int], TimedListing] = {}
        for rank, (core, streams) in enumerate(launch.cores.items()):
            here = core.x, core.y
            data, cargo = (DataPath(values, here), Cargo(values, here)) if values else (None, None)
            timed = cores[here] = TimedCore(self.clock, launch, core, memory.l1(*here), data)
            for number, stream in enumerate(streams):
                if not stream:
                    continue
                key = id(stream.instructions), number
                if key not in shared_steps:
                    shared_steps[key] = TimedListing(stream, number, costs, pace, kept)
                thread = self._add(
                    Thread(timed, number, stream, shared_steps[key], self._start(rank, number))
                )
                if number in _COMPUTE:
                    self.clock.env.process(_COMPUTE[number](thread))
                else:
                    noc = NocInterface(thread, self.network, cores, memory, cargo, pace is not Pace.RUN_AHEAD)
                    self.clock.env.process(processes.mover(thread, noc))

    def run(self, progress: Progress | None = None) -> None:
        reports = progress and self.threads and not self.launch.is_live
        self.clock.run_to_rest(_reporter(self.threads[-1], progress) if progress and reports else None)
        if self._values:
            self._values.evaluator.flush()
        for thread, transcript in self._transcripts.items():
            open_accounts(thread)
            transcript.close()
        last = max((thread.now for thread in self.threads), default=self.start)
        end = last + round(self.launch.chip["launch.finish"])
        for thread in self.blocked():
            assert thread.blocked_at
            end = max(end, last + 1)
            thread.stall_until((end, -1), thread.blocked_at)
            if thread.log:
                thread.log.hung.append(thread.event)
        self.clock.env.timeout(max(end - self.clock.env.now, 0))
        self.clock.env.run()
        self.cycles = end - self.start + self.skipped

    def blocked(self) -> list[Thread]:
        return [thread for thread in self.threads if thread.blocked_at]

    def hang(self) -> Diagnostic | None:
        """The error for the threads that were still blocked at the end."""
        if not (blocked := self.blocked()):
            return None
        waits = [Related(_waiting(thread), *_line(thread)) for thread in blocked[:_MOST_LISTED]]
        fix = "find the thread that should end this wait, and why it did not, or did so too early"
        message = f"the run hangs: {waits[0].message}"
        return Diagnostic(
            "error", "hang", message, waits[0].file, waits[0].line, fix, related=tuple(waits[1:])
        )

    def faults(self) -> list[Diagnostic]:
        """What stopped live threads short."""
        return [transcript.fault for transcript in self._transcripts.values() if transcript.fault]

    def as_executed(self) -> Launch:
        """The launch, with each live thread's transcript in place of its source."""
        done = {(thread.tensix.index, thread.number): each for thread, each in self._transcripts.items()}
        cores = {
            core: tuple(done.get((core.index, number), stream) for number, stream in enumerate(streams))
            for core, streams in self.launch.cores.items()
        }
        return replace(self.launch, cores=cores)

    def _add(self, thread: Thread) -> Thread:
        stream: Stream = thread.cursor.stream
        if stream.is_live:
            transcript = self._transcripts[thread] = Transcript(stream)
            thread.program = live_steps(thread, transcript, partial(self._print, thread))
        else:
            thread.program = thread.cursor.through(thread.steps)
        self.threads.append(thread)
        return thread

    def _print(self, thread: Thread, text: str) -> None:
        self.printed.append(f"{thread.core.place} {ins.THREADS[thread.number]}: {text}")

    def _start(self, rank: int, thread: int) -> int:
        chip = self.launch.chip
        first_call = chip["launch.compute_start" if thread in _COMPUTE else "launch.movement_start"]
        return self.start + round(float(rank * chip["launch.skew"] + first_call))


def _line(thread: Thread) -> tuple[str, int]:
    assert thread.blocked_at
    at = thread.blocked_at.instr.site[0]
    return at.file, at.line


def _waiting(thread: Thread) -> str:
    assert thread.blocked_at
    instr = thread.blocked_at.instr
    text = f"the {ins.THREADS[thread.number]} thread of core {thread.core.place} is still in "
    text += instruction_text(instr, thread.variables)
    if isinstance(instr, ins.SemaphoreWait):
        text += f", and the semaphore holds {thread.tensix.l1.word(instr.address.at(thread.variables)):,}"
    return text


def _reporter(thread: Thread, progress: Progress) -> Callable[[], None]:
    """Reports the share of its work that `thread` has done."""
    total = sum(
        thread.steps[instr.index].cycles * math.prod(loop.count for loop in loops)
        for instr, loops in listed(thread.cursor.stream.body)
    )
    return lambda: progress(min(sum(thread.busy) / max(total, 1), 1.0))
