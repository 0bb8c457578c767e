"""Simulation speed in CPU seconds, as a ratio to Tenstorrent's tt-lang-sim in the same run.

    python -m benchmarks.speed [--peer-python PYTHON] [--peer-script FILE] [--long] [--json]

Our time is a whole `simulate` call with values, timing and checks on: compiling, converting the inputs and
collecting the outputs. The peer's is its kernel launch alone. The two take turns for `--rounds` rounds of
two runs, and each keeps its best.
"""

import argparse
import compileall
import json
import os
import resource
import subprocess
import sys
import time
import venv
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

import tensix_sim
from tensix_sim.views.terminal import console, table

_ROOT = Path(__file__).resolve().parents[1]
_INPUTS = {"exp": "x", "fma": "abc", "matmul": "xw"}
_REPEATS = 2
_MATMUL_SIDE, _LONG_SIDE = 512, 16384


@dataclass
class Row:
    work: str
    ours: float
    peer: float
    target: float

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _process(command: Sequence[object]) -> tuple[float, str]:
    """A command's CPU seconds and its output."""
    before = _cpu_of_children()
    done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True)
    return _cpu_of_children() - before, done.stdout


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


def _ours(case: dict[str, Any], repeat: int) -> float:
    generator, side = np.random.default_rng(0), case["side"]
    inputs = {name: generator.standard_normal((side, side), np.float32) for name in _INPUTS[case["case"]]}
    block = None if case["case"] == "matmul" else case["block"][0] * case["block"][1]
    seconds = []
    for _ in range(repeat):
        start = time.process_time()
        tensix_sim.simulate(case["case"], inputs, grid=tuple(case["grid"]), block=block, compare=False)
        seconds.append(time.process_time() - start)
    return min(seconds)


def _throughput(cases: list[dict[str, Any]], repeat: int) -> list[Row]:
    rows = []
    for case in cases:
        name, tiles = case["case"], case["block"][0] * case["block"][1]
        cores = "1 core" if case["grid"] == [1, 1] else "8x8"
        if name != "matmul":
            target = 2.0 if tiles == 1 else {"exp": 1.0, "fma": 0.5}[name]
            rows.append(
                Row(f"{name}, {cores}, blocks of {tiles}", _ours(case, repeat), case["cpu_s"], target)
            )
        elif tiles == 1:
            rows.append(Row(f"matmul {_MATMUL_SIDE}^3, {cores}", _ours(case, repeat), case["cpu_s"], 1.0))
    return rows


def _start_up(peer: Path, repeat: int) -> Row:
    compileall.compile_dir(Path(tensix_sim.__file__).parent, quiet=1)  # as pip does on installing either side
    commands = (
        [sys.executable, "-m", "tensix_sim", "run", "rmsnorm"],
        [peer, "-c", "from ttl.sim import ttl, ttnn"],
    )
    ours, theirs = (min(_process(command)[0] for _ in range(repeat)) for command in commands)
    return Row("run rmsnorm, against importing the peer", ours, theirs, 3.0)


def _measured_run(*flags: object) -> dict[str, float]:
    """One `tensix-sim run` in a process of its own: its CPU seconds and its peak memory."""
    command = [sys.executable, "-m", "tensix_sim", "run", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return {"cpu_s": round(usage.ru_utime + usage.ru_stime, 2), "peak_mb": usage.ru_maxrss // 1024}


def _long_runs() -> dict[str, dict[str, float]]:
    sizes = [f"-D{dim}={_LONG_SIDE}" for dim in ("rows", "k", "n")]
    runs = {
        f"matmul {_LONG_SIDE}^3, 8x8, timing only": _measured_run(
            "matmul", *sizes, "--grid=8x8", "--timing-only"
        )
    }
    for tiles in (16_384, 163_840):
        stream = ("exp", f"-Drows={tiles}", "-Dcols=1024")
        runs[f"exp, {tiles:,} tiles"] = _measured_run(*stream, "--no-compare")
        runs[f"exp, {tiles:,} tiles, timing only, no skip"] = _measured_run(
            *stream, "--timing-only", "--no-skip"
        )
    return runs


def _print(peer: str, rows: list[Row], long_runs: dict[str, dict[str, float]]) -> None:
    ratios = table("work", "ours, CPU s", f"{peer}, CPU s", "ratio", "target", "<")
    for row in rows:
        verdict = "met" if row.ratio >= row.target else "missed"
        ratios.add_row(
            row.work, f"{row.ours:.3f}", f"{row.peer:.3f}", f"{row.ratio:.2f}x", f"{row.target:g}x", verdict
        )
    console().print(ratios)
    for work, usage in long_runs.items():
        print(f"{work}: {usage['cpu_s']} CPU s, {usage['peak_mb']} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--peer-python", type=Path, help="has tt-lang-sim; by default one is made in .venv-peer"
    )
    parser.add_argument(
        "--peer-script", type=Path, default=_ROOT.parent / "shared/tools/peer_ttlang_bench.py"
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 21), default=3, metavar="N")
    parser.add_argument("--long", action="store_true", help="also measure the long runs, which have no peer")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not arguments.peer_script.is_file():
        parser.error(f"the peer's driver {arguments.peer_script} is missing; name it with --peer-script")
    python = arguments.peer_python or _peer_environment()
    long_runs = (
        _long_runs() if arguments.long else {}
    )  # first, as a child starts with its parent's peak memory
    best: dict[str, Row] = {}
    for name in [
        *_INPUTS
    ] * arguments.rounds:  # in turns, so that a busy spell of the machine hits both sides
        peer = json.loads(_process([python, arguments.peer_script, "--only", name, "--repeat", _REPEATS])[1])
        for row in _throughput(peer["results"], _REPEATS):
            kept = best.setdefault(row.work, row)
            kept.ours, kept.peer = min(kept.ours, row.ours), min(kept.peer, row.peer)
    rows = [*best.values(), _start_up(python, _REPEATS * arguments.rounds)]
    if arguments.json:
        measured = [asdict(row) | {"ratio": row.ratio} for row in rows]
        print(json.dumps({"peer": peer["peer"], "rows": measured, "long_runs": long_runs}, indent=1))
    else:
        _print(peer["peer"], rows, long_runs)


if __name__ == "__main__":
    main()
