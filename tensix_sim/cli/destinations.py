"""Checks on the files that a command is asked to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.base.files import require_writable
from tensix_sim.cli.shared import Setup
from tensix_sim.run.plan import find_program
from tensix_sim.run.tensor_files import tensor_file


def files_read(program: str, setup: Setup) -> list[str | Path]:
    """The program's file, the chip's and the inputs'."""
    file = program if os.path.isfile(program) else find_program(program)
    return [file, setup.options.get("chip", ""), *map(tensor_file, setup.inputs.values())]


def require_destinations(
    paths: Iterable[str | Path | None], sources: Iterable[str | os.PathLike[str]]
) -> None:
    """Refuse, before any work, files that cannot be written, that coincide, or that the command reads."""
    taken = {
        os.path.realpath(source): "a result would replace" for source in sources if os.path.isfile(source)
    }
    for path in filter(None, paths):
        require_writable(path)
        if (place := os.path.realpath(path)) in taken:
            raise bad_input("bad-option", f"{taken[place]} {place}", "give each a file of its own")
        taken[place] = "two results would be written to"
