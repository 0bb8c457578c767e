"""A trace's events in Chrome's trace-event format, which Perfetto opens."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tensix_sim.trace.model import NONE, THREADS, Trace

Record = dict[str, Any]


def chrome_events(trace: Trace) -> Iterator[Record]:
    """A process for each core, with a track for each thread and a counter for each buffer."""
    for pid, core in enumerate(trace.summary.cores, 1):
        yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": f"core ({core.x}, {core.y})"}}
        for tid, name in enumerate(THREADS, 1):
            track = {"ph": "M", "pid": pid, "tid": _track(pid, tid)}
            yield {**track, "name": "thread_name", "args": {"name": name}}
            yield {**track, "name": "thread_sort_index", "args": {"sort_index": tid}}
    yield from _spans(trace)
    yield from _occupancy(trace)


def _track(pid: int, tid: int) -> int:
    return pid * 10_000 + tid  # Perfetto wants thread numbers that are unique across processes


def _microseconds(trace: Trace, cycles: int) -> float:
    # Whole nanoseconds, which is all that Perfetto keeps: rounding later would make neighbours overlap.
    return round(cycles * trace.summary.ns / max(trace.summary.cycles, 1)) / 1000


def _spans(trace: Trace) -> Iterator[Record]:
    events = trace.events
    if events is None:
        return
    zones: dict[tuple[int, int], list[int]] = {}
    for event, number in enumerate(events.instruction):
        info, pid = trace.instructions[number], events.core[event] + 1
        start, end, stalled = events.start[event], events.end[event], events.stall[event] != NONE
        name, category = (
            (f"stall: {trace.stall_reasons[events.stall[event]]}", "stall")
            if stalled
            else (info.call, info.unit)
        )
        if info.kind == "Zone":
            edge, _, name = info.text.partition(": ")
            opened = zones.setdefault((pid, events.thread[event]), [])
            if edge == "zone begins":
                opened.append(start)
                continue
            start, category = opened.pop(), "zone"
        elif start == end:
            continue
        begins = _microseconds(trace, start)
        yield {
            "ph": "X",
            "name": name,
            "cat": category,
            "pid": pid,
            "tid": _track(pid, events.thread[event] + 1),
            "ts": begins,
            "dur": round(_microseconds(trace, end) - begins, 3),
            "args": {"cycles": end - start, "instruction": info.text, "file": info.file, "line": info.line},
        }


def _occupancy(trace: Trace) -> Iterator[Record]:
    events = trace.events
    if events is None:
        return
    signs = {"Push": 1, "Pop": -1}
    moves = [
        event
        for event, number in enumerate(events.instruction)
        if trace.instructions[number].kind in signs and events.stall[event] == NONE
    ]
    held: Counter[tuple[int, int, int]] = Counter()
    for event in sorted(moves, key=events.end.__getitem__):
        info = trace.instructions[events.instruction[event]]
        key = (info.launch, events.core[event], events.buffer[event])
        held[key] += signs[info.kind] * events.count[event]
        yield {
            "ph": "C",
            "name": f"buffer {trace.summary.launches[info.launch].buffers[events.buffer[event]].name}",
            "pid": events.core[event] + 1,
            "ts": _microseconds(trace, events.end[event]),
            "args": {"pages": held[key]},
        }
