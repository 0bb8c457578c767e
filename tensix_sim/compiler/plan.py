"""Gathers passes into launches, and gives each value that a launch touches its place in L1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, islice, takewhile
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.actions import Scaler, Source
from tensix_sim.compiler.graph import RUN_TILES, Value, View, names_of
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.passes import Pass, Sweep
from tensix_sim.compiler.schedule import Target, smaller_sizes
from tensix_sim.compiler.stage import Work
from tensix_sim.numerics import Format, ceil_div

_MOST_ACTIONS = 200  # in a launch, which keeps it quick to plan and to record on every core
_LOOKAHEAD = 6  # passes past the last that fitted; a longer launch may spill less, and so fit again


class Keep(IntEnum):
    """How much of what it reads from tensors a launch keeps in L1. Each level includes those below."""

    NOTHING = 0
    INVARIANTS = 1  # read once for all rows
    ROWS = 2  # those that are used more than once
    ROWS_AHEAD = 3  # with room for the reader to fetch the next


@dataclass(eq=False)
class Buffer:
    """A circular buffer that is pushed and popped `batch` pages at a time, `depth` times over."""

    name: str
    format: Format
    batch: int
    depth: int = 1
    direct: bool = False
    on: Home | None = None  # the sharded tensor whose memory it is

    @property
    def bytes(self) -> int:
        return 0 if self.on else self.batch * self.depth * self.format.tile_bytes


def declare_buffers(program: tt.Program, buffers: Iterable[Buffer]) -> list[tt.CircularBuffer]:
    """The buffers in that launch. One whose name is taken gets a number."""
    declared: list[tt.CircularBuffer] = []
    for b in buffers:
        taken = {cb.name for cb in declared}
        name = next(
            n for n in chain([b.name], (f"{b.name}.{k}" for k in range(2, len(taken) + 2))) if n not in taken
        )
        tensor = b.on.declare(program) if b.on else None
        pages = b.batch * b.depth
        declared.append(
            program.circular_buffer(name, b.format, pages, unpack_to_dest=b.direct, tensor=tensor)
        )
    return declared


@dataclass(frozen=True, eq=False)
class Held:
    """A whole row that is in L1 from pass `first` to pass `last`, or for good."""

    value: Value
    buffer: Buffer
    first: Pass
    last: Pass
    is_loaded: bool
    is_permanent: bool


class Sink(NamedTuple):
    """A buffer that the writer drains into a value's output, or else into its home."""

    buffer: Buffer
    value: Value
    output: Home | None = None

    @property
    def home(self) -> Home:
        return self.output or self.value.home

    @property
    def line(self) -> int:
        return self.value.store_line if self.output else self.value.line


class Share(NamedTuple):
    """One core's rows of tiles, and its columns of tiles if the rows are split too."""

    rows: range
    columns: range | None


class Plan:
    """The buffers of one launch. `spilled` are its values that a later launch reads.

    A core takes `stack` rows of tiles at once. If that is several, a block runs down them, not along one.
    """

    def __init__(
        self,
        passes: Sequence[Pass],
        spilled: set[Value],
        target: Target,
        rows: int,
        sizes: tuple[int, int, Keep],
    ) -> None:
        self.passes, self.spilled, self.target = passes, spilled, target
        self.block, self.depth, self.keep = sizes
        self.rows = 1 if passes[0].value.invariant else rows
        self.width = max(each.value.tiles for each in passes)
        self.parts = max(1, min(self.width, target.cores // self.rows)) if self._is_elementwise() else 1
        self.stack = min(self.block, ceil_div(self.rows, target.cores)) if self._is_one_tile_wide() else 1
        self.buffers: list[Buffer] = []
        self.held: dict[tuple[Value, bool], Held] = {}
        self.scalers: dict[Scaler, Buffer] = {}
        self.streams: dict[Sweep, dict[View, Buffer]] = {}
        self.sinks: dict[Pass, list[Sink]] = {}
        self.rereads: list[Value] = []
        self._reads_all_it_holds = True
        self._hold_rows()
        self._add_streams()

    @property
    def bytes(self) -> int:
        return sum(buffer.bytes for buffer in self.buffers)

    @property
    def fits(self) -> bool:
        has_room = self.bytes <= self.target.l1_bytes and len(self.buffers) <= self.target.buffers
        return has_room and self._reads_all_it_holds

    @property
    def name(self) -> str:
        lines = sorted(action.line for each in self.passes for s in each.sweeps for action in s.actions)
        return f"line {lines[0]}" if lines[0] == lines[-1] else f"lines {lines[0]}-{lines[-1]}"

    def notes(self) -> Iterator[str]:
        if self.passes[0].value.invariant:
            yield "it is the same for every row, so it is computed once"
        if self.rereads:
            yield f"rows of {names_of(self.rereads)} are streamed for each use: L1 has no room for them"
        if self.parts > 1:
            yield f"each row of tiles is split among {self.parts} cores"

    def shares(self) -> list[Share]:
        """By `core.index`; a core past the end has no work."""
        if self.parts == 1:
            return [Share(r, None) for r in tt.split_work_to_cores(self.target.schedule.grid, self.rows) if r]
        parts = tt.split_work_to_cores((self.parts, 1), self.width)
        return [Share(range(row, row + 1), columns) for row in range(self.rows) for columns in parts]

    def block_of(self, each: Pass) -> int:
        return min(self.block, RUN_TILES) if each.value.op == "sum_runs" else self.block

    def held_for(self, each: Pass, view: View) -> Held | None:
        return self.held.get((view.value, each.reads_direct(view.value)))

    def buffer_for(self, each: Pass, sweep: Sweep, source: Source) -> Buffer:
        if isinstance(source, Scaler):
            return self.scalers[source]
        held = self.held_for(each, source)
        return held.buffer if held else self.streams[sweep][source]

    def _is_elementwise(self) -> bool:
        """Whether cores can share a row: no tile needs another column's, and no scalar is written."""
        for each in self.passes:
            value = each.value
            is_written = value.output or value in self.spilled
            if not value.is_tilewise or (value.tiles != self.width and (value.tiles > 1 or is_written)):
                return False
            if not all(view.is_whole or not view.step for view in each.views):
                return False
        return True

    def _is_one_tile_wide(self) -> bool:
        """Whether each pass takes one tile of each operand to one tile of its value."""
        return all(
            each.value.is_tilewise and all(v.value.tiles == 1 for v in (each.value.whole(), *each.views))
            for each in self.passes
        )

    def _tiles(self, count: int) -> int:
        """The most that one core takes at once of `count` adjacent tiles, in all the rows of a stack."""
        if self.stack > 1:
            return self.stack
        return count if self.parts == 1 else min(count, ceil_div(self.width, self.parts))

    def _new(self, name: str, fmt: Format, batch: int, depth: int = 1, direct: bool = False) -> Buffer:
        self.buffers.append(Buffer(name, fmt, batch, depth, direct))
        return self.buffers[-1]

    def _hold_rows(self) -> None:
        uses: dict[tuple[Value, bool], list[tuple[int, View]]] = defaultdict(list)
        for place, each in enumerate(self.passes):
            for view in each.views:
                uses[view.value, each.reads_direct(view.value)].append((place, view))
        computed = {each.value: place for place, each in enumerate(self.passes)}
        busy_until: dict[Buffer, int] = {}
        for key in sorted(uses, key=lambda key: computed.get(key[0], -1)):
            value, direct = key
            views, first, last = [view for _, view in uses[key]], uses[key][0][0], uses[key][-1][0]
            tiles, is_permanent = self._tiles(value.tiles), False
            if value in computed:
                first = computed[value]
                self._reads_all_it_holds &= _covers(views, self.target)
                alike = (
                    b for b in busy_until if (b.format, b.batch, b.direct) == (value.format, tiles, direct)
                )
                free = next((buffer for buffer in alike if busy_until[buffer] < first), None)
                buffer = free or self._new(value.name, value.format, tiles, direct=direct)
                busy_until[buffer] = last
            elif level := self._level_to_hold(value, views):
                if self.keep < level and all(view.step for view in views):
                    self.rereads.append(value)
                    continue
                is_permanent = level is Keep.INVARIANTS
                depth = self.depth if self.keep is Keep.ROWS_AHEAD and not is_permanent else 1
                batch = 1 if is_permanent and self.stack > 1 else tiles
                buffer = self._new(value.name, value.format, batch, depth, direct)
            else:
                continue
            span = (self.passes[first], self.passes[last])
            self.held[key] = Held(value, buffer, *span, value not in computed, is_permanent)

    def _level_to_hold(self, value: Value, views: list[View]) -> Keep:
        """From which level on a row from a tensor is held; `NOTHING` if that would gain nothing."""
        if value.invariant and self.rows > 1:
            return Keep.INVARIANTS
        is_reread = any(not view.step for view in views) or sum(view.tiles for view in views) > value.tiles
        return Keep.ROWS if is_reread and _covers(views, self.target) else Keep.NOTHING

    def _add_streams(self) -> None:
        shared: dict[tuple[Value, bool, int], Buffer] = {}
        for each in self.passes:
            for sweep in each.sweeps:
                self._add_inputs(each, sweep, shared)
            value = each.value
            batch = 1 if each.reduces else min(self.block, self._tiles(max(s.count for s in each.sweeps)))
            self.sinks[each] = []
            if output := value.output:
                buffer = self._new(output.name, output.format, batch, self.depth)
                self.sinks[each].append(Sink(buffer, value, output))
            if value in self.spilled:
                buffer = self._new(f"{value.name}.spill", value.format, batch, self.depth)
                self.sinks[each].append(Sink(buffer, value))

    def _add_inputs(self, each: Pass, sweep: Sweep, shared: dict[tuple[Value, bool, int], Buffer]) -> None:
        streams = self.streams[sweep] = {}
        for source in sweep.sources:
            if isinstance(source, Scaler):
                if source not in self.scalers:
                    self.scalers[source] = self._new("scaler", source.format, 1)
            elif not self.held_for(each, source):
                value, direct = source.value, each.reads_direct(source.value)
                key = (value, direct, sum(view.value is value for view in streams))
                if key not in shared:
                    shared[key] = self._new(value.name, value.format, 1, self.depth, direct)
                buffer = streams[source] = shared[key]
                buffer.batch = max(buffer.batch, min(self.block_of(each), self._tiles(sweep.count)))


def _covers(views: list[View], target: Target) -> bool:
    """Whether the views read every tile of their value. A row too wide to hold is not worth examining."""
    value = views[0].value
    if any(view.is_whole for view in views) or value.tiles * value.format.tile_bytes > target.l1_bytes:
        return True
    return len({tile for view in views for tile in view.tiles_read()}) == value.tiles


def next_passes(work: Work) -> list[Pass]:
    """Those that one launch could take: up to a value with its own launch, a change of Dst's width, or a
    load of what they store.
    """
    kind = (work.next.invariant, work.next.format)
    alike = takewhile(lambda v: not v.own_launch and (v.invariant, v.format) == kind, work.pending)
    passes = [work.passes[value] for value in islice(alike, _MOST_ACTIONS)]
    passes = list(takewhile(lambda each: not each.loads_any(other.value for other in passes), passes))
    return passes[: _most_passes(passes)]


def plan_launch(work: Work) -> Plan:
    """The launch that takes as many of the next passes as fit."""
    passes, target = next_passes(work), work.target

    def plan(count: int, block: int, depth: int, keep: Keep) -> Plan:
        spilled = work.read_outside([each.value for each in passes[:count]])
        return Plan(passes[:count], spilled, target, work.layout.tile_rows, (block, depth, keep))

    for block, depth in smaller_sizes(target.block, target.depth):
        if (first := plan(1, block, depth, Keep.NOTHING)).fits:
            break
    else:
        raise target.overflow(first.name, work.next.line, first.bytes, len(first.buffers))
    count = 1
    for tried in range(2, len(passes) + 1):
        if tried <= count + _LOOKAHEAD and plan(tried, block, depth, Keep.NOTHING).fits:
            count = tried
    return next(best for keep in reversed(Keep) if (best := plan(count, block, depth, keep)).fits)


def _most_passes(passes: Sequence[Pass]) -> int:
    actions = 0
    for count, each in enumerate(passes):
        actions += sum(len(sweep.actions) + 2 for sweep in each.sweeps)
        if actions > _MOST_ACTIONS:
            return count
    return len(passes)
