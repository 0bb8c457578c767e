"""Simulation speed in CPU seconds, as a ratio to Tenstorrent's tt-lang-sim in the same run.

    python -m benchmarks.speed [--peer-python PYTHON] [--rounds N] [--long] [--json]

Our time is a whole `simulate` call with values, timing and checks on: compiling, converting the inputs and
collecting the outputs. The peer's is its kernel launch alone. The two take turns for `--rounds` rounds of
two runs, and each keeps its best.
"""

import argparse
import json
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tensix_sim
from benchmarks.speed.processes import Usage, long_runs, short_runs
from tensix_sim.engine import clock
from tensix_sim.views.terminal import console, table

_ROOT = Path(__file__).resolve().parents[2]
_REPEATS = 2
_WORK = (  # the program, its inputs, their side, the edge of a block in tiles, and the target
    ("exp", "x", 2048, 1, 5.0),
    ("fma", "abc", 2048, 1, 5.0),
    ("exp", "x", 2048, 4, 1.5),
    ("fma", "abc", 2048, 4, 1.0),
    ("matmul", "xw", 512, 1, 5.0),
)
_TWINS = {"relu_stream": {"tiles": 2048}, "softmax": {"rows": 2048}, "matmul_multicast_1d": {"k": 4096}}


class Pair(NamedTuple):
    """Two ways to do the same work. Each gives its CPU seconds."""

    work: str
    ours: Callable[[], float]
    peer: Callable[[], float]
    target: float


def _peer_environment() -> Path:
    """An environment of its own for the peer, which needs torch."""
    folder = _ROOT / ".venv-peer"
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "torch", "tt-lang-sim"], check=True, stdout=sys.stderr
    )
    return python


def _ours(program: str, inputs: str = "", side: int = 0, **options: Any) -> float:
    generator = np.random.default_rng(0)
    arrays, seconds = {name: generator.standard_normal((side, side), np.float32) for name in inputs}, []
    for _ in range(_REPEATS):
        start = time.process_time()
        tensix_sim.simulate(program, arrays, compare=False, **options)
        seconds.append(time.process_time() - start)
    return min(seconds)


def _theirs(python: Path, *words: object) -> float:
    command = [python, Path(__file__).with_name("peer.py"), *words, _REPEATS]
    return float(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def _pairs(python: Path) -> Iterator[Pair]:
    for program, inputs, side, edge, target in _WORK:
        block = None if program == "matmul" else edge * edge
        for grid in ((1, 1), (8, 8)):
            work = f"{program}, {f'blocks of {block}' if block else f'{side}^3'}, {grid[0]}x{grid[1]}"
            ours = partial(_ours, program, inputs, side, grid=grid, block=block)
            yield Pair(work, ours, partial(_theirs, python, program, side, *grid, edge), target)
    for name, defines in _TWINS.items():
        cxx, twin = (partial(_ours, f"kernels/{name}{suffix}", defines=defines) for suffix in ("_cxx", ""))
        yield Pair(f"{name} in C++, against its Python twin", cxx, twin, 1 / 3)


def _measured(pairs: list[Pair], rounds: int) -> list[dict[str, Any]]:
    """In turns, so that a busy spell of the machine hits both sides."""
    best = np.min([[(pair.ours(), pair.peer()) for pair in pairs] for _ in range(rounds)], axis=0).tolist()
    return [
        {"work": pair.work, "ours": ours, "peer": peer, "ratio": peer / ours, "target": pair.target}
        for pair, (ours, peer) in zip(pairs, best, strict=True)
    ]


def _print(rows: list[dict[str, Any]], runs: list[Usage]) -> None:
    ratios = table("work", "ours, CPU s", "peer, CPU s", "ratio", "target", "<")
    for row in rows:
        figures = "{ours:.3f} {peer:.3f} {ratio:.2f}x {target:.2g}x".format(**row).split()
        ratios.add_row(row["work"], *figures, "met" if row["ratio"] >= row["target"] else "missed")
    whole = table("whole process", "seconds", "CPU s", "peak MB", "target")
    for run in runs:
        whole.add_row(
            run.work, f"{run.seconds:.2f}", f"{run.cpu_seconds:.2f}", f"{run.peak_mb:,}", run.target
        )
    console().print(ratios, "", whole)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--peer-python", type=Path, help="has tt-lang-sim; by default one is made in .venv-peer"
    )
    parser.add_argument("--peer-script", help=argparse.SUPPRESS)  # accepted, as it once was needed
    parser.add_argument("--rounds", type=int, choices=range(1, 21), default=3, metavar="N")
    parser.add_argument("--long", action="store_true", help="also measure the long runs, which have no peer")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not (is_compiled := not clock.__file__.endswith(".py")):
        print("The hot modules are not compiled here: docs/speed.md says how to time those.", file=sys.stderr)
    # First, as a child starts with its parent's peak memory.
    runs = [*short_runs(), *(long_runs() if arguments.long else ())]
    rows = _measured(list(_pairs(arguments.peer_python or _peer_environment())), arguments.rounds)
    if arguments.json:
        report = {"compiled": is_compiled, "rows": rows, "processes": [run._asdict() for run in runs]}
        print(json.dumps(report, indent=1))
    else:
        _print(rows, runs)


if __name__ == "__main__":
    main()
