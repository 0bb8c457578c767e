"""A sweep as a table, for the terminal or a notebook, and as CSV."""

import re
from collections.abc import Iterator

from rich.console import Console

from tensix_sim.studies.sweep import SCHEMA, Row, Sweep
from tensix_sim.views.spreadsheet import csv_text
from tensix_sim.views.terminal import plain, table
from tensix_sim.views.words import figure

_COLUMNS = {
    "tokens_per_second_per_user": ("tokens/s", ",.1f"),
    "cycles": ("cycles", ","),
    "ns": ("ns", ",.0f"),
    "bottleneck": ("<bottleneck", ""),
    "l1_bytes": ("L1 bytes", ","),
    "rel_rms": ("rel. RMS", ".2e"),
    "pcc": ("PCC", ".6f"),
}
_MOST_REMARKS = 6


def sweep_csv(swept: Sweep) -> str:
    """The version is the last column, so that the header stays the first line."""
    flat = (row | {"cautions": " ".join(row.get("cautions", ()))} for row in swept)
    rows = ([*(row[column] for column in swept.columns), SCHEMA] for row in flat)
    return csv_text([[*swept.columns, "schema"], *rows])


def print_sweep(out: Console, swept: Sweep) -> None:
    made = table(*_headers(swept), left=len(swept.varied))
    for cells in _rows(swept):
        made.add_row(*map(plain, cells))
    out.print(made)
    for line in _footer(swept):
        out.print(plain(line, "dim"), soft_wrap=True)


def sweep_html(swept: Sweep) -> str:
    from tensix_sim.views.notebook import table_html

    return table_html(
        (header.lstrip("<") for header in _headers(swept)), _rows(swept), " ".join(_footer(swept))
    )


def _measures(swept: Sweep) -> list[str]:
    return [name for name in _COLUMNS if name in swept.columns and not (name == "ns" and swept.has_one_clock)]


def _headers(swept: Sweep) -> list[str]:
    return [*swept.varied, *(_COLUMNS[name][0] for name in _measures(swept)), "<"]


def _rows(swept: Sweep) -> Iterator[list[str]]:
    fastest, shown = set(map(id, swept.fastest)), _measures(swept)
    for row in swept:
        measures = [figure(row[name], _COLUMNS[name][1]) for name in shown]
        remarks = ["fastest"] * (id(row) in fastest) + ["skipped ahead"] * bool(row["skipped_cycles"])
        remarks += ["does not fit in DRAM"] * (row.get("fits_in_dram") is False)
        yield [*(str(row[key]) for key in swept.varied), *measures, row["reason"] or ", ".join(remarks)]


def _footer(swept: Sweep) -> Iterator[str]:
    remarks = [f"{_at(swept, row)}, {row['remark']}." for row in swept if row.get("remark")]
    for kind, lines in (("remarks", remarks), ("cautions", _cautions(swept))):
        yield from lines[:_MOST_REMARKS]
        if len(lines) > _MOST_REMARKS:
            yield f"--csv and --json have {len(lines) - _MOST_REMARKS:,} more {kind}."
    yield from map(str, swept.expected_errors)
    yield _counts(swept)


def _cautions(swept: Sweep) -> list[str]:
    """Those that differ only in their figures are told once."""
    alike: dict[str, list[str]] = {}
    for row in swept:
        for caution in row.get("cautions", ()):
            alike.setdefault(re.sub(r"[\d.,]+", "", caution), []).append(f"{_at(swept, row)}: {caution}")
    return [first + f" Likewise at {len(rest):,} more." * bool(rest) for first, *rest in alike.values()]


def _at(swept: Sweep, row: Row) -> str:
    return "At " + ", ".join(f"{key}={row[key]}" for key in swept.varied)


def _counts(swept: Sweep) -> str:
    failures = sum(row["status"] != "ok" for row in swept)
    counts = [f"{len(swept):,} point{'s' * (len(swept) > 1)}"]
    counts += [f"{failures:,} failed"] * bool(failures)
    counts += [f"{swept.resumed:,} resumed from the journal"] * bool(swept.resumed)
    return f"{swept.program}: {', '.join(counts)}"
