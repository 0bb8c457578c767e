"""The difference between two runs, for the terminal."""

from collections.abc import Sequence
from pathlib import PurePath

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tensix_sim.analysis.diff import Delta, Difference
from tensix_sim.views.terminal import plain, print_expected_errors, table
from tensix_sim.views.words import sentence

_MOST_ROWS = 12
_SOURCE_WIDTH = 48


def print_difference(out: Console, found: Difference) -> None:
    cycles, ns, same_clock = found.cycles, found.ns, found.mhz[0] == found.mhz[1]
    share = f"{ns.delta / max(ns.a, 1):+.1%}" if ns.delta else "no change"
    if same_clock:
        out.print(plain(f"{cycles.a:,} -> {cycles.b:,} cycles ({share})", "bold"))
    else:
        out.print(plain(f"{ns.a / 1000:,.2f} -> {ns.b / 1000:,.2f} us ({share})", "bold"))
        clocks = f"{cycles.a:,} cycles at {found.mhz[0]:,g} MHz -> {cycles.b:,} at {found.mhz[1]:,g} MHz"
        out.print(plain(f"{clocks}; the tables count each run's own cycles"))
    out.print(plain(f"bottleneck: {' -> '.join(dict.fromkeys(found.bottleneck))}"))
    for key, (old, new) in found.settings.items():
        out.print(plain(f"{key}: {_setting(old)} -> {_setting(new)}", "dim"))
    if found.remark:
        out.print(plain(sentence(found.remark)))
    print_expected_errors(out, found.expected_error)

    def delta(change: Delta) -> Text:
        # More of a shorter cycle need not be more time, so only one clock's changes are coloured.
        colour = ("red" if change.delta > 0 else "green") * same_clock
        return plain(f"{change.delta:+,}", colour) if change.delta else plain("0")

    def cells(change: Delta) -> list[Text]:
        return [plain(f"{change.a:,}"), plain(f"{change.b:,}"), delta(change)]

    threads = table("thread", "busy A", "busy B", "change", "stalled A", "stalled B", "change")
    rows = [[plain(name), *cells(each.busy), *cells(each.stalled)] for name, each in found.threads.items()]
    _print_rows(out, threads, rows)
    rows = [[plain(each.thread), plain(each.reason), *cells(each.cycles)] for each in found.stalls]
    _print_rows(out, table("thread", "stall", "A", "B", "change", left=2), rows)
    # A line that only the first run has may be in a file that was renamed since.
    several_files = len({line.file for line in found.lines if line.line_b}) > 1
    rows = [
        [
            plain(
                f"{PurePath(line.file).name}:" * several_files
                + " -> ".join(str(number or "none") for number in dict.fromkeys((line.line_a, line.line_b)))
            ),
            plain(line.text[:_SOURCE_WIDTH]),
            plain(line.thread),
            delta(line.busy),
            delta(line.stalled),
        ]
        for line in found.lines
    ]
    _print_rows(out, table("line", "source", "thread", "busy", "stalled", left=3), rows)


def _print_rows(out: Console, made: Table, rows: Sequence[Sequence[Text]]) -> None:
    for row in rows[:_MOST_ROWS]:
        made.add_row(*row)
    if rows:
        out.print()
        out.print(made)
    if len(rows) > _MOST_ROWS:
        out.print(plain(f"and {len(rows) - _MOST_ROWS:,} smaller changes, which --json lists", "dim"))


def _setting(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, list) else "none" if value is None else str(value)
