"""The protocol checks. They use no cost or rate, only the order that synchronisation guarantees."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.checks.findings import Findings
from tensix_sim.checks.noc_rules import check_own_nocs
from tensix_sim.checks.resources import check_resources
from tensix_sim.checks.sharing import Sharing
from tensix_sim.checks.tiles import TileLedger
from tensix_sim.checks.walk import walk_launch
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.stream import Period

__all__ = ["Checker", "Period", "Verdict", "check_launches"]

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


class Checker:
    """Checks launches in their order, and follows the tiles of tensors from one to the next."""

    def __init__(self) -> None:
        self._ledger = TileLedger()

    def before_running(self, launch: Launch) -> Verdict:
        """All that can be said of a live launch before it has run."""
        findings = Findings()
        check_resources(launch, findings)
        return Verdict(launch, findings.diagnostics())

    def check(self, launch: Launch, last: bool) -> Verdict:
        findings, ledger = Findings(), self._ledger
        ledger.declare(launch)
        sharing, walks = Sharing(launch), []
        if check_resources(launch, findings):
            walks = walk_launch(launch, sharing, findings, ledger.is_empty)
            check_own_nocs(launch, findings)
        ledger.enter_ranges(launch, (write for walk in walks for write in walk.written))
        if (
            not all(walk.ended for walk in walks)
            or findings.has("l1-overflow")
            or findings.has("too-many-buffers")
        ):
            ledger.take_on_trust(launch)
        ledger.enter(launch, sharing, findings)
        if last:
            ledger.check_outputs(findings)
        return Verdict(launch, findings.diagnostics(), [walk.periods for walk in walks])


def check_launches(launches: Sequence[Launch]) -> list[Verdict]:
    checker = Checker()
    return [checker.check(launch, last=launch is launches[-1]) for launch in launches]
