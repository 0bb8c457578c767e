"""What a script's run gives back."""

from dataclasses import dataclass
from typing import Any

import msgspec

from tensix_sim.analysis.expected_error import ExpectedError, expected_error
from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.device.steps import Operand
from tensix_sim.run.result import SCHEMA
from tensix_sim.trace.model import Trace


class Operation(msgspec.Struct):
    """One launch. `name` is the ttnn call that made it, and `kernels` are its source files."""

    name: str
    file: str
    line: int
    cores: int
    cycles: int
    ns: float
    bottleneck: str
    diagnostics: list[Diagnostic]
    kernels: list[str]
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    signpost: str | None


@dataclass(repr=False)
class ScriptResult:
    """`status` is "ok", "fault" for a kernel's, or "bad_input" if the script ended on another error."""

    status: str
    operations: list[Operation]
    trace: Trace

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self.trace.diagnostics

    @property
    def cycles(self) -> int:
        """From the first launch's start to the last one's end, with `launch.gap` between launches."""
        return self.trace.summary.cycles

    @property
    def ns(self) -> float:
        return self.trace.summary.ns

    @property
    def expected_error(self) -> ExpectedError | None:
        return expected_error(self.trace.summary.launches, ttnn=True)

    def to_json(self) -> dict[str, Any]:
        """The object that `tensix-sim ttnn --json` prints."""
        names = ("status", "cycles", "ns", "expected_error", "operations", "diagnostics")
        report = {
            "schema": SCHEMA,
            "chip": self.trace.config["chip"],
            **{name: getattr(self, name) for name in names},
            "notes": self.trace.notes,
            "config": self.trace.config,
        }
        plain: dict[str, Any] = msgspec.to_builtins(report)
        return plain

    def __repr__(self) -> str:
        launches = f"{len(self.operations):,} launches"
        return (
            f"<ScriptResult of {self.trace.config['program']}: {self.status}, {launches}, {self.ns:,.0f} ns>"
        )
