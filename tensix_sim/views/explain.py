"""An explanation, for the terminal."""

import shlex
from collections import defaultdict
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tensix_sim.analysis.critical_path import PathPart
from tensix_sim.studies.explain import UNITS, Explanation
from tensix_sim.trace.model import THREADS, Trace
from tensix_sim.views.terminal import plain, print_expected_errors, print_notes, settings_line, table
from tensix_sim.views.words import thread_name

_MOST_LINES = 10
_SOURCE_WIDTH = 48
_UNIT_NAMES = {**UNITS, "dram": "DRAM transfers", "risc": "RISC-V calls", "wait": "other threads"}


def print_explanation(out: Console, found: Explanation, trace: Trace) -> None:
    out.print(plain(f"{trace.config['program']}: {found.cycles:,} cycles, {found.ns / 1000:,.2f} us", "bold"))
    out.print(plain(settings_line(trace.config), "dim"))
    if found.skipped_cycles:
        out.print(
            plain(f"{found.skipped_cycles:,} cycles of steady state were skipped, not simulated", "dim")
        )
    shares = _shares(found.critical_path_by_unit, found.cycles)
    out.print(plain(f"\nCritical path: {shares}", "bold"), soft_wrap=True)
    if found.critical_path_note:
        out.print(plain(f"Estimated: {found.critical_path_note}.", "dim"))
    out.print(_lines(found, trace))
    out.print()
    out.print(_changes(found))
    remarks = defaultdict(list)
    for row in found.what_if:
        remarks[row.remark].append(row.label)
    for said in filter(None, remarks):
        out.print(plain(f"With {', or '.join(remarks[said])}, {said}.", "dim"))
    for refused in found.not_possible:
        out.print(plain(f"Not possible: {refused.label}: {refused.reason}", "dim"))
    print_expected_errors(out, [found.expected_error])
    print_notes(out, trace.notes)
    out.print(plain(f"\n{_roofline(found)}"), soft_wrap=True)
    out.print(plain(found.advice, "bold"), soft_wrap=True)


def _shares(units: dict[str, int], total: int) -> str:
    shares = {unit: cycles / max(total, 1) for unit, cycles in units.items()}
    return ", ".join(
        f"{_UNIT_NAMES.get(unit, unit)} {share:.0%}" for unit, share in shares.items() if share > 0.005
    )


def _lines(found: Explanation, trace: Trace) -> Table:
    by_line: defaultdict[tuple[str | None, int | None], list[PathPart]] = defaultdict(list)
    for part in found.critical_path:
        by_line[part.file, part.line].append(part)
    ranked = sorted(by_line.values(), key=_cycles, reverse=True)
    several_files = len({file for file, _ in by_line if file}) > 1
    made = table("line", "<source", "cycles", "share", "<main unit", left=0)

    def add(line: object, text: str, parts: list[PathPart]) -> None:
        unit = max(parts, key=lambda part: part.cycles).unit
        cells = (
            line,
            text,
            f"{_cycles(parts):,}",
            f"{_cycles(parts) / found.cycles:.1%}",
            _UNIT_NAMES.get(unit, unit),
        )
        made.add_row(*map(plain, cells))

    for parts in ranked[:_MOST_LINES]:
        file, line = parts[0].file, parts[0].line
        text = trace.source_line(file, line) if file and line else "(starting and ending launches)"
        place = f"{Path(file).name}:{line}" if file and several_files else line or ""
        add(place, text if len(text) <= _SOURCE_WIDTH else text[: _SOURCE_WIDTH - 3] + "...", parts)
    if rest := ranked[_MOST_LINES:]:
        add("", f"({len(rest)} more)", [part for parts in rest for part in parts])
    return made


def _cycles(parts: list[PathPart]) -> int:
    return sum(part.cycles for part in parts)


def _changes(found: Explanation) -> Table:
    made = table("what if", "cycles", "speed-up", "<add to your flags")
    for row in found.what_if:
        cells = (row.label, f"{row.cycles:,}", f"{row.speedup:.2f}x", shlex.join(row.change))
        made.add_row(*map(plain, cells), style="dim" if row.speedup < 1.005 else None)
    return made


def _roofline(found: Explanation) -> str:
    bound = found.roofline
    limit = thread_name(bound.limit) if bound.limit in THREADS else UNITS[bound.limit]
    return (
        f"Roofline: {bound.cycles:,} cycles if nothing waited, set by {limit}; the run reaches "
        f"{bound.cycles / max(found.cycles, 1):.0%} of that speed. "
        f"DRAM needs {bound.roofs['dram']:,} cycles for {bound.dram_bytes:,} bytes."
    )
