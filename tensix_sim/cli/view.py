"""`tensix-sim view`."""

from pathlib import Path
from typing import Annotated

import typer

from tensix_sim.base.files import require_readable, write_atomically
from tensix_sim.cli.destinations import require_destinations
from tensix_sim.cli.shared import option
from tensix_sim.trace.files import load_trace
from tensix_sim.views.words import printable


def view(
    trace: Annotated[Path, typer.Argument(metavar="TRACE.json", help="A file that `run --trace` wrote.")],
    html: Annotated[
        Path | None,
        option("-o", "--html", metavar="FILE.html", help="Where to write it; by default beside the trace."),
    ] = None,
) -> None:
    """Turn a saved trace into the interactive viewer, one HTML file, and print its path."""
    from tensix_sim.views.html import render_html

    require_readable(trace)
    target = html or trace.with_suffix(".html")
    require_destinations([target], sources=[trace])
    write_atomically(target, render_html(load_trace(trace)))
    print(printable(str(target)))
