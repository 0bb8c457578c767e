"""Runs a list of launches, one after another, into a trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tensix_sim.checks import Verdict
from tensix_sim.chip import Chip
from tensix_sim.engine import skipping
from tensix_sim.engine.record.accounts import Accounts
from tensix_sim.engine.record.events import EventLog
from tensix_sim.engine.simulation import Simulation
from tensix_sim.machine.values.launches import LaunchValues, RunValues

Progress = Callable[[float], None]


@dataclass
class Engine:
    chip: Chip
    values: RunValues | None
    log: EventLog | None
    skip_ahead: bool

    def run(self, verdicts: Sequence[Verdict], progress: Progress | None = None) -> Accounts:
        accounts = Accounts(self.chip)
        total, done = max(sum(verdict.launch.executed for verdict in verdicts), 1), 0
        for number, verdict in enumerate(verdicts):
            launch = verdict.launch
            values = LaunchValues(self.values, launch) if self.values else None
            simulation = Simulation(launch, values, ordered=bool(verdict.diagnostics), traced=bool(self.log))
            if self.log:
                cores = {thread: accounts.core_number(thread) for thread in simulation.threads}
                self.log.begin(launch, number, accounts.next_start(), cores)
            if (
                self.skip_ahead
                and launch.executed >= skipping.FEWEST_INSTRUCTIONS
                and not verdict.diagnostics
            ):
                skipping.enable_skipping(simulation, verdict.periods)
            simulation.run(_part_of(progress, done / total, launch.executed / total) if progress else None)
            accounts.add(simulation)
            done += launch.executed
            if any(thread.blocked_at for thread in simulation.threads):
                break
        return accounts


def _part_of(progress: Progress, before: float, share: float) -> Progress:
    return lambda fraction: progress(before + share * fraction)
