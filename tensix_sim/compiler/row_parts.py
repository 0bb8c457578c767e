"""Splits passes along the row, keeping every order of summation, and finds what cores must send each other.

A pass runs where its operands lie. What is too narrow to split runs on a team's first core, the root.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from tensix_sim.compiler.actions import Action, Copy, Reduce, Scaler
from tensix_sim.compiler.feeds import Place
from tensix_sim.compiler.graph import RUN_TILES, Value, View
from tensix_sim.compiler.passes import Pass, Run, Sweep
from tensix_sim.compiler.placement import Cuts, Placement, Share, widest, within
from tensix_sim.numerics import TILE, ceil_div

_MOST_AT_THE_ROOT = 16  # up to here, a second gather takes longer than the root takes alone


class Unsplittable(Exception):
    """Its text says why."""


class RowParts:
    """`passes` are the given ones, reading copies of the values that are needed away from where they lie.

    With `in_stages`, a tree that is spread over many cores is gathered to a few of them before the root.
    """

    def __init__(self, passes: Sequence[Pass], parts: Cuts, in_stages: bool) -> None:
        self._parts, self._width, self._in_stages = parts, widest(passes), in_stages
        self._cuts: dict[Value, Cuts] = {}
        self._received: dict[Value, Value] = {}
        self._folded: dict[Value, Cuts] = {}
        self._copies: dict[tuple[Value, Cuts], Value] = {}
        self._computed: set[Value] = set()
        self.passes: list[Pass] = []
        for each in passes:
            self._add(each)

    def placement(self, grid: tuple[int, int], shares: dict[Place, Share]) -> Placement:
        return Placement(grid, shares, self._cuts, self._received, self._folded)

    def _add(self, each: Pass) -> None:
        value = each.value
        is_wide = each.reduces and any(view.tiles == self._width for view in each.views)
        if not each.reduces:
            self._add_tilewise(each)
        elif not is_wide:
            self._place(each, self._at_root(value.tiles), _hulls(each, self._at_root(value.args[0].tiles)))
        elif value.op == "sum_runs":
            runs = _coarser(self._parts, RUN_TILES)
            self._place(each, runs, _hulls(each, _finer(runs, RUN_TILES, self._width)))
        elif value.op in ("max", "lane_max"):
            self._add_maximum(each)
        else:
            raise Unsplittable(f"the fp32 sum of line {value.line} adds its tiles one after another")

    def _add_tilewise(self, each: Pass) -> None:
        value = each.value
        rows = [view.value for view in each.views if view.step]
        leader = next((self._cuts[row] for row in rows if row in self._computed), self._parts)
        for cuts in (leader, _coarser(leader, 2), self._at_root(value.tiles)):
            needs = _hulls(each, cuts)
            is_local = all(self._lies(row, needs[row]) for row in rows if row in self._computed)
            if max(cut.stop for cut in cuts) == value.tiles and is_local:
                break
        is_tree = rows and all(ceil_div(row.tiles, 2) == value.tiles for row in rows)
        if self._in_stages and is_tree and not is_local and sum(map(bool, leader)) > _MOST_AT_THE_ROOT:
            size = 1 << (rows[0].tiles.bit_length() // 2)
            cuts = _coarser(_finer(_coarser(leader, size), size, rows[0].tiles), 2)
            needs = _hulls(each, cuts)
        if len(cuts[0]) == value.tiles and any(row.tiles == self._width for row in (value, *rows)):
            raise Unsplittable(f"line {value.line} moves elements between the parts of a row")
        self._place(each, cuts, needs)

    def _add_maximum(self, each: Pass) -> None:
        """Each core finds its own, and the root the largest of those."""
        value, ranks = each.value, len(self._parts)
        own = copy(value)
        own.length, own.output = (ranks - 1) * TILE + 1, None
        self._folded[own] = self._parts
        cuts = tuple(range(rank, rank + 1) for rank in range(ranks))
        self._place(replace(each, value=own), cuts, _hulls(each, self._parts))
        action: Action = Reduce(value.line, (own.whole(), Scaler(1, value.format)), "max")
        if each.fold:  # on the SFPU, which keeps all of fp32's bits
            action = Copy(value.line, (own.whole(),))
        last = Pass(value, (Run((Sweep((action,), 0, ranks),)),), each.start, each.fold)
        self._place(last, self._at_root(1), {own: self._at_root(ranks)})

    def _at_root(self, tiles: int) -> Cuts:
        return (range(tiles), *[range(0)] * (len(self._parts) - 1))

    def _lies(self, value: Value, need: Cuts) -> bool:
        cuts = self._cuts[value]
        return cuts == need or not any((*cuts[1:], *need[1:]))

    def _place(self, each: Pass, cuts: Cuts, needs: dict[Value, Cuts]) -> None:
        operands = {value: self._operand(value, need) for value, need in needs.items()}
        self.passes.append(_reading(each, operands))
        self._cuts[each.value] = cuts
        self._computed.add(each.value)

    def _operand(self, value: Value, need: Cuts) -> Value:
        """The value, or a copy of it that lies where it is needed."""
        self._cuts.setdefault(value, need)
        if self._cuts[value] == need or (value in self._computed and self._lies(value, need)):
            return value
        if (value, need) not in self._copies:
            twin = self._copies[value, need] = copy(value)
            self._cuts[twin] = need
            if value in self._computed:
                self._received[twin] = value
        return self._copies[value, need]


def _coarser(cuts: Cuts, size: int) -> Cuts:
    """Each `size` tiles become one, on the core that has the first of them."""
    return tuple(range(ceil_div(cut.start, size), ceil_div(cut.stop, size)) for cut in cuts)


def _finer(cuts: Cuts, size: int, tiles: int) -> Cuts:
    return tuple(range(min(cut.start * size, tiles), min(cut.stop * size, tiles)) for cut in cuts)


def _hulls(each: Pass, cuts: Cuts) -> dict[Value, Cuts]:
    """For each operand, the tiles from the first to the last that each core reads to do its `cuts`."""
    by_rank = []
    for cut in cuts:
        read: dict[Value, list[int]] = {view.value: [] for view in each.views}
        for sweep in each.sweeps:
            if own := cut if each.reduces else within(each, sweep, cut):
                for view in sweep.views:
                    read[view.value] += [view.tile_at(own[0]), view.tile_at(own[-1])]
        by_rank.append({value: _hull(tiles) for value, tiles in read.items()})
    return {value: tuple(hulls[value] for hulls in by_rank) for value in by_rank[0]}


def _hull(tiles: list[int]) -> range:
    return range(min(tiles), max(tiles) + 1) if tiles else range(0)


def _reading(each: Pass, operands: dict[Value, Value]) -> Pass:
    """The pass, with other values in the place of its operands."""

    def moved(action: Any) -> Action:
        sources = (replace(s, value=operands[s.value]) if isinstance(s, View) else s for s in action.sources)
        changed: Action = replace(action, sources=tuple(sources))
        return changed

    def sweeps(run: Run) -> tuple[Sweep, ...]:
        return tuple(replace(sweep, actions=tuple(map(moved, sweep.actions))) for sweep in run.sweeps)

    return replace(each, runs=tuple(replace(run, sweeps=sweeps(run)) for run in each.runs))
