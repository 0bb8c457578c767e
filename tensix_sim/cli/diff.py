"""`tensix-sim diff`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tensix_sim.cli.shared import Answer, AsJson
from tensix_sim.trace.files import load_trace
from tensix_sim.views.terminal import console


def diff(
    a: Annotated[Path, typer.Argument(metavar="A.json", help="A trace from `run --trace`.")],
    b: Annotated[Path, typer.Argument(metavar="B.json", help="The trace to compare with it.")],
    as_json: AsJson = False,
) -> None:
    """Compare two saved traces by thread, stall reason and source line."""
    from tensix_sim.analysis.diff import diff
    from tensix_sim.views.diff import print_difference

    found = diff(load_trace(a), load_trace(b))
    if as_json:
        raise Answer(msgspec.structs.asdict(found))
    print_difference(console(), found)
