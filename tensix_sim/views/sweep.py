"""A sweep as a table, for the terminal or a notebook, and as CSV."""

from collections.abc import Iterator

from rich.console import Console

from tensix_sim.studies.sweep import SCHEMA, Sweep
from tensix_sim.views.spreadsheet import csv_text
from tensix_sim.views.terminal import plain, table
from tensix_sim.views.words import figure

_COLUMNS = {
    "cycles": ("cycles", ","),
    "bottleneck": ("<bottleneck", ""),
    "l1_bytes": ("L1 bytes", ","),
    "rel_rms": ("rel. RMS", ".2e"),
    "pcc": ("PCC", ".6f"),
}


def sweep_csv(swept: Sweep) -> str:
    """The version is the last column, so that the header stays the first line."""
    rows = ([*(row[column] for column in swept.columns), SCHEMA] for row in swept)
    return csv_text([[*swept.columns, "schema"], *rows])


def print_sweep(out: Console, swept: Sweep) -> None:
    made = table(*_headers(swept), left=len(swept.varied))
    for cells in _rows(swept):
        made.add_row(*map(plain, cells))
    out.print(made)
    out.print(plain(_counts(swept), "dim"))


def sweep_html(swept: Sweep) -> str:
    from tensix_sim.views.notebook import table_html

    return table_html((header.lstrip("<") for header in _headers(swept)), _rows(swept), _counts(swept))


def _headers(swept: Sweep) -> list[str]:
    return [*swept.varied, *(header for name, (header, _) in _COLUMNS.items() if name in swept.columns), "<"]


def _rows(swept: Sweep) -> Iterator[list[str]]:
    fastest = min((row["cycles"] for row in swept if row["status"] == "ok"), default=None)
    for row in swept:
        measures = [figure(row[name], style) for name, (_, style) in _COLUMNS.items() if name in row]
        remarks = ["fastest"] * (row["cycles"] == fastest) + ["skipped ahead"] * bool(row["skipped_cycles"])
        yield [*(str(row[key]) for key in swept.varied), *measures, row["reason"] or ", ".join(remarks)]


def _counts(swept: Sweep) -> str:
    failures = sum(row["status"] != "ok" for row in swept)
    counts = [f"{len(swept):,} point{'s' * (len(swept) > 1)}"]
    counts += [f"{failures:,} failed"] * bool(failures)
    counts += [f"{swept.resumed:,} resumed from the journal"] * bool(swept.resumed)
    return f"{swept.program}: {', '.join(counts)}"
