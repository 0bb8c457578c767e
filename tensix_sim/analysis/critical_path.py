"""The chain of work that set a run's length, followed back through the recorded waits."""

from collections.abc import Iterator
from typing import NamedTuple

from tensix_sim.trace.model import NONE, Events, Trace


class Span(NamedTuple):
    """Part of an event, or with `event` NONE the start-up, finish and gaps of the launches."""

    event: int
    start: int
    end: int
    unit: str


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
            # Another thread ended this wait. Any time in between is its signal crossing the NoC.
            start, unit, following = events.end[cause], "noc", cause
        else:
            start, following = events.start[event], previous[event]
            unit = (
                _waited_for(trace, events, reason, cause)
                if reason
                else trace.instructions[events.instruction[event]].unit
            )
        yield Span(event, min(start, cursor), cursor, unit)
        event, cursor = following, min(start, cursor)


def _waited_for(trace: Trace, events: Events, reason: str, transfer: int) -> str:
    if not reason.startswith("noc_"):
        return "hang"
    if transfer == NONE or events.tensor[transfer] == NONE:
        return "noc"
    launch = trace.summary.launches[trace.instructions[events.instruction[transfer]].launch]
    return "dram" if launch.tensors[events.tensor[transfer]].memory == "dram" else "noc"
