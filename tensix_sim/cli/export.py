"""`tensix-sim export`, whose two flags `run` has too."""

from pathlib import Path
from typing import Annotated

import typer

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.base.files import write_atomically
from tensix_sim.cli.destinations import require_destinations
from tensix_sim.cli.shared import Answer, AsJson, option
from tensix_sim.trace.files import load_trace
from tensix_sim.trace.model import Trace

DeviceCsv = Annotated[
    Path | None, option("--device-csv", metavar="FILE", help="Save the vendor's profile_log_device.csv.")
]
OpsCsv = Annotated[
    Path | None,
    option("--ops-csv", metavar="FILE", help="Save the operations CSV that tt-perf-report reads."),
]


def export(
    trace: Annotated[Path, typer.Argument(metavar="TRACE.json", help="A trace from `run --trace`.")],
    device_csv: DeviceCsv = None,
    ops_csv: OpsCsv = None,
    as_json: AsJson = False,
) -> None:
    """Convert a saved trace to the formats of Tenstorrent's profiler."""
    if not (device_csv or ops_csv):
        raise bad_input(
            "bad-option", "there is nothing to export to", "add --device-csv FILE or --ops-csv FILE"
        )
    require_destinations([device_csv, ops_csv], sources=[trace])
    save_vendor_files(load_trace(trace), device_csv, ops_csv)
    if as_json:
        raise Answer({"files": [str(path) for path in (device_csv, ops_csv) if path]})


def save_vendor_files(trace: Trace, device_path: Path | None, ops_path: Path | None) -> None:
    if device_path:
        from tensix_sim.views.device_csv import device_csv

        write_atomically(device_path, device_csv(trace))
    if ops_path:
        from tensix_sim.views.ops_csv import ops_csv

        write_atomically(ops_path, ops_csv(trace))
