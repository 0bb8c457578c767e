"""The chain of work that set a run's length, followed back through the recorded waits."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from tensix_sim.trace.model import NONE, Events, Summary, Trace

_Place = tuple[str | None, int | None, str]
_LAUNCH: _Place = (None, None, "launch")


class Span(NamedTuple):
    """Part of an event, or with `event` NONE the start-up, finish and gaps of the launches."""

    event: int
    start: int
    end: int
    unit: str


class PathPart(Struct):
    """The cycles of the path that one line spends on one unit. Those of the launches have no line."""

    file: str | None
    line: int | None
    unit: str
    cycles: int


def path_parts(trace: Trace) -> list[PathPart]:
    """The critical path summed by line and unit, the largest first. The parts add up to the run's cycles."""
    cycles = Counter[_Place]()
    for span in critical_path(trace):
        place = _LAUNCH
        if trace.events and span.event != NONE:
            info = trace.instructions[trace.events.instruction[span.event]]
            place = info.file, info.line, span.unit
        cycles[place] += span.end - span.start
    return _largest_first(cycles)


def bottleneck_parts(summary: Summary) -> list[PathPart]:
    """An estimate for a run without events: the bottleneck thread's time, other threads' being "wait"."""
    cycles = Counter({_LAUNCH: summary.threads[summary.bottleneck].idle})
    transfers = "dram" if any(bank.bytes for bank in summary.banks) else "noc"
    for line in (line for line in summary.lines if line.thread == summary.bottleneck):
        for unit, busy in line.units.items():
            cycles[line.file, line.line, unit] += busy
        for reason, stalled in line.stalls.items():
            cycles[line.file, line.line, transfers if reason.startswith("noc_") else "wait"] += stalled
    return _largest_first(cycles)


def _largest_first(cycles: Counter[_Place]) -> list[PathPart]:
    return [PathPart(*place, total) for place, total in cycles.most_common() if total]


def critical_path(trace: Trace) -> list[Span]:
    """Spans that follow each other with no gap from cycle 0 to the end. The trace must have events."""
    events = trace.events
    assert events is not None, "the critical path needs a run with trace=True"
    previous, last_of_launch = _order(trace, events)
    spans, cursor = [], trace.summary.cycles
    for launch in sorted(last_of_launch, reverse=True):
        spans.append(Span(NONE, events.end[last_of_launch[launch]], cursor, "launch"))
        spans += _walk_back(trace, events, previous, last_of_launch[launch])
        cursor = spans[-1].start
    spans.append(Span(NONE, 0, cursor, "launch"))
    return [span for span in reversed(spans) if span.end > span.start]


def _order(trace: Trace, events: Events) -> tuple[list[int], dict[int, int]]:
    """Each event's predecessor on its thread, and the event that ends each launch."""
    previous = []
    latest: dict[tuple[int, int, int], int] = {}
    for event, number in enumerate(events.instruction):
        track = (trace.instructions[number].launch, events.core[event], events.thread[event])
        previous.append(latest.get(track, NONE))
        latest[track] = event
    by_end = sorted(latest.items(), key=lambda item: (events.end[item[1]], item[0]))
    return previous, {launch: event for (launch, _, _), event in by_end}


def _walk_back(trace: Trace, events: Events, previous: list[int], event: int) -> Iterator[Span]:
    cursor = events.end[event]
    while event != NONE:
        reason = None if events.stall[event] == NONE else trace.stall_reasons[events.stall[event]]
        cause = events.cause[event]
        if reason and cause != NONE and not reason.startswith("noc_"):
            # Another thread ended this wait. In between, a signal crosses the NoC or the packer drains.
            start, unit, following = events.end[cause], "noc" if reason == "semaphore" else "pack", cause
        else:
            start, following = events.start[event], previous[event]
            unit = trace.instructions[events.instruction[event]].unit
            if reason:
                # A wait for a free command slot has no cause: it is behind the thread's earlier transfers.
                unit = _waited_for(trace, events, reason, following if cause == NONE else cause)
        yield Span(event, min(start, cursor), cursor, unit)
        event, cursor = following, min(start, cursor)


def _waited_for(trace: Trace, events: Events, reason: str, transfer: int) -> str:
    if not reason.startswith("noc_"):
        return "hang"
    if transfer == NONE or events.tensor[transfer] == NONE:
        return "noc"
    launch = trace.summary.launches[trace.instructions[events.instruction[transfer]].launch]
    return "dram" if launch.tensors[events.tensor[transfer]].memory.startswith("dram") else "noc"
