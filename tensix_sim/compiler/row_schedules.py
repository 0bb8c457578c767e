"""The named schedules for passes. They differ in which core takes which tiles."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from tensix_sim import metal as tt
from tensix_sim.compiler.feeds import Place
from tensix_sim.compiler.graph import RUN_TILES, Value
from tensix_sim.compiler.passes import Pass
from tensix_sim.compiler.placement import (
    Cuts,
    Placement,
    Sharded,
    Share,
    even_parts,
    in_teams,
    in_turn,
    leading_shards,
    widest,
)
from tensix_sim.compiler.plan import Keep, Plan, Sizes
from tensix_sim.compiler.row_launch import row_launch
from tensix_sim.compiler.row_parts import RowParts, Unsplittable
from tensix_sim.compiler.schedule import smaller_sizes
from tensix_sim.compiler.shards import runs_of
from tensix_sim.compiler.stage import Declined, NamedSchedule, Stage, Work
from tensix_sim.numerics import ceil_div

_MOST_ACTIONS = 200  # in a launch, which keeps it quick to plan and to record on every core
_LOOKAHEAD = 6  # passes past the last that fitted; a longer launch may spill less, and so fit again
_MOST_GATHERS = 6  # each takes two of a launch's 16 semaphores, and broadcasts take three in all
_EXCHANGE_TILES = 12  # a row's exchanges take about as long as the work on so many of its tiles
_ROW_TILES = 4  # and the scalar work of a row that is not split
_SHORTEST_SPLIT_ROW = 8 * RUN_TILES
_FEWEST_PARTS = 4
_WORTH_OF_A_SHARD = 2  # the busiest core may have this much more to do, if the tensor then stays put
_WORTH_A_SPLIT = 0.9
_CROWD = 32  # cores: so many keep DRAM busy with a few tiles each, and longer bursts only jam the NoC
_CROWDED_SHARE = 4  # so each of them streams this part of a block


class _RowStage:
    def __init__(self, work: Work, plan: Plan, reason: str) -> None:
        self._work, self._plan, self.reason = work, plan, reason
        self.values = [each.value for each in plan.passes if each.value in work.passes]
        self.bytes, self.block, self.depth = plan.bytes, plan.block, plan.depth
        if _streams_in_a_crowd(work, plan):
            sizes = Sizes(ceil_div(plan.block, _CROWDED_SHARE), plan.depth, plan.keep)
            self._plan = Plan(plan.passes, plan.spilled, plan.target, plan.placement, sizes)

    def notes(self) -> Iterator[str]:
        yield from self._plan.notes()
        if self._plan.block != self.block:
            yield f"so many cores stream at once that each moves its tiles {self._plan.block} at a time"

    def launches(self) -> list[tt.Program]:
        return [row_launch(self._plan, self._work.layout)]


def _streams_in_a_crowd(work: Work, plan: Plan) -> bool:
    streams = any(plan.streams.values()) or any(plan.sinks.values())
    return streams and len(plan.placement.shares) >= _CROWD and _is_elementwise(work, plan.passes)


def _next_passes(work: Work) -> list[Pass]:
    """Up to a value with its own launch, a change of Dst's width, or a load of what they store."""
    passes: list[Pass] = []
    kind, actions = (work.next.invariant, work.next.format), 0
    for value in work.pending:
        each = work.passes.get(value)
        if not each or (value.invariant, value.format) != kind or each.loads_any(p.value for p in passes):
            break
        actions += sum(len(sweep.actions) + 2 for sweep in each.sweeps)
        if passes and actions > _MOST_ACTIONS:
            break
        passes.append(each)
    return passes


def _rows_of(work: Work) -> int:
    return 1 if work.next.invariant else work.layout.tile_rows


def _spilled(work: Work, passes: Sequence[Pass]) -> set[Value]:
    return work.read_outside([each.value for each in passes])


def _fullest(plan: Callable[[Sizes], Plan], block: int, depth: int) -> Plan | None:
    """The plan that fits and keeps most in L1."""
    return next((best for keep in reversed(Keep) if (best := plan(Sizes(block, depth, keep))).fits), None)


def _longest_launch(work: Work, place: Callable[[Sequence[Pass]], Placement]) -> Plan:
    """The launch that takes as many of the next passes as fit."""
    passes, target = _next_passes(work), work.target

    def plan(count: int, sizes: Sizes) -> Plan:
        return Plan(passes[:count], _spilled(work, passes[:count]), target, place(passes[:count]), sizes)

    for block, depth in smaller_sizes(target.block, target.depth):
        if (first := plan(1, sizes := Sizes(block, depth, Keep.NOTHING))).fits:
            break
    else:
        raise target.overflow(first.name, work.next.line, first.bytes, len(first.buffers))
    count = 1
    for tried in range(2, len(passes) + 1):
        if tried <= count + _LOOKAHEAD and plan(tried, sizes).fits:
            count = tried
    return _fullest(partial(plan, count), block, depth) or first


def _is_elementwise(work: Work, passes: Sequence[Pass]) -> bool:
    """Whether cores can share a row unaided: no tile needs another column's, and no scalar is written."""
    width, spilled = widest(passes), _spilled(work, passes)
    for each in passes:
        value = each.value
        is_written = value.output or value in spilled
        if not value.is_tilewise or (value.tiles != width and (value.tiles > 1 or is_written)):
            return False
        if not all(view.is_whole or (not view.step and view.value.tiles == 1) for view in each.views):
            return False
    return True


def _elementwise(work: Work, passes: Sequence[Pass], shares: dict[Place, Share], parts: Cuts) -> Placement:
    values = (value for each in passes for value in (each.value, *(view.value for view in each.views)))
    cuts = {value: parts for value in values if value.tiles > 1 and len(parts) > 1}
    return Placement(work.target.schedule.grid, shares, cuts)


def _even_load(rows: int, width: int, parts: int, cores: int) -> int:
    """The tiles of the busiest core."""
    return ceil_div(rows, cores // parts) * ceil_div(width, parts)


def _usable_shards(work: Work, passes: Sequence[Pass]) -> Sharded | None:
    """The leading tensor's shards, if the passes can run on them with no exchange and no great imbalance."""
    rows, width = _rows_of(work), widest(passes)
    sharded = leading_shards(passes, rows, work.target.schedule.grid)
    if not sharded or (len(sharded.parts) > 1 and not _is_elementwise(work, passes)):
        return None
    load = max(len(share.rows) for share in sharded.shares.values()) * len(sharded.parts[0])
    even = _even_load(rows, width, _best_parts(work, passes), work.target.cores)
    return sharded if load <= _WORTH_OF_A_SHARD * even else None


def _best_parts(work: Work, passes: Sequence[Pass]) -> int:
    """Among how many cores to split each row of tiles, so that the busiest has least to do."""
    rows, width, cores, best = _rows_of(work), widest(passes), work.target.cores, 1
    for parts in range(2, min(width, cores) + 1) if _is_elementwise(work, passes) else ():
        if _even_load(rows, width, parts, cores) < _WORTH_A_SPLIT * _even_load(rows, width, best, cores):
            best = parts
    return best


def _unaided(work: Work, passes: Sequence[Pass]) -> Placement:
    """The placement in which no core needs another's tiles."""
    if sharded := _usable_shards(work, passes):
        return _elementwise(work, passes, sharded.shares, sharded.parts)
    parts = _best_parts(work, passes)
    shares = in_turn(_rows_of(work), parts, work.target.schedule.grid)
    return _elementwise(work, passes, shares, even_parts(widest(passes), parts))


def _on_shards(work: Work) -> Stage | Declined:
    if not leading_shards(_next_passes(work), _rows_of(work), work.target.schedule.grid):
        return Declined()
    plan = _longest_launch(work, partial(_unaided, work))
    if sharded := _usable_shards(work, plan.passes):
        return _RowStage(work, plan, f"each core works on the tiles of {sharded.name} that it holds")
    return Declined("the shards cut rows that the work needs whole, or leave most cores idle")


def _by_tiles(work: Work) -> Stage | Declined:
    if work.target.cores == 1:
        return Declined()
    plan = _longest_launch(work, partial(_unaided, work))
    if (parts := _best_parts(work, plan.passes)) == 1:
        return Declined()
    return _RowStage(
        work, plan, f"the work is elementwise, so each row of tiles is split among {parts} cores"
    )


def _by_rows(work: Work) -> Stage:
    plan = _longest_launch(work, partial(_unaided, work))
    cores = len(plan.placement.shares)
    return _RowStage(work, plan, f"each core takes whole rows of tiles, and {cores} can be kept busy")


def _long_row_teams(rows: int, width: int, grid: tuple[int, int]) -> tuple[dict[Place, Share], Cuts] | None:
    """A team for each row of tiles, in a band of the grid's rows or side by side in one of them."""
    across, down = ceil_div(rows, grid[1]), max(1, grid[1] // rows)
    each = grid[0] // across
    if width < _SHORTEST_SPLIT_ROW or each * down < _FEWEST_PARTS:
        return None
    runs = ceil_div(width, RUN_TILES * each * down)
    paired = 1 << max(0, runs.bit_length() - 2)  # so that the first levels of a sum's tree stay on one core
    parts = tuple(runs_of(width, ceil_div(runs, paired) * paired * RUN_TILES))
    corners = [(row % across * each, row // across * down) for row in range(rows)]
    teams = [[(x + rank % each, y + rank // each) for rank in range(len(parts))] for x, y in corners]
    return in_teams(even_parts(rows, rows), teams), parts


def _by_row_parts(work: Work) -> Stage | Declined:
    passes, rows, target = _next_passes(work), _rows_of(work), work.target
    width, grid = widest(passes), target.schedule.grid
    if _is_elementwise(work, passes):
        return Declined()
    sharded = leading_shards(passes, rows, grid)
    if sharded and len(sharded.parts) > 1:
        shares, parts, why = sharded.shares, sharded.parts, f"{sharded.name} is sharded along its rows"
        load = max(len(share.rows) for share in shares.values()) * (len(parts[0]) + _EXCHANGE_TILES)
        if load > _WORTH_OF_A_SHARD * _even_load(rows, width + _ROW_TILES, 1, target.cores):
            return Declined("the exchanges for each row would take longer than reading whole rows")
    elif teams := _long_row_teams(rows, width, grid):
        (shares, parts), why = teams, "the rows are long and few"
    else:
        return Declined()
    for in_stages in (True, False):
        try:
            split = RowParts(passes, parts, in_stages)
        except Unsplittable as obstacle:
            return Declined(str(obstacle))
        placement = split.placement(grid, shares)
        if (gathers := sum(not placement.is_broadcast(twin) for twin in placement.received)) <= _MOST_GATHERS:
            break
    else:
        return Declined(f"it would gather {gathers} times, and there are semaphores for {_MOST_GATHERS}")
    plan = partial(Plan, split.passes, _spilled(work, passes), target, placement)
    if not (best := _fullest(plan, target.block, target.depth)):
        return Declined("a core's part of a row does not fit in its L1")
    return _RowStage(work, best, f"{why}, so {len(parts)} cores share each row")


ROW_SCHEDULES = (
    NamedSchedule("row-parts", _by_row_parts),
    NamedSchedule("shards", _on_shards),
    NamedSchedule("tiles", _by_tiles),
    NamedSchedule("rows", _by_rows),
)
