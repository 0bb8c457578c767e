"""Top-k: stages of a bitonic network down the 64 rows of two value tiles, with two index tiles in tow."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.formats import FACE, TILE, Tiles
from tensix_sim.numerics.functions.entry import MOVE, Cost, Routine, Scalar
from tensix_sim.numerics.vector_unit import SfpuMode

ROWS = 2 * TILE
TIE_ORDERS = ("unset", "ascending", "descending")

_SWAP_INSTRUCTIONS = 2  # in units of a whole tile's vectors, for one stage over both tiles
_PASS_INSTRUCTIONS = 9  # loading, transposing and storing all four


class _Stage(NamedTuple):
    """Each of `rows` is compared with the row `distance` below, and keeps the smaller if `ascending`."""

    rows: list[int]
    distance: int
    ascending: list[bool]


def _merge_runs(
    starts: Sequence[int], length: int, ascending: bool, steps: Sequence[int]
) -> Iterator[_Stage]:
    """Sort runs that are bitonic, in alternate directions. The chip takes no direction for runs under 16."""
    first = ascending and length >= FACE
    for distance in (1 << (step - 1) for step in steps):
        offsets = [offset for offset in range(length) if not offset & distance]
        rows = [start + offset for start in starts for offset in offsets]
        yield _Stage(rows, distance, [first != bool(run & 1) for run in range(len(starts)) for _ in offsets])


def _local_sort(
    ascending: int, end_phase: int, start_phase: int, end_step: int, start_step: int
) -> Iterator[_Stage]:
    for phase in range(start_phase, end_phase + 1):
        length, steps = 2 << phase, list(range(phase + 1, 0, -1))
        if start_phase == end_phase and length > FACE:
            steps = [*range(min(start_step, phase + 1), max(end_step, 4), -1), 4, 3, 2, 1]
        yield from _merge_runs(range(0, ROWS, length), length, bool(ascending), steps)


def _merge(iteration: int, k: int, ascending: int) -> Iterator[_Stage]:
    k = min(k, TILE)
    distance, pairs = min(k << iteration, TILE), max((ROWS >> iteration) // (2 * k), 1)
    rows = [2 * distance * pair + offset for pair in range(pairs) for offset in range(k)]
    yield _Stage(rows, distance, [bool(ascending)] * len(rows))


def _rebuild(ascending: int, iteration: int, k: int, log_k: int, skip_second: int) -> Iterator[_Stage]:
    length = 1 << log_k
    compared = ROWS if length > FACE else max(max(ROWS >> (iteration + 1), 2 * k) >> skip_second, FACE)
    starts = range(0, ROWS, max(min(k << (iteration + 1), TILE), length))[: compared // length]
    yield from _merge_runs(starts, length, bool(ascending), range(log_k, 0, -1))


def _sorted(operands: Sequence[Tiles], stages: Iterator[_Stage], tie_order: str) -> Tiles:
    """All four tiles, as one of 128 rows."""
    values, indices = (
        np.concatenate([bits.words(x) for x in pair], axis=1) for pair in (operands[:2], operands[2:])
    )
    tie_break = {"unset": 0, "ascending": 1, "descending": -1}[tie_order]
    keys = (bits.rank(values).astype(np.int64) << 32) + tie_break * indices.astype(np.int64)
    for rows, distance, ascending in stages:
        upper, lower = np.array(rows), np.array(rows) + distance
        rising = np.array(ascending)[:, None]
        swaps = np.where(rising, keys[:, upper] > keys[:, lower], keys[:, upper] < keys[:, lower])
        for each in (keys, values, indices):
            above, below = each[:, upper], each[:, lower]
            each[:, upper], each[:, lower] = np.where(swaps, below, above), np.where(swaps, above, below)
    return bits.floats(np.concatenate([values, indices], axis=1))


def _network(name: str, meaning: str, stages: Callable[..., Iterator[_Stage]], *scalars: Scalar) -> Routine:
    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        *arguments, tie_order, output = map(int, params)
        return _sorted(operands, stages(*arguments), TIE_ORDERS[tie_order])[:, output * TILE :][:, :TILE]

    def instructions(params: Sequence[float]) -> int:
        distances = [stage.distance for stage in stages(*map(int, params[: len(scalars)]))]
        passes = sum(distance >= FACE or distance == 1 for distance in distances) or 1
        return _SWAP_INSTRUCTIONS * len(distances) + _PASS_INSTRUCTIONS * passes

    return Routine(
        4,
        apply,
        call=f"topk_{name}",
        meaning=meaning,
        cost=Cost("instruction", of_params=instructions),
        init="topk_tile_init",
        slots=("dst",),
        block=True,
        scalars=scalars,
        has_constants=True,
        **MOVE,
    )


def _without_minus_zero(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    words = bits.words(operands[int(params[-1])])
    return bits.floats(np.where(words == bits.SIGN, 0, words) if mode.fp32_dest else words)


def _word(name: str, choices: range | tuple[int, ...], default: int | None = None) -> Scalar:
    return Scalar(name, "word", default, choices)


_DIRECTION, _ITERATION, _K = _word("idir", (0, 1)), _word("m_iter", range(10)), _word("k", (4, 8, 16, 32, 64))

SORTING: dict[str, Routine] = {
    "topk_local_sort": _network(
        "local_sort",
        "each column in sorted runs of 2^(end_phase + 1), the first rising if idir",
        _local_sort,
        _DIRECTION,
        _word("end_phase", range(6)),
        _word("start_phase", range(6), 0),
        _word("end_step", range(7), 0),
        _word("start_step", range(7), 0),
    ),
    "topk_zeros": Routine(
        2,
        _without_minus_zero,
        call="topk_canonicalize_negzero_values",
        meaning="both tiles of values with +0 for -0, if Dst is 32-bit",
        cost=Cost("instruction", 8),
        init="topk_tile_init",
        slots=("dst",),
        block=True,
        **MOVE,
    ),
    "topk_merge": _network(
        "merge",
        "the k largest of two runs in the first, or the smallest if idir",
        _merge,
        _ITERATION,
        _K,
        _word("idir", (0, 1), 0),
    ),
    "topk_rebuild": _network(
        "rebuild",
        "the merged runs sorted again",
        _rebuild,
        _DIRECTION,
        _ITERATION,
        _K,
        _word("logk", range(2, 7)),
        _word("skip_second", (0, 1)),
    ),
}
