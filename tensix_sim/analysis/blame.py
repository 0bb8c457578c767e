"""Where in a run a finding happened: the core, and the event."""

import re
from functools import cached_property

from tensix_sim.analysis.replay import require_events
from tensix_sim.base.diagnostics import Diagnostic, Related, errors_first
from tensix_sim.trace.model import NONE, Trace

_COORDINATES = re.compile(r"\((\d+), ?(\d+)\)")


class Blame:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._events = trace, require_events(trace)
        self._cores = {(str(core.x), str(core.y)): number for number, core in enumerate(trace.summary.cores)}

    def cores(self, finding: Diagnostic | Related) -> list[int]:
        """Those that its message names, in that order."""
        named = _COORDINATES.findall(finding.message.partition("core")[2])
        return list(dict.fromkeys(self._cores[place] for place in named if place in self._cores))

    def event(self, finding: Diagnostic | Related) -> int | None:
        """The finding's line, on the first core that it names and that ran the line, or else on any."""
        by_core = self._on_line.get((finding.file, finding.line), {})
        named = (by_core[core] for core in self.cores(finding) if core in by_core)
        return next(named, max(by_core.values(), key=set(self._trace.hung).__contains__, default=None))

    @cached_property
    def first_event(self) -> int | None:
        """That of the worst finding that has one, or failing that any wait that never ended."""
        findings = errors_first(found for found in self._trace.diagnostics if found.severity != "note")
        blamed = (event for event in map(self.event, findings) if event is not None)
        return next(blamed, min(self._trace.hung, default=None))

    @property
    def first_core(self) -> int:
        """The core at fault, or else the one that ends last."""
        return (
            self._trace.summary.last_core if self.first_event is None else self._events.core[self.first_event]
        )

    @cached_property
    def _on_line(self) -> dict[tuple[str | None, int | None], dict[int, int]]:
        """For each line and core, the wait that hung there, or else the first work."""
        events, infos = self._events, self._trace.instructions
        work = (event for event in reversed(range(len(events))) if events.stall[event] == NONE)
        found: dict[tuple[str | None, int | None], dict[int, int]] = {}
        for event in (*work, *self._trace.hung):
            info = infos[events.instruction[event]]
            found.setdefault((info.file, info.line), {})[events.core[event]] = event
        return {line: dict(sorted(by_core.items())) for line, by_core in found.items()}
