"""What the three kernels of a launch of passes share: they walk the same rows, sweeps and blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from tensix_sim import metal as tt
from tensix_sim.compiler.actions import Scaler
from tensix_sim.compiler.exchanges import Channel
from tensix_sim.compiler.graph import RUN_TILES, Value
from tensix_sim.compiler.layout import Home, RowLayout
from tensix_sim.compiler.loops import blocks, counted
from tensix_sim.compiler.passes import Pass, Run, Sweep
from tensix_sim.compiler.placement import Share, common, within
from tensix_sim.compiler.plan import Buffer, Plan


@dataclass
class Kernel(ABC):
    """One kernel on one core."""

    plan: Plan
    layout: RowLayout
    file: str
    cb: Mapping[Buffer, tt.CircularBuffer]
    tensors: Mapping[Home, tt.Tensor]
    channels: Mapping[Value, Channel]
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
        return self.plan.placement.columns(value, self.share.rank)

    def scalers(self) -> list[Scaler]:
        """Those that this core's passes use."""
        own = (each for each in self.plan.passes if self.columns(each.value))
        used = {source for each in own for sweep in each.sweeps for source in sweep.sources}
        return [scaler for scaler in self.plan.scalers if scaler in used]

    def runs(self, each: Pass) -> Iterator[tuple[Run, tt.Index]]:
        """This core's runs of a pass, each with the number of its repeat. Only a sum has more than one."""
        own, first = self.columns(each.value), 0
        own = own if each.value.op == "sum_runs" else range(bool(own))
        for run in each.runs:
            repeats = common(range(own.start - first, own.stop - first), range(run.repeats))
            for turn in counted(len(repeats)):
                yield run, repeats.start + turn
            first += run.repeats

    def span(self, each: Pass, sweep: Sweep) -> range:
        """This core's tiles of a sweep."""
        if not each.reduces:
            return within(each, sweep, self.columns(each.value))
        whole, parts = (
            range(sweep.first, sweep.first + sweep.count),
            self.plan.placement.folded.get(each.value),
        )
        return common(whole, parts[self.share.rank]) if parts else whole

    def blocks(self, each: Pass, sweep: Sweep, repeat: tt.Index = 0) -> Iterator[tuple[tt.Index, int]]:
        """The first tile and the size of each of this core's blocks."""
        span = range(self.height) if self.plan.stack > 1 else self.span(each, sweep)
        for start, size in blocks(len(span), self.plan.block_of(each)):
            yield span.start + repeat * RUN_TILES + start, size
