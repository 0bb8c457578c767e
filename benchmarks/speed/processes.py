"""Whole processes, which have no peer: their time and their peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tensix_sim.base.diagnostics import BadInput
from tensix_sim.device.installation import find_ttnn

_SCRIPT = Path(__file__).with_name("ttnn_script.py")
_LONG_SIDE, _USUAL_TILES = 16384, 16384
_MB = 1 << 20


class Usage(NamedTuple):
    work: str
    seconds: float
    cpu_seconds: float
    peak_mb: int
    target: str


def usage(work: str, target: str, *words: object, env: Mapping[str, str] | None = None) -> Usage:
    command, start = [sys.executable, "-m", "tensix_sim", *map(str, words)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **(env or {})}) as child:
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Usage(
        work, time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss >> 10, target
    )


def best_of_two(work: str, target: str, *words: object) -> Usage:
    """The first run also fills the caches."""
    return min((usage(work, target, *words) for _ in range(2)), key=lambda each: each.seconds)


def short_runs() -> Iterator[Usage]:
    yield best_of_two("run rmsnorm", "1 s", "run", "rmsnorm")
    with tempfile.TemporaryDirectory() as cache:
        for work, target in (("first run", "5 s"), ("cached", "1.5 s")):
            yield usage(
                f"three C++ kernels, {work}",
                target,
                "run",
                "kernels/relu_stream_cxx",
                env={"XDG_CACHE_HOME": cache},
            )
    try:
        find_ttnn()
    except BadInput as error:
        print(f"The ttnn scripts are left out: {error.diagnostics[0].message}", file=sys.stderr)
        return
    yield best_of_two("ttnn.add, 1024x1024", "10 s", "ttnn", _SCRIPT, "--", "add")
    yield best_of_two(
        "ttnn.matmul, 32x4096x4096, timing only", "30 s", "ttnn", _SCRIPT, "--timing-only", "--", "matmul"
    )


def long_runs() -> Iterator[Usage]:
    sizes = [f"-D{dim}={_LONG_SIDE}" for dim in ("rows", "k", "n")]
    yield usage(
        f"matmul {_LONG_SIDE}^3, 8x8, timing only",
        "5 s",
        "run",
        "matmul",
        *sizes,
        "--grid=8x8",
        "--timing-only",
    )
    for tiles in (_USUAL_TILES, 10 * _USUAL_TILES):
        with tempfile.TemporaryDirectory() as folder:
            given, saved = Path(folder, "x.npy"), Path(folder, "y.npy")
            with given.open("wb") as file:  # in parts, as a child starts with its parent's peak memory
                header = {"descr": "<f4", "fortran_order": False, "shape": (tiles, 1024)}
                np.lib.format.write_array_header_1_0(file, header)
                for part in range(tiles // 1024):
                    file.write(np.random.default_rng(part).standard_normal(_MB, np.float32).data)
            allowed = f"{150 + 1.5 * 2 * given.stat().st_size / _MB:,.0f} MB"
            yield usage(
                f"exp, {tiles:,} tiles, file to file", allowed, "run", "exp", f"-ix={given}", f"-oy={saved}"
            )
