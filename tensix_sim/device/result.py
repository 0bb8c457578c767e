"""What a script's run gives back."""

from dataclasses import dataclass
from typing import Any, Self

import msgspec

from tensix_sim.base.diagnostics import BadInput, Diagnostic, KernelFault
from tensix_sim.device.steps import Operand
from tensix_sim.run.result import SCHEMA, Result

IN_TTNN = "this is in ttnn's own kernel: check the result, and report it to Tenstorrent if that is wrong"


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


@dataclass(repr=False, kw_only=True)
class ScriptResult(Result):
    """Its `cycles` run from the first launch's start to the last one's end, with `launch.gap` between."""

    operations: list[Operation]
    refused: bool  # the script ended on an error that is no kernel's fault

    @property
    def status(self) -> str:
        return "bad_input" if self.refused else super().status

    def require_ok(self) -> Self:
        if self.status != "ok":
            raise (BadInput if self.refused else KernelFault)(self.diagnostics)
        return self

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
