"""Gives each value that a launch of passes touches its place in L1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.actions import Scaler, Source
from tensix_sim.compiler.graph import RUN_TILES, Value, View, names_of
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.passes import Pass, Sweep
from tensix_sim.compiler.placement import Placement
from tensix_sim.compiler.schedule import Target
from tensix_sim.compiler.shards import shard_shape
from tensix_sim.numerics import Format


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


class Sizes(NamedTuple):
    block: int
    depth: int
    keep: Keep


class Plan:
    """The buffers of one launch. `spilled` are its values that a later launch reads.

    A core takes `stack` rows of tiles at once. If that is several, a block runs down them, not along one.
    `sent` has, for each value that is received, the buffer that it leaves from. `in_place` has the buffers
    that are an output's shards.
    """

    def __init__(
        self, passes: Sequence[Pass], spilled: set[Value], target: Target, placement: Placement, sizes: Sizes
    ) -> None:
        self.passes, self.spilled, self.target, self.placement = passes, spilled, target, placement
        self.block, self.depth, self.keep = sizes
        self._shards = self._usable_shards()
        self.stack = self._stack() if self._is_one_tile_wide() else 1
        self.buffers: list[Buffer] = []
        self.held: dict[tuple[Value, bool], Held] = {}
        self.scalers: dict[Scaler, Buffer] = {}
        self.streams: dict[Sweep, dict[View, Buffer]] = {}
        self.sinks: dict[Pass, list[Sink]] = {}
        self.sent: dict[Value, Buffer] = {}
        self.in_place: dict[Value, Buffer] = {}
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
        if shards := [buffer.on.name for buffer in self.buffers if buffer.on]:
            yield f"each core uses its shard of {', '.join(shards)} where it lies"

    def block_of(self, each: Pass) -> int:
        return min(self.block, RUN_TILES) if each.value.op == "sum_runs" else self.block

    def held_for(self, each: Pass, view: View) -> Held | None:
        return self.held.get((view.value, each.reads_direct(view.value)))

    def buffer_for(self, each: Pass, sweep: Sweep, source: Source) -> Buffer:
        if isinstance(source, Scaler):
            return self.scalers[source]
        held = self.held_for(each, source)
        return held.buffer if held else self.streams[sweep][source]

    def _usable_shards(self) -> dict[Home, tuple[int, int]]:
        """The shape of the shards of each tensor that lies just where its tiles are used."""
        loads = {
            view.value: view.value.home
            for each in self.passes
            for view in each.views
            if view.value.op == "load"
        }
        stores = {
            each.value: each.value.output for each in self.passes if each.value.output and not each.reduces
        }
        return {
            home: shape
            for value, home in (loads | stores).items()
            if (shape := shard_shape(home, self.placement.grid)) and self.placement.lies_in_place(value, home)
        }

    def _stack(self) -> int:
        """Whole stacks fill a shard, whose pages are those of its buffer."""
        most = min(self.block, self.placement.most_rows)
        heights = [height for height, _ in self._shards.values()]
        return max(stack for stack in range(1, most + 1) if not any(height % stack for height in heights))

    def _on_shard(self, value: Value, home: Home, direct: bool = False) -> Buffer | None:
        """The buffer that is the value's shard, if it lies in place and has none yet."""
        if home not in self._shards or any(buffer.on is home for buffer in self.buffers):
            return None
        if not self.placement.lies_in_place(value, home):
            return None
        height, width = self._shards[home]
        self.buffers.append(
            Buffer(home.name, home.format, width * self.stack, height // self.stack, direct, home)
        )
        return self.buffers[-1]

    def _is_one_tile_wide(self) -> bool:
        """Whether each pass takes one tile of each operand to one tile of its value."""
        return all(
            each.value.is_tilewise and all(v.value.tiles == 1 for v in (each.value.whole(), *each.views))
            for each in self.passes
        )

    def _tiles(self, value: Value, count: int) -> int:
        """The most that one core takes at once of `count` tiles that serve `value`, in a whole stack."""
        if self.stack > 1:
            return self.stack
        return min(count, self.placement.most_tiles(value)) if value in self.placement.cuts else count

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
            tiles, is_permanent, is_loaded = self._tiles(value, value.tiles), False, False
            if value in computed:
                first = computed[value]
                self._reads_all_it_holds &= _covers(views, self.target)
                alike = (
                    b for b in busy_until if (b.format, b.batch, b.direct) == (value.format, tiles, direct)
                )
                free = next((buffer for buffer in alike if busy_until[buffer] < first), None)
                buffer = free or self._new(value.name, value.format, tiles, direct=direct)
                busy_until[buffer] = last
            elif origin := self.placement.received.get(value):
                self._reads_all_it_holds &= _covers(views, self.target) and value not in self.sent
                buffer = self._new(f"{value.name}.received", value.format, tiles, direct=direct)
                self.sent[value] = self._new(
                    f"{value.name}.sent", value.format, self.placement.most_tiles(origin)
                )
            elif (
                value.op == "load"
                and _covers(views, self.target)
                and (shard := self._on_shard(value, value.home, direct))
            ):
                buffer = shard
            elif level := self._level_to_hold(value, views):
                if self.keep < level and all(view.step for view in views) and not self.placement.received:
                    self.rereads.append(value)
                    continue
                is_permanent, is_loaded = level is Keep.INVARIANTS, True
                depth = self.depth if self.keep is Keep.ROWS_AHEAD and not is_permanent else 1
                batch = 1 if is_permanent and self.stack > 1 else tiles
                buffer = self._new(value.name, value.format, batch, depth, direct)
            else:
                continue
            span = (self.passes[first], self.passes[last])
            self.held[key] = Held(value, buffer, *span, is_loaded, is_permanent)

    def _level_to_hold(self, value: Value, views: list[View]) -> Keep:
        """From which level on a row from a tensor is held; `NOTHING` if that would gain nothing."""
        if not _covers(views, self.target):
            self._reads_all_it_holds &= not self.placement.received
            return Keep.NOTHING
        if value.invariant and not self.passes[0].value.invariant:
            return Keep.INVARIANTS
        if self.placement.received:  # a reader that waits for other cores can stream nothing meanwhile
            return Keep.ROWS
        is_reread = any(not view.step for view in views) or sum(view.tiles for view in views) > value.tiles
        return Keep.ROWS if is_reread else Keep.NOTHING

    def _add_streams(self) -> None:
        shared: dict[tuple[Value, bool, int], Buffer] = {}
        for each in self.passes:
            for sweep in each.sweeps:
                self._add_inputs(each, sweep, shared)
            value = each.value
            batch = (
                1 if each.reduces else min(self.block, self._tiles(value, max(s.count for s in each.sweeps)))
            )
            self.sinks[each] = []
            if value.output and (shard := self._on_shard(value, value.output)):
                self.in_place[value] = shard
            elif output := value.output:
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
                buffer.batch = max(
                    buffer.batch,
                    min(self.block_of(each), self._tiles(value if each.reduces else each.value, sweep.count)),
                )


def _covers(views: list[View], target: Target) -> bool:
    """Whether the views read every tile of their value. A row too wide to hold is not worth examining."""
    value = views[0].value
    if any(view.is_whole for view in views) or value.tiles * value.format.tile_bytes > target.l1_bytes:
        return True
    return len({tile for view in views for tile in view.tiles_read()}) == value.tiles
