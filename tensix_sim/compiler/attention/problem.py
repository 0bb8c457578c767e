"""An attention statement as values, and the sizes that its launch works with."""

import math
from dataclasses import dataclass
from functools import cached_property, partial, reduce

from tensix_sim.compiler.builder import Builder
from tensix_sim.compiler.graph import Value, View
from tensix_sim.compiler.layout import Home, RowLayout, tiles_in
from tensix_sim.compiler.shards import runs_of
from tensix_sim.isa import ops
from tensix_sim.numerics import TILE, ceil_div

# The cuts along the keys set an order of summation, so they depend on the sizes alone.
_SPANS_IN_ALL = 64  # over all groups: cores enough to draw all that DRAM gives
_MOST_SPANS = 16
_SHORTEST_SPAN = 8  # tiles


def attend(
    build: Builder,
    statement: ops.Attention,
    operands: list[View],
    cache: tuple[Home, Home],
    layout: RowLayout,
) -> View:
    """`operands` are the queries and any mask, and `cache` the keys and the values."""
    keys, length = cache[0], cache[1].shape[-1]
    groups, key_tiles = math.prod(keys.shape[:-2]), tiles_in(keys.shape[-2])
    head = layout.rows // groups // int(statement.heads or 1) if statement.causal else 1
    wanted = min(_SPANS_IN_ALL // layout.tile_rows, _MOST_SPANS, key_tiles // _SHORTEST_SPAN)
    span = ceil_div(key_tiles, max(wanted, 1) if head <= TILE else 1)
    spans, stride = ceil_div(key_tiles, span), tiles_in(length) + 2
    result = build.launched(
        "attention",
        *operands,
        params=(float(statement.scale or 0), head, span),
        length=length if spans == 1 else spans * stride * TILE,
        matrices=cache,
        fidelity=statement.fidelity,
    )
    return result if spans == 1 else _merged(build, [result.part(s * stride, length) for s in range(spans)])


def _merged(build: Builder, sums: list[View]) -> View:
    """Each span's weighted sum of values is followed by a tile for its total weight, and one for its peak."""
    totals, peaks = ([each.part(each.tiles + place, 1) for each in sums] for place in (0, 1))
    peak = reduce(partial(build.new, "larger"), peaks)
    weights = [build.new("exp", build.new("sub", own, peak)) for own in peaks]

    def weighted(parts: list[View]) -> View:
        terms = (build.binary("mul", part, weight) for part, weight in zip(parts, weights, strict=True))
        return reduce(partial(build.new, "add"), terms)

    return build.binary("mul", weighted(sums), build.new("recip", weighted(totals)))


@dataclass(frozen=True)
class Problem:
    """The sizes of an "attention" value. Those that are not in tiles say so."""

    value: Value
    layout: RowLayout

    @property
    def queries(self) -> View:
        return self.value.args[0]

    @property
    def mask(self) -> View | None:
        return self.value.args[1] if len(self.value.args) > 1 else None

    @property
    def keys(self) -> Home:
        return self.value.matrices[0]

    @property
    def values(self) -> Home:
        return self.value.matrices[1]

    @property
    def scale(self) -> float:
        return self.value.params[0]

    @property
    def head_length(self) -> int:
        """A causal head's rows; 1 if every row sees every key."""
        return int(self.value.params[1])

    @property
    def seq_length(self) -> int:
        return self.keys.shape[-2]

    @cached_property
    def groups(self) -> int:
        return math.prod(self.keys.shape[:-2])

    @cached_property
    def rows(self) -> int:
        """In one group."""
        return self.layout.tile_rows // self.groups

    @cached_property
    def key_tiles(self) -> int:
        return tiles_in(self.seq_length)

    @cached_property
    def spans(self) -> list[range]:
        """The keys that go to different cores. If there are several, a later launch merges their results."""
        return runs_of(self.key_tiles, int(self.value.params[2]))

    @property
    def out_tiles(self) -> int:
        """What a span gives for each row."""
        return self.value.tiles // len(self.spans)

    def diagonal(self, row: int) -> int:
        """The first tile of keys of which a causal head's row of tiles does not see all."""
        return row + (self.seq_length - self.head_length) // TILE

    @property
    def causal_masks(self) -> int:
        """One for each tile that the diagonal crosses, and one for the tiles past it."""
        return 2 + bool(self.diagonal_shift)

    @property
    def diagonal_shift(self) -> int:
        """The last column of that tile that its first row sees. Past 0, the diagonal crosses two tiles."""
        return (self.seq_length - self.head_length) % TILE
