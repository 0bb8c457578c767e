"""A sweep as a table and as CSV."""

from rich.console import Console

from tensix_sim.studies.sweep import SCHEMA, Sweep
from tensix_sim.views.spreadsheet import csv_text
from tensix_sim.views.terminal import plain, table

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
    shown = {name: column for name, column in _COLUMNS.items() if name in swept.columns}
    fastest = min((row["cycles"] for row in swept if row["status"] == "ok"), default=None)
    made = table(*swept.varied, *(header for header, _ in shown.values()), "<", left=len(swept.varied))
    for row in swept:
        cells = [row[key] for key in swept.varied]
        cells += [
            "-" if row[name] is None else format(row[name], style) for name, (_, style) in shown.items()
        ]
        remarks = ["fastest"] * (row["cycles"] == fastest) + ["skipped ahead"] * bool(row["skipped_cycles"])
        made.add_row(*map(plain, [*cells, row["reason"] or ", ".join(remarks)]))
    out.print(made)
    failures = sum(row["status"] != "ok" for row in swept)
    counts = [f"{len(swept):,} point{'s' * (len(swept) > 1)}"]
    counts += [f"{failures:,} failed"] * bool(failures)
    counts += [f"{swept.resumed:,} resumed from the journal"] * bool(swept.resumed)
    out.print(plain(f"{swept.program}: {', '.join(counts)}", "dim"))
