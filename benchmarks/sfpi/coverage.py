"""Calls each SFPU entry point after its init, with plain arguments, and evaluates what it does to Dst."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from benchmarks.sfpi.tracing import Tracer, applied
from tensix_sim.cxx.sfpi.entry_points import EntryPoint, Parameter, entry_points
from tensix_sim.machine.instructions import MATH, PACK, Instr
from tensix_sim.numerics import TILE, Tiles

TARGET = 250
_NO_WORK = re.compile(r"_(re)?init(_|$)|_dispatch$|^dbg_|_flags")
_SLOT = re.compile(r"dst(?!_offset)|^odst")
_BY_TYPE = {
    "PoolType": "PoolType::SUM",
    "BroadcastType": "BroadcastType::COL",
    "EltwiseBinaryType": "EltwiseBinaryType::ELWADD",
    "TwoPassAccumulation": "TwoPassAccumulation{}",
    "float": "2.0f",
    "bool": "false",
}
_BY_NAME = {
    **dict.fromkeys(("start_row", "start_idx", "scale_idx", "m_iter", "skip_second", "rank_base"), "0"),
    **dict.fromkeys(("group_id", "save_group_id", "restore_group_id", "dst_tile_index", "num_tiles"), "1"),
    **dict.fromkeys(("i_end_phase", "logk"), "5"),
    **dict.fromkeys(("k", "num_rows"), "32"),
    "reciprocal_size": "0",
    "reciprocal_lut": "{}",
    "IN_DTYPE": "0",
    "OUT_DTYPE": "5",
}
_INITS = {
    r"topk_.*": "topk_tile_init",
    r"welford_.*": "welford_init",
    r"two_pass_.*": "two_pass_stats_init_shifted",
    r"ema_.*": "ema_init",
    r"sfpu_.*_bcast_row": "sfpu_bcast_row_init",
    r"sfpu_.*_bcast_.*": "sfpu_bcast_col_init",
    r"dropout_tile": "dropout_kernel_init",
    r"(floor|ceil|trunc|frac|round|stochastic_round)_tile": "rounding_op_tile_init",
    r"lgamma_.*": "lgamma_stirling_tile_init",
}
"""For calls whose names do not lead to it."""


class Outcome(NamedTuple):
    name: str
    refusal: str | None
    instrs: list[Instr]


def work(vendor: str) -> list[EntryPoint]:
    return [entry for name, entry in entry_points(vendor).items() if not _NO_WORK.search(name)]


def outcomes(tracer: Tracer, entries: list[EntryPoint]) -> Iterator[Outcome]:
    """A build has the calls of one header, for one thread."""
    groups = defaultdict[tuple[str, int], list[EntryPoint]](list)
    for entry in entries:
        groups[entry.header, PACK if "pack" in entry.name else MATH].append(entry)
    for (header, role), group in groups.items():
        traces = replace(tracer, role=role).trace([_case(entry, tracer) for entry in group], [header])
        for entry, trace in zip(group, traces, strict=True):
            if isinstance(trace, str):
                yield Outcome(entry.name, trace, [])
            elif not trace:
                yield Outcome(entry.name, "it does nothing on this chip", [])
            else:
                applied(trace, random_dst(tracer.fp32_dest))
                yield Outcome(entry.name, None, trace)


def random_dst(wide: bool) -> dict[int, Tiles]:
    values = np.random.default_rng(0).normal(0, 3, (8, 1, TILE, TILE)).astype(np.float32)
    return dict(enumerate(values if wide else (values.view(np.int32) & -0x10000).view(np.float32)))


def _case(entry: EntryPoint, tracer: Tracer) -> str:
    init = init_of(entry, entry_points(tracer.vendor))
    return " ".join(_spelt(each, entry.name, tracer.fp32_dest) for each in (init, entry) if each)


def init_of(entry: EntryPoint, declared: dict[str, EntryPoint]) -> EntryPoint | None:
    name = entry.name
    stem = re.sub(r"_(pack|u?int\d+|int|bitcast)$", "", name)
    guesses = [init for pattern, init in _INITS.items() if re.fullmatch(pattern, name)]
    guesses += [f"{stem}_init_pack"] * name.endswith("_pack") + [f"{name}_init", f"{stem}_init"]
    guesses += [other for other, each in declared.items() if each.header == entry.header and "_init" in other]
    return next((declared[guess] for guess in guesses if guess in declared), None)


def _spelt(entry: EntryPoint, call: str, wide: bool) -> str:
    slots, integers = count(), re.search(r"int|bitwise|shift", call)

    def choose(parameter: Parameter) -> str | None:
        if parameter.default:
            return None
        if parameter.type == "DataFormat":
            return f"DataFormat::{'Int32' if integers else 'Float32' if wide else 'Float16_b'}"
        if parameter.name in _BY_NAME:
            return _BY_NAME[parameter.name]
        if _SLOT.search(parameter.name):
            return str(next(slots))
        return _BY_TYPE.get(parameter.type, "3" if integers or "iterative" in call else "0x40000000")

    return entry.spelt(choose)
