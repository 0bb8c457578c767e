"""The protocol checks. They use no cost or rate, only the order that synchronisation guarantees."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.checks.findings import Findings
from tensix_sim.checks.resources import check_resources
from tensix_sim.checks.tiles import TileLedger
from tensix_sim.checks.walk import run_untimed
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.stream import Period

__all__ = ["Period", "Verdict", "check_launches"]

_UNRUNNABLE = {"l1-overflow", "too-many-buffers", "no-such-core", "bad-count"}


@dataclass
class Verdict:
    """`periods` holds, for each group of cores that synchronise, the steady states of its loops."""

    launch: Launch
    diagnostics: list[Diagnostic]
    periods: list[list[Period]] = field(default_factory=list)

    @property
    def runnable(self) -> bool:
        """Whether a card would start it at all."""
        return not any(found.code in _UNRUNNABLE for found in self.diagnostics)


def check_launches(launches: Sequence[Launch]) -> list[Verdict]:
    verdicts, ledger = [], TileLedger()
    for launch in launches:
        findings, periods = Findings(), []
        ledger.declare(launch)
        if check_resources(launch, findings):
            periods = run_untimed(launch, findings, ledger.is_empty)
        ledger.enter(launch, findings)
        if launch is launches[-1]:
            ledger.check_outputs(findings)
        verdicts.append(Verdict(launch, findings.diagnostics(), periods))
    return verdicts
