"""A timeline in plain ASCII, to paste into a bug report."""

import textwrap
from collections import Counter

from tensix_sim.analysis.blame import Blame
from tensix_sim.numerics import ceil_div
from tensix_sim.trace.model import NONE, THREADS, Events, Trace
from tensix_sim.views.activities import ACTIVITIES, activity_column
from tensix_sim.views.words import printable, waiting_for

_GUTTER = len("reader |")
_MARGIN = len("| 100% busy")
_MIN_WIDTH = 40
_TICK_SPACING = 16
_IDLE = -1


def text_timeline(trace: Trace, width: int = 100, core: int | None = None) -> str:
    """One row a thread, of the core that hung or ends last unless `core` names another."""
    events, cycles = trace.events, trace.summary.cycles
    if not events or not cycles:
        return "There is no timeline: the run recorded no events."
    width = max(width, _MIN_WIDTH)
    core = Blame(trace).first_core if core is None else core
    step = ceil_div(cycles, width - _GUTTER - _MARGIN)
    columns = ceil_div(cycles, step)
    threads: list[list[int]] = [[] for _ in THREADS]
    for event, owner in enumerate(events.core):
        if owner == core:
            threads[events.thread[event]].append(event)
    activities = activity_column(trace, events)
    place = trace.summary.cores[core]

    lines = textwrap.wrap(
        f"Core {place.x},{place.y}: {cycles:,} cycles, {step:,} to a column, which shows its main activity",
        width,
    )
    lines += _ruler(columns, step)
    if len(trace.summary.launches) > 1:
        starts = {launch.start // step for launch in trace.summary.launches}
        lines.append(
            "launch |" + "".join(">" if column in starts else " " for column in range(columns)) + "|"
        )
    for name, own in zip(THREADS, threads, strict=True):
        busy = trace.summary.cores[core].busy.get(name, 0) / cycles
        lines.append(f"{name:<7}|{_row(events, own, activities, step, columns)}| {busy:4.0%} busy")
    shown = {activities[event] for own in threads for event in own}
    lines += _legend([ACTIVITIES[n].letter + " " + ACTIVITIES[n].meaning for n in sorted(shown)], width)
    for name, own in zip(THREADS, threads, strict=True):
        if own and (waits := _waits(trace, events, own)):
            lines += textwrap.wrap(printable(f"{name:<7}{waits}"), width, subsequent_indent=" " * 7)
    return "\n".join(lines)


def _ruler(columns: int, step: int) -> list[str]:
    spacing = max(_TICK_SPACING, len(f"{columns * step:,}") + 2)
    ticks = range(0, columns - spacing // 2, spacing)
    numbers = "".join(f"{tick * step:<{spacing},}" for tick in ticks)
    marks = "".join("+" if column in ticks else "-" for column in range(columns))
    return [("cycle".ljust(_GUTTER) + numbers).rstrip(), " " * _GUTTER + marks]


def _row(events: Events, own: list[int], activities: list[int], step: int, columns: int) -> str:
    shares = [Counter({_IDLE: step}) for _ in range(columns)]
    for event in own:
        start, end = events.start[event], events.end[event]
        for column in range(start // step, min(ceil_div(end, step), columns)):
            overlap = min(end, (column + 1) * step) - max(start, column * step)
            shares[column][activities[event]] += overlap
            shares[column][_IDLE] -= overlap
    most = (share.most_common(1)[0][0] for share in shares)
    return "".join(" " if activity == _IDLE else ACTIVITIES[activity].letter for activity in most)


def _legend(entries: list[str], width: int) -> list[str]:
    lines = [""]
    for entry in entries:
        if len(lines[-1]) + len(entry) > width:
            lines.append("")
        lines[-1] += entry + "   "
    return [line.rstrip() for line in lines]


def _waits(trace: Trace, events: Events, own: list[int]) -> str:
    if own[-1] in trace.hung:
        wanted = waiting_for(trace.stall_reasons[events.stall[own[-1]]])
        info = trace.instructions[events.instruction[own[-1]]]
        place = trace.line_name(info.file, info.line)
        return f"hangs at {place} from cycle {events.start[own[-1]]:,}, waiting for {wanted}"
    stalls: Counter[int] = Counter()
    for event in own:
        if events.stall[event] != NONE:
            stalls[events.stall[event]] += events.end[event] - events.start[event]
    return ", ".join(
        f"waits longest for {waiting_for(trace.stall_reasons[reason])} ({cycles:,} cycles)"
        for reason, cycles in stalls.most_common(1)
    )
