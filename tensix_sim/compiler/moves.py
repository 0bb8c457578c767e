"""Builds what chooses or moves elements along a row: selections, running sums and the largest few."""

import math
from dataclasses import replace
from functools import reduce

from tensix_sim.compiler.builder import COMPARISONS, Builder, Operand, against
from tensix_sim.compiler.graph import View
from tensix_sim.isa import moves
from tensix_sim.numerics import TILE

_PAST_ANY_INDEX = 2.0**32


def along_row(build: Builder, move: moves.Move, operands: list[Operand]) -> View:
    if isinstance(move, moves.Where):
        return _where(build, *operands)
    x, *others = map(build.row, operands)
    match move:
        case moves.Slice():
            moved = build.slice(x, int(move.start), int(move.length))
        case moves.Concat():
            moved = build.join(x, others[0])
        case moves.CumSum():
            moved = _running_sums(build, x)
        case moves.TopK() | moves.ArgTopK():
            moved = _largest(build, x, int(move.k), isinstance(move, moves.ArgTopK))
        case _:
            moved = _picked(build, x, others[0])
    # A register holds a whole value: what reads it takes its length, and its first tile, from that.
    return moved if moved == moved.value.whole() else build.new("copy", moved)


def _where(build: Builder, condition: Operand, *choices: Operand) -> View:
    test = build.row(condition)
    if test.value.op.removesuffix("_const") not in COMPARISONS:  # where_tile would take -0 for true
        test = build.new("nez", test)
    rows = [test, *map(build.row, choices)]
    longest = max(rows, key=lambda row: row.length)
    spread = [row if row.length == longest.length else against(longest, _spread(build, row)) for row in rows]
    return build.new("where", *spread)


def _spread(build: Builder, scalar: View) -> View:
    return scalar if scalar.value.op == "fill" else build.new("bcast_col", scalar, length=TILE)


def _running_sums(build: Builder, x: View) -> View:
    """In the reference's order: within each tile, then over the tiles' totals, both in doubling steps."""
    sums = build.new("scan", x)
    if x.tiles == 1:
        return sums
    count = x.tiles - 1
    totals = build.new("bcast_last", sums.part(0, count * TILE))
    for stride in (1 << power for power in range((count - 1).bit_length())):
        rest = (count - stride) * TILE
        added = build.new("add", totals.part(stride, rest), totals.part(0, rest))
        totals = build.concat([totals.part(0, stride * TILE), added])
    later = x.length - TILE
    return build.concat([sums.part(0, TILE), build.new("add", sums.part(1, later), totals.part(0, later))])


def _largest(build: Builder, x: View, count: int, wants_indices: bool) -> View:
    """A tournament finds a tile's worth. For more, the winners are struck out and it is held again."""
    values = replace(build.padded(build.without_nan(x), -math.inf), length=x.tiles * TILE)
    rows = [values, build.new("number", values)] if wants_indices or count > TILE else [values]
    found = [_tournament(build, rows)]
    while len(found) * TILE < count:
        last = [against(values, build.new("bcast_last", each)) for each in found[-1]]
        tied = build.new("mul", build.new("eq", rows[0], last[0]), build.new("le", rows[1], last[1]))
        taken = build.new("larger", build.new("gt", rows[0], last[0]), tied)
        rows = [
            _where(build, taken, worst, row)
            for worst, row in zip((-math.inf, _PAST_ANY_INDEX), rows, strict=True)
        ]
        found.append(_tournament(build, rows))
    tiles = [winners[wants_indices] for winners in found]
    return (build.concat(tiles) if len(tiles) > 1 else tiles[0]).part(0, count)


def _tournament(build: Builder, rows: list[View]) -> list[View]:
    """The best tile's worth, in order, of values and (if they are given) of their indices."""
    if rows[0].tiles == 1:
        worst = [build.new("fill", params=(value,), length=TILE) for value in (-math.inf, _PAST_ANY_INDEX)]
        return _best(build, list(zip(rows, worst, strict=False)))
    while rows[0].tiles > 1:
        best = _best(build, [_pairs(row) for row in rows])
        rows = [_with_odd_tile(build, winners, row) for winners, row in zip(best, rows, strict=True)]
    return rows


def _best(build: Builder, sides: list[tuple[View, View]]) -> list[View]:
    values = build.new("best", *sides[0])
    return [values, *(build.new("best_index", *sides[0], *indices) for indices in sides[1:])]


def _pairs(row: View) -> tuple[View, View]:
    length = row.tiles // 2 * TILE
    return row.part(0, length, step=2), row.part(1, length, step=2)


def _with_odd_tile(build: Builder, merged: View, row: View) -> View:
    return build.concat([merged, row.part(row.tiles - 1, TILE)]) if row.tiles % 2 else merged


def _picked(build: Builder, x: View, indices: View) -> View:
    """Each tile gives the elements that it holds and zeros for the rest, so their sum is exact."""
    x = replace(build.padded(x, 0.0), length=x.tiles * TILE)
    parts = []
    for tile in range(indices.tiles):
        row = build.new("pick", x, replace(indices, length=x.length, start=tile, repeat=x.tiles))
        while row.tiles > 1:
            row = _with_odd_tile(build, build.new("add", *_pairs(row)), row)
        parts.append(row)
    return reduce(build.join, parts).part(0, indices.length)
