"""What changed between two runs: settings, threads, stall reasons and source lines."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from tensix_sim.analysis.expected_error import ExpectedError, expected_error
from tensix_sim.analysis.plan_changes import is_faster_chip, outline, plan_changes, remark
from tensix_sim.trace.model import THREADS, LineSummary, Trace

_NOT_SETTINGS = ("parameters", "formats", "timing_only", "skip_ahead", "keep_going", "lock_step", "schedules")
_LineKey = tuple[str, int, str]  # the line's text, which of its repeats it is, and the thread


class Delta(Struct, frozen=True):
    """Cycles in the two runs. `delta` is `b - a`."""

    a: int
    b: int
    delta: int


class TimeChange(Struct, frozen=True):
    """Nanoseconds in the two runs."""

    a: float
    b: float
    delta: float


class ThreadChange(Struct):
    busy: Delta
    stalled: Delta
    idle: Delta


class StallChange(Struct):
    thread: str
    reason: str
    cycles: Delta


class LineChange(Struct):
    """`line_a` or `line_b` is None where only the other run has the line."""

    line_a: int | None
    line_b: int | None
    file: str
    text: str
    thread: str
    busy: Delta
    stalled: Delta


class Difference(Struct):
    """`stalls` and `lines` hold only what changed, the largest change first.

    `remark` says how the plan changed, or why a faster chip gave a slower run.
    """

    cycles: Delta
    bottleneck: tuple[str, str]
    settings: dict[str, tuple[Any, Any]]
    threads: dict[str, ThreadChange]
    stalls: list[StallChange]
    lines: list[LineChange]
    ns: TimeChange
    mhz: tuple[float, float]
    remark: str | None
    expected_error: tuple[ExpectedError | None, ExpectedError | None]


def diff(a: Trace, b: Trace) -> Difference:
    """Each run counts with the core that ends last, as in its report."""
    pairs = {name: (a.summary.threads[name], b.summary.threads[name]) for name in THREADS}
    stalls = [
        StallChange(name, reason, _change(old.stalls.get(reason, 0), new.stalls.get(reason, 0)))
        for name, (old, new) in pairs.items()
        for reason in old.stalls | new.stalls
    ]
    settings = _changed_settings(a.config, b.config)
    changes = plan_changes(outline(a), outline(b))
    return Difference(
        _change(a.summary.cycles, b.summary.cycles),
        (a.summary.bottleneck, b.summary.bottleneck),
        settings,
        {
            name: ThreadChange(
                _change(old.busy, new.busy), _change(old.stalled, new.stalled), _change(old.idle, new.idle)
            )
            for name, (old, new) in pairs.items()
        },
        sorted((each for each in stalls if each.cycles.delta), key=lambda each: -abs(each.cycles.delta)),
        sorted(filter(_size, _line_changes(a, b)), key=_size, reverse=True),
        TimeChange(a.summary.ns, b.summary.ns, b.summary.ns - a.summary.ns),
        (a.config["parameters"]["clock.mhz"], b.config["parameters"]["clock.mhz"]),
        remark(changes, is_faster_chip(settings), b.summary.ns > a.summary.ns),
        (expected_error(a.summary.launches), expected_error(b.summary.launches)),
    )


def _change(a: int, b: int) -> Delta:
    return Delta(a, b, b - a)


def _size(line: LineChange) -> int:
    return abs(line.busy.delta) + abs(line.stalled.delta)


def _changed_settings(a: Mapping[str, Any], b: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    # Two chips differ in nearly every parameter, which their names say more briefly.
    same_chip = a.get("chip") == b.get("chip")
    old, new = (
        dict(_flattened({key: value for key, value in config.items() if key not in _NOT_SETTINGS}))
        | (dict(_flattened(config.get("parameters", {}))) if same_chip else {})
        for config in (a, b)
    )
    return {
        key: (old.get(key), new.get(key))
        for key in old | new
        if old.get(key) != new.get(key) and not (same_chip and key.startswith("overrides."))
    }


def _flattened(table: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(table, Mapping):
        for key, value in table.items():
            yield from _flattened(value, f"{prefix}.{key}" if prefix else key)
    else:
        yield prefix, table


def _line_changes(a: Trace, b: Trace) -> Iterator[LineChange]:
    before, after = _lines_by_text(a), _lines_by_text(b)
    for key, either in (before | after).items():
        absent = LineSummary(either.file, 0, either.thread, 0, 0, {}, {})
        old, new = before.get(key, absent), after.get(key, absent)
        busy, stalled = _change(old.busy, new.busy), _change(old.stalled, new.stalled)
        yield LineChange(old.line or None, new.line or None, new.file, key[0], new.thread, busy, stalled)


def _lines_by_text(trace: Trace) -> dict[_LineKey, LineSummary]:
    """Lines are matched by their text, so that an edit above them, or a new file name, does not part them."""
    repeats, keyed = Counter[tuple[str, str]](), {}
    for line in trace.summary.lines:
        text = trace.source_line(line.file, line.line)
        repeats[text, line.thread] += 1
        keyed[text, repeats[text, line.thread], line.thread] = line
    return keyed
