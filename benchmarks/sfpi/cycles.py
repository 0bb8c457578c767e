"""The traced cycles of ttnn's unary operations on one bf16 tile, against a card's time over `identity`."""

import csv
import re
import struct
from pathlib import Path
from typing import NamedTuple

from benchmarks.sfpi.coverage import init_of
from benchmarks.sfpi.tracing import Tracer
from tensix_sim import metal as tt
from tensix_sim.chip import load_chip
from tensix_sim.cxx.sfpi.entry_points import EntryPoint, entry_points
from tensix_sim.machine.instructions import MATH, Tariff

MEDIAN_TARGET, LONG, LONG_TARGET = 0.07, 500, 0.20

# Each operation's calls, where they are not just its name's. A number with a point stands for its bits.
_CALLS = {
    "clamp": "clamp_tile(0, -1.0, 1.0)",
    "clip": "clamp_tile(0, -1.0, 1.0)",
    "deg2rad": "mul_unary_tile(0, 0.017453292)",
    "erf": "erf_tile<false>(0)",
    "hardtanh": "hardtanh_tile(0, -1.0, 1.0)",
    "leaky_relu": "leaky_relu_tile(0, 0.01)",
    "lgamma": "lgamma_stirling_tile(0) fill_tile_bitcast(2, 3.1415927) frac_tile(1) mul_binary_tile(1, 2, 1) "
    "sin_tile(1) floor_tile(3) eq_binary_tile(2, 3, 2) fill_tile_bitcast(3, 0.0) "
    "where_tile<DataFormat::Float16_b>(2, 3, 1, 1) abs_tile(1) log_tile(1) lgamma_adjusted_tile(0, 1, 2, 0)",
    "log10": "log_with_base_tile(0, 0.4342945)",
    "log2": "log_with_base_tile<false, true>(0, 1.442695)",
    "log_sigmoid": "negative_tile(1) exp_tile<true>(1) logsigmoid_tile(0, 1, 0)",
    "logit": "rsub_unary_tile(0, 1.0) div_binary_tile(1, 0, 0) log_tile(0)",
    "mish": "mish_tile<false>(0)",
    "prelu": "prelu_tile(0, 0.25)",
    "rdiv": "rdiv_tile(0, 2.0)",
    "reciprocal": "recip_tile(0)",
    "relu6": "relu_max_tile(0, 6.0)",
    "relu_max": "relu_max_tile(0, 6.0)",
    "round": "round_tile(0, 0)",
    "rpow": "rpow_tile(0, 2.0)",
    "selu": "selu_tile(0, 1.050701, 1.6732632)",
    "softplus": "softplus_tile(0, 1.0, 1.0, 20.0)",
}


class Row(NamedTuple):
    op: str
    measured: float
    traced: float

    @property
    def error(self) -> float:
        return self.traced / self.measured - 1


def compared(table: Path, tracer: Tracer) -> list[Row]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["chip"] == tracer.chip]
    cycles = traced_cycles([row["op"] for row in rows], tracer)
    return [
        Row(row["op"], float(row["cycles_over_identity"]), each)
        for row, each in zip(rows, cycles, strict=True)
    ]


def traced_cycles(ops: list[str], tracer: Tracer) -> list[float]:
    declared, cases, headers = entry_points(tracer.vendor), [], set[str]()
    for op in ops:
        statements = []
        for name, template, arguments in re.findall(
            r"(\w+)(<.*?>)?(\(.*?\))", _CALLS.get(op, f"{op}_tile(0)")
        ):
            headers.add(declared[name].header)
            init = init_of(declared[name], declared)
            statements += [_with_template(init, template)] if init else []
            statements.append(name + template + re.sub(r"-?\d+\.\d+", _as_bits, arguments) + ";")
        cases.append(" ".join(statements))
    tariff = Tariff(load_chip(tracer.chip), tt.Program().settings, MATH)
    totals = []
    for op, trace in zip(ops, tracer.trace(cases, headers), strict=True):
        if isinstance(trace, str):
            raise SystemExit(f"{op} on {tracer.chip}: {trace}")
        totals.append(sum(cycles for instr in trace for _, cycles in instr.cost(tariff)))
    return totals


def _with_template(init: EntryPoint, template: str) -> str:
    given = iter(template.strip("<>").split(", "))
    return init.spelt(lambda _: next(given, None) or None)


def _as_bits(number: re.Match[str]) -> str:
    return f"0x{struct.pack('>f', float(number[0])).hex()}u"
