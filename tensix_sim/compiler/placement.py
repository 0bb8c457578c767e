"""Which core takes which tiles in a launch of passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.feeds import Place
from tensix_sim.compiler.graph import Value
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.passes import Pass, Sweep
from tensix_sim.compiler.shards import Region, shards

Cuts = tuple[range, ...]
"""The tiles of a row that each core of a team takes, by rank."""


class Share(NamedTuple):
    """One core's rows of tiles, and its place in the team that takes those rows together."""

    rows: range
    rank: int
    team: tuple[Place, ...]


@dataclass(frozen=True)
class Placement:
    """Every core of a team has the whole of a value that is not in `cuts`.

    `received` has the values that arrive from other cores, with those that they are copies of. `folded` has,
    for a maximum that each core takes of its own part, those parts.
    """

    grid: tuple[int, int]
    shares: Mapping[Place, Share]
    cuts: Mapping[Value, Cuts] = field(default_factory=dict)
    received: Mapping[Value, Value] = field(default_factory=dict)
    folded: Mapping[Value, Cuts] = field(default_factory=dict)

    @property
    def most_rows(self) -> int:
        return max(len(share.rows) for share in self.shares.values())

    def columns(self, value: Value, rank: int) -> range:
        return self.cuts[value][rank] if value in self.cuts else range(value.tiles)

    def most_tiles(self, value: Value) -> int:
        return max(map(len, self.cuts[value])) if value in self.cuts else value.tiles

    def is_broadcast(self, twin: Value) -> bool:
        """Whether a received value goes from the root to all of its team."""
        origin = self.cuts[self.received[twin]]
        return not any(origin[1:]) and all(cut == origin[0] for cut in self.cuts[twin])

    def lies_in_place(self, value: Value, home: Home) -> bool:
        """Whether each core's shard of `home` is just what it takes of the value."""
        if not (own := shards(home, self.grid)):
            return False
        taken = {core: (share.rows, self.columns(value, share.rank)) for core, share in self.shares.items()}
        return own == {core: region for core, region in taken.items() if region[1]}


def in_teams(rows: Sequence[range], teams: Sequence[Sequence[Place]]) -> dict[Place, Share]:
    return {
        core: Share(own, rank, tuple(team))
        for own, team in zip(rows, teams, strict=False)
        for rank, core in enumerate(team)
    }


def in_turn(rows: int, parts: int, grid: tuple[int, int]) -> dict[Place, Share]:
    """As many teams of `parts` cores as the grid has, taken row by row."""
    cores = [(x, y) for y in range(grid[1]) for x in range(grid[0])]
    teams = [cores[first : first + parts] for first in range(0, len(cores) - parts + 1, parts)]
    return in_teams(even_parts(rows, len(teams)), teams)


def even_parts(total: int, parts: int) -> Cuts:
    return tuple(tt.split_work_to_cores((min(parts, total), 1), total))


class Sharded(NamedTuple):
    """The teams and the parts of a row that a tensor's shards make."""

    name: str
    shares: dict[Place, Share]
    parts: Cuts


def leading_shards(passes: Sequence[Pass], rows: int, grid: tuple[int, int]) -> Sharded | None:
    """Those of the first full-sized tensor that the passes read or write and that is sharded."""
    homes = [view.value.home for each in passes for view in each.views if view.value.op == "load"]
    homes += [each.value.output for each in passes if each.value.output]
    for home in homes:
        if (home.tile_rows, home.tile_columns) == (rows, widest(passes)) and (own := shards(home, grid)):
            return _as_teams(home.name, own)
    return None


def _as_teams(name: str, regions: dict[Place, Region]) -> Sharded:
    teams: dict[range, list[Place]] = {}
    for core, (rows, _) in regions.items():
        teams.setdefault(rows, []).append(core)
    parts = tuple(dict.fromkeys(columns for _, columns in regions.values()))
    return Sharded(name, in_teams(list(teams), list(teams.values())), parts)


def common(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))


def shift_of(each: Pass, sweep: Sweep) -> int:
    """What to add to a tile of the sweep to get the tile of the pass's value that it becomes."""
    return sum(earlier.count for earlier in each.sweeps[: each.sweeps.index(sweep)]) - sweep.first


def within(each: Pass, sweep: Sweep, columns: range) -> range:
    """The tiles of the sweep that become those `columns` of the value."""
    shift = shift_of(each, sweep)
    return common(
        range(sweep.first, sweep.first + sweep.count), range(columns.start - shift, columns.stop - shift)
    )


def widest(passes: Sequence[Pass]) -> int:
    return max(value.tiles for each in passes for value in (each.value, *(v.value for v in each.views)))
