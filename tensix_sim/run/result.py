"""What a run gives back."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from tensix_sim.analysis.accuracy import Accuracy
from tensix_sim.analysis.expected_error import ExpectedError, expected_error
from tensix_sim.base.diagnostics import Diagnostic, has_error
from tensix_sim.isa import ReductionSpec
from tensix_sim.run.tensors import Array
from tensix_sim.trace.model import Summary, Trace

SCHEMA = 1


@dataclass(repr=False)
class Result:
    """`trace` always has the summary and the configuration; it has events only with `trace=True`."""

    trace: Trace
    outputs: dict[str, Array] = field(default_factory=dict)
    accuracy: dict[str, Accuracy] = field(default_factory=dict)
    reductions: tuple[ReductionSpec, ...] = ()
    printed: list[str] = field(default_factory=list)  # by the kernels, each line with its core and thread

    @property
    def summary(self) -> Summary:
        return self.trace.summary

    @property
    def cycles(self) -> int:
        """0 with `reference=True`, which skips the pipeline."""
        return self.summary.cycles

    @property
    def ns(self) -> float:
        return self.summary.ns

    @property
    def expected_error(self) -> ExpectedError | None:
        """How far a card's time is likely to be from `ns`."""
        return expected_error(self.summary.launches, ttnn="ttnn" in self.config)

    @property
    def bottleneck(self) -> str:
        return self.summary.bottleneck

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self.trace.diagnostics

    @property
    def config(self) -> dict[str, Any]:
        return self.trace.config

    @property
    def status(self) -> str:
        return "fault" if has_error(self.diagnostics) else "ok"

    def to_json(self) -> dict[str, Any]:
        """The object that `tensix-sim run --json` prints."""
        summary = self.summary
        timing = {
            "cycles": summary.cycles,
            "ns": summary.ns,
            "expected_error": self.expected_error,
            "bottleneck": summary.bottleneck,
            "threads": summary.threads,
            "launches": len(summary.launches),
            "cores": len(summary.cores),
            "l1_bytes": summary.l1_bytes,
            "dram_utilisation": summary.dram_utilisation,
            "noc_utilisation": summary.noc_utilisation,
            "busiest_link": summary.busiest_link,
            "slowest_core": summary.slowest_core if summary.cores else None,
            "imbalance": summary.imbalance,
            "skipped_cycles": summary.skipped_cycles,
        }
        report: dict[str, Any] = msgspec.to_builtins(
            {
                "schema": SCHEMA,
                "status": self.status,
                "chip": self.config["chip"],
                **(timing if summary.launches else dict.fromkeys(timing)),
                "outputs": {name: self.accuracy.get(name, _UNMEASURED) for name in self.config["outputs"]},
                "reductions": [spec.to_json() for spec in self.reductions],
                "diagnostics": self.diagnostics,
                "notes": self.trace.notes,
                "config": self.config,
            }
        )
        return report

    def _repr_html_(self) -> str:
        from tensix_sim.views.notebook import notebook_html

        return notebook_html(self.trace, self.accuracy)

    def __repr__(self) -> str:
        return f"<Result of {self.config['program']}: {self.status}, {self.cycles:,} cycles>"


_UNMEASURED = dict.fromkeys(Accuracy.__struct_fields__)
