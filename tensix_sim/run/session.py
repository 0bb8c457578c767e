"""Launches, one after another, on memory that outlives them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.base.diagnostics import Diagnostic, errors_first, has_error
from tensix_sim.checks import Checker, Verdict
from tensix_sim.chip import Chip
from tensix_sim.engine import skipping
from tensix_sim.engine.clock import Pace
from tensix_sim.engine.record.accounts import Accounts
from tensix_sim.engine.record.events import EventLog
from tensix_sim.engine.simulation import Progress, Simulation
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.memory import GARBAGE_BYTE, ChipMemory
from tensix_sim.machine.values.handles import UNCOMPUTED_BYTE, Evaluator
from tensix_sim.machine.values.hazards import Hazards
from tensix_sim.machine.values.launches import LaunchValues
from tensix_sim.machine.values.tensors import PlacedTensor
from tensix_sim.numerics import ARCHITECTURES, Format
from tensix_sim.run.cycle_notes import cycle_notes
from tensix_sim.run.options import Options
from tensix_sim.trace.model import Trace


class ValuesNeeded(Exception):
    """A thread has read a result that a run for timing alone did not compute."""


@dataclass
class LaunchRecord:
    cycles: int
    ns: float
    bottleneck: str
    diagnostics: list[Diagnostic]  # errors first
    printed: list[str]
    stopped: bool  # it hung or could not start, so a card would run nothing more


class Session:
    """With `inputs`, the session is the host: it lays out each launch's tensors and semaphores in a fresh L1.

    Without, some other host reads and writes `memory` between launches.
    """

    def __init__(
        self, chip: Chip, options: Options, inputs: Mapping[str, NDArray[Any]] | None = None
    ) -> None:
        self._chip, self._options, self._inputs = chip, options, None if inputs is None else dict(inputs)
        computes = not options.timing_only
        if inputs is None:
            fill = GARBAGE_BYTE if options.poison else 0
        else:
            fill = GARBAGE_BYTE if computes else UNCOMPUTED_BYTE
        self.memory = ChipMemory(Evaluator(computes), fill)
        self.tensors: dict[str, PlacedTensor] = {}
        self.printed: list[str] = []
        self.findings: list[Diagnostic] = []  # those that only running could show, but for the hazards
        self.hazards = Hazards()
        self._checker = Checker()
        self._accounts = Accounts(chip)
        self._log = EventLog() if options.trace else None

    def run(
        self,
        launch: Launch,
        verdict: Verdict | None = None,
        last: bool = False,
        progress: Progress | None = None,
    ) -> LaunchRecord:
        """Check the launch, unless its `verdict` is given, and run it. A live one is checked afterwards."""
        findings: list[Diagnostic] = []
        if verdict is None:
            verdict = (
                self._checker.before_running(launch) if launch.is_live else self._checker.check(launch, last)
            )
            findings += verdict.diagnostics
        if not verdict.runnable:
            self.findings += findings
            return LaunchRecord(0, 0.0, "", findings, [], stopped=True)
        values = self._set_up(launch)
        simulation = self._simulate(launch, values, verdict, progress)
        if launch.is_live:
            # A thread that was stopped leaves the others waiting, and that is no fault of theirs.
            findings = simulation.faults() or self._checker.check(simulation.as_executed(), last).diagnostics
        explained = simulation.faults() or any(
            found.code == "deadlock" for found in findings + verdict.diagnostics
        )
        if (hang := simulation.hang()) and not explained:
            findings = [*findings, hang]
        findings += self._guesses
        self.findings += findings
        self.printed += simulation.printed
        if values:
            self.hazards.update(values.hazards)
            findings = findings + values.hazards.diagnostics()
        ns, stopped = simulation.cycles * 1000 / self._chip["clock.mhz"], bool(hang or simulation.faults())
        bottleneck = self._accounts.add(simulation)
        return LaunchRecord(
            simulation.cycles, ns, bottleneck, errors_first(findings), simulation.printed, stopped
        )

    def read(self, name: str, shape: tuple[int, ...], fmt: Format) -> NDArray[Any]:
        """A tensor as the host reads it back. It is zeros if the run stopped before any launch had it."""
        placed = self.tensors.get(name)
        return placed.array().reshape(shape) if placed else np.zeros(shape, fmt.dtype)

    def trace(self, config: dict[str, Any], sources: dict[str, str]) -> Trace:
        """All the launches so far. `sources` has the text of each file that their lines are in."""
        summary = self._accounts.summary()
        notes = cycle_notes(self._chip, summary, self._accounts.cycles_by_parameter(summary.bottleneck))
        notes += self.hazards.notes()
        trace = Trace(config, sources, summary, self.findings + self.hazards.diagnostics(), notes)
        if log := self._log:
            trace.events, trace.hung = log.events(), log.hung
            trace.instructions, trace.stall_reasons = list(log.instructions), list(log.stall_reasons)
            trace.tiles = log.tiles(self.memory.evaluator)
        return trace

    def _set_up(self, launch: Launch) -> LaunchValues | None:
        """A run for timing alone moves bytes only in the launches whose path may depend on them."""
        options, inputs, values = self._options, self._inputs, None
        self._guesses: list[Diagnostic] = []
        if launch.is_live or not options.timing_only:
            values = LaunchValues(launch, self.memory, self.tensors)
            values.on_uncomputed = self._on_uncomputed
        if inputs is not None:
            self.memory.renew_l1()
        zeros = ARCHITECTURES[self._chip.arch].zeros
        for core in launch.cores if launch.strict else ():
            self.memory.l1(core.x, core.y).write(zeros.start, bytes(len(zeros)))
        if inputs is None:
            return values
        for semaphore in launch.semaphores:
            for core in launch.cores:
                self.memory.l1(core.x, core.y).set_word(semaphore.address, semaphore.initial)
        if values:
            values.place_tensors(
                inputs, options.poison or options.poison_padding, GARBAGE_BYTE * options.poison
            )
        elif inputs:
            for name in _written_tensors(launch):
                inputs.pop(name, None)
                if placed := self.tensors.get(name):
                    placed.spill()
                    placed.fill_with(UNCOMPUTED_BYTE)
        return values

    def _simulate(
        self, launch: Launch, values: LaunchValues | None, verdict: Verdict, progress: Progress | None
    ) -> Simulation:
        if self._options.lock_step or has_error(verdict.diagnostics):
            pace = Pace.LOCK_STEP
        else:
            pace = (
                Pace.MEMORY_IN_ORDER if launch.is_live or (values and verdict.diagnostics) else Pace.RUN_AHEAD
            )
        simulation = Simulation(launch, self.memory, values, pace, self._accounts.next_start())
        if self._log:
            self._log.begin(simulation.threads, self._accounts.core_number)
        elif self._options.skip_ahead and pace is Pace.RUN_AHEAD and not values:
            skipping.enable_skipping(simulation, verdict.periods)
        simulation.run(progress)
        return simulation

    def _on_uncomputed(self, load: ins.Load) -> None:
        if self._inputs is not None:
            raise ValuesNeeded
        at, fix = load.site[0], "leave --timing-only out"
        message = "this reads a result that --timing-only has not computed, so the kernel's path may differ"
        found = Diagnostic("warning", "values-needed", message, at.file, at.line, fix)
        if found not in self._guesses:
            self._guesses.append(found)


def _written_tensors(launch: Launch) -> set[str]:
    writes = (
        each for stream in launch.streams for each in stream.instructions if isinstance(each, ins.Write)
    )
    names = {write.remote.tensor.name for write in writes if isinstance(write.remote, ins.TensorPage)}
    return names | {cb.tensor.name for cb in launch.buffers if cb.tensor}
