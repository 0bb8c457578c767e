"""What the three kernels of a launch of passes share: they walk the same rows, sweeps and blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from tensix_sim import metal as tt
from tensix_sim.compiler.graph import RUN_TILES, Value
from tensix_sim.compiler.layout import Home, RowLayout
from tensix_sim.compiler.loops import blocks
from tensix_sim.compiler.passes import Pass, Sweep
from tensix_sim.compiler.plan import Buffer, Plan, Share


@dataclass
class Kernel(ABC):
    """One kernel on one core."""

    plan: Plan
    layout: RowLayout
    file: str
    cb: Mapping[Buffer, tt.CircularBuffer]
    tensors: Mapping[Home, tt.Tensor]
    dst_slots: int
    share: Share
    height: int = field(default=1, init=False)  # how many rows of tiles the present turn of `rows` takes

    @abstractmethod
    def record(self) -> None: ...

    def at(self, line: int) -> AbstractContextManager[None]:
        return tt.source(self.file, line)

    def rows(self) -> Iterator[tt.Index]:
        """The first row of tiles of each stack."""
        for row, height in blocks(len(self.share.rows), self.plan.stack):
            self.height = height
            yield self.share.rows.start + row

    def row_start(self, home: Home, row: tt.Index) -> tt.Index:
        return self.layout.tile_row(home, row) * self.tensors[home].tile_cols

    def position(self, tile: tt.Index) -> tuple[tt.Index, tt.Index]:
        """How far down the stack, and how far along the row, a tile of `blocks` is."""
        return (tile, 0) if self.plan.stack > 1 else (0, tile)

    def columns(self, value: Value) -> range:
        """This core's tiles of a value."""
        return self.share.columns if self.share.columns and value.tiles > 1 else range(value.tiles)

    def span(self, each: Pass, sweep: Sweep) -> range:
        """This core's tiles of a sweep."""
        whole = range(sweep.first, sweep.first + sweep.count)
        own = self.columns(each.value) if self.share.columns else whole
        return range(max(whole.start, own.start), min(whole.stop, own.stop))

    def blocks(self, each: Pass, sweep: Sweep, repeat: tt.Index = 0) -> Iterator[tuple[tt.Index, int]]:
        """The first tile and the size of each of this core's blocks."""
        span = range(self.height) if self.plan.stack > 1 else self.span(each, sweep)
        for start, size in blocks(len(span), self.plan.block_of(each)):
            yield span.start + repeat * RUN_TILES + start, size
