"""Checks on the files that a command is asked to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from tensix_sim.diagnostics import bad_input
from tensix_sim.files import require_writable


def require_apart(places: Iterable[str | Path], sources: Iterable[str | Path] = ()) -> None:
    """Refuse to write two results to one place, or one over a file that the command reads."""
    taken = {
        os.path.realpath(source): "a result would replace" for source in sources if os.path.isfile(source)
    }
    for place in map(os.path.realpath, places):
        if place in taken:
            raise bad_input("bad-option", f"{taken[place]} {place}", "give each a file of its own")
        taken[place] = "two results would be written to"


def require_destinations(paths: Iterable[Path | None], sources: Iterable[str | Path]) -> None:
    """Refuse, before any work, the files that could not be written after it."""
    files = [path for path in paths if path]
    for path in files:
        require_writable(path)
    require_apart(files, sources)
