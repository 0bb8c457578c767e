"""The small runs kept in traces/. `make traces` writes them again, so a change of model shows as a diff."""

import os
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from tensix_sim.run.bundled import FOLDER, bundled_programs
from tests.cli.command import tensix_sim

TRACES = Path(__file__).resolve().parents[1] / "traces"
REPORTS = [name for name in bundled_programs() if not name.startswith("faults/")]
TRACED = {"exp": "-D rows=32 -D cols=128 --block 1", "rmsnorm": "-D rows=32 -D cols=64"}


def report(name):
    with patch.dict(os.environ, COLUMNS="100"):
        return "".join(line.rstrip() + "\n" for line in tensix_sim(f"run {name}").out.splitlines())


def trace(name):
    with tempfile.TemporaryDirectory() as folder, chdir(FOLDER.parent):
        path = Path(folder) / "trace.json"
        tensix_sim(f"run programs/{name}.tasm {TRACED[name]} --timing-only --trace {path}")
        return path.read_text(encoding="utf-8")


RUNS = {f"{name.replace('/', '_')}.txt": (report, name) for name in REPORTS}
RUNS |= {f"{name}.json": (trace, name) for name in TRACED}

if __name__ == "__main__":
    for file, (make, name) in RUNS.items():
        (TRACES / file).write_text(make(name), encoding="utf-8")
