"""Fits a chip's parameters to the tables: `python -m benchmarks.silicon.fit FOLDER CHIP STAGE...`.

It starts from the chip file, uses no held-out row, and prints the values to put in that file.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from benchmarks.silicon.case import Case, Row
from benchmarks.silicon.tables import load_table
from tensix_sim import metal as tt
from tensix_sim.checks import Verdict
from tensix_sim.chip import load_chip, preset_names
from tensix_sim.metal.launching import prepare
from tensix_sim.run.options import Options
from tensix_sim.run.session import Session
from tensix_sim.trace.model import Summary

Vector = NDArray[np.float64]
_OUTLIER = 0.03  # errors beyond this share count less and less
_PULL = 0.15  # the error that doubling a parameter is worth: what no row decides stays where it was
_MOST_TRIALS = 5
_ROW_REDUCTION_REWRITTEN = "2026-10"


@dataclass(frozen=True)
class Stage:
    """`tables` gives each family's budget: its cheapest rows are used, up to that many instructions."""

    keys: str
    tables: dict[str, int]


STAGES = {
    "noc": Stage(
        "noc.endpoint noc.read_call noc.write_call noc.address noc.bank_address noc.multicast_hop "
        "dram.latency dram.write_latency",
        {"noc_batches": 12_000, "noc_flows": 6_000, "dram_copy": 4_000},
    ),
    "core": Stage(
        "risc.buffer_call risc.dst_call unpack.call unpack.tile unpack.init fpu.init fpu.add fpu.mul_phase "
        "fpu.reuse fpu.refill fpu.reduce_row fpu.reduce_col fpu.reduce_scalar "
        "pack.call pack.drain pack.release "
        "unpack.reconfig sfpu.sqrt sfpu.add sfpu.mul sfpu.relu",
        {
            "compute_chains": 60_000,
            "reduce_single_core": 10_000,
            "matmul_single_core": 70_000,
            "relu_pipeline": 40_000,
            "matmul_height_sharded": 25_000,
        },
    ),
    "launch": Stage(
        "launch.movement_start launch.finish launch.skew",
        {
            "relu_pipeline": 4_000,
            "dram_copy": 2_000,
            "exp_interleaved": 20_000,
            "matmul_height_sharded": 20_000,
        },
    ),
    "dram": Stage(
        "dram.mixed_efficiency noc.router_buffer_bytes", {"dram_copy": 300_000, "relu_pipeline": 300_000}
    ),
    "requests": Stage("dram.queued_reads noc.router_requests", {"dram_rate": 600_000}),
}


def _samples(folder: Path, chip: str, stage: Stage) -> list[tuple[Case, float]]:
    samples = []
    for family, budget in stage.tables.items():
        rows = [
            (each.case(), each.measured)
            for each in load_table(folder / f"{family}.csv")
            if each.row["chip"] == chip and each.measured and not (each.held_out or _outdated(each.row))
        ]
        for case, measured in sorted(rows, key=lambda row: _instructions(row[0])):
            budget -= _instructions(case)
            if budget >= 0:
                samples.append((case, measured))
    return samples


def _outdated(row: Row) -> bool:
    """Whether it timed the older row reduction, whose cost is the FPU's and so may not follow the date."""
    reduces_rows = row.get("dim") == "row" or "reduce_row" in row.get("steps", "")
    return reduces_rows and row["date"] < _ROW_REDUCTION_REWRITTEN


def _instructions(case: Case) -> int:
    return prepare(case.program, load_chip(case.chip, case.overrides)).executed


def _predict(case: Case, trial: dict[str, float]) -> float:
    """As `Case.predict`, without checking the same kernel again at every trial."""
    chip = load_chip(case.chip, {**trial, **case.overrides})

    def run(program: tt.Program) -> Summary:
        session, launch = Session(chip, Options(timing_only=True), inputs={}), prepare(program, chip)
        session.run(launch, Verdict(launch, []))
        return session.trace({}, {}).summary

    return case.time(run)


def fit(samples: Sequence[tuple[Case, float]], start: dict[str, float]) -> dict[str, float]:
    first = np.array(list(start.values()), float)
    # Costs are rounded to whole cycles, so a slope shows only over a step of at least one.
    steps = np.where((first > 0) & (first < 1), 0.04, np.maximum(1, 0.03 * first))

    def named(values: Vector) -> dict[str, float]:
        return {
            key: round(float(value), 2) if step < 1 else round(value)
            for key, value, step in zip(start, values, steps, strict=True)
        }

    def errors(values: Vector) -> Vector:
        trial = named(values)
        misses = [np.log(_predict(case, trial) / measured) for case, measured in samples]
        return np.concatenate([misses, _PULL * (values - first) / (first + 10 * steps)])

    def slopes(values: Vector) -> Vector:
        here = errors(values)
        return np.transpose([(errors(values + move) - here) / move.max() for move in np.diag(steps)])

    found = least_squares(
        errors,
        first,
        slopes,
        (0, np.inf),
        x_scale=steps,
        loss="soft_l1",
        f_scale=_OUTLIER,
        ftol=0.01,
        max_nfev=_MOST_TRIALS,
    )
    return named(found.x)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.silicon.fit", description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of tables")
    parser.add_argument("chip", choices=preset_names())
    parser.add_argument("stages", nargs="+", choices=list(STAGES))
    arguments = parser.parse_args()
    chip = load_chip(arguments.chip)
    for name in arguments.stages:
        samples = _samples(arguments.folder, chip.name, STAGES[name])
        print(f"# {name}: {len(samples)} rows")
        for key, value in fit(samples, {key: chip[key] for key in STAGES[name].keys.split()}).items():
            print(f"{key} = {value}  # now {chip[key]}")


if __name__ == "__main__":
    main()
