"""Rebuilds, from a trace's events, what one core's threads, buffers, Src banks and Dst held at any cycle."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.trace.model import NONE, THREADS, Events, InstructionInfo, LaunchSummary, Trace

SRC_BANKS = 2
_COMPUTED, _PRODUCT, _MADE = "'", "A*B", "k"
_ENDS_FLIGHT = {"Read": ("read", "full"), "Write": ("write", "full")}  # words in a barrier's name

Absence = Literal["unkept", "later", "foreign"]
"""The trace did not keep them; its instruction wrote another tile first; or this core did not write it."""


class Tile(NamedTuple):
    """`label` is x3 for tile 3 of tensor x, and x3' for what was computed from it."""

    label: str
    value: int  # into Trace.tiles
    instruction: int  # what made it
    absence: Absence = "unkept"  # why it has no values, if it has none


class Counts(NamedTuple):
    """How many pages have been claimed by the producer, handed over and freed, since the launch began."""

    time: int
    claimed: int
    pushed: int
    popped: int


class Cell(NamedTuple):
    state: Literal["free", "filling", "ready"]
    tile: Tile | None


class Zone(NamedTuple):
    start: int
    end: int
    name: str


class Store:
    """The history of a ring of pages: a circular buffer, the banks of a Src register, or Dst's slots.

    A position counts pages from the start of the launch without wrapping, so it names one use of a page.
    """

    def __init__(self, name: str, pages: int) -> None:
        self.name, self.pages = name, pages
        self.writes: dict[int, list[tuple[int, Tile]]] = {}  # by position
        self.claimed = self.pushed = self.popped = 0  # as far as the replay has got
        self._changes: list[Counts] = []  # each has the one count that changed

    @cached_property
    def counts(self) -> list[Counts]:
        """The finished history, in order of time."""
        history = [Counts(0, 0, 0, 0)]
        for change in sorted(self._changes):
            history.append(Counts(*map(max, history[-1], change)))
        return history

    def counts_at(self, time: int) -> Counts:
        return self.counts[bisect_right(self.counts, time, key=lambda counts: counts.time) - 1]

    def cells(self, time: int) -> list[Cell]:
        _, claimed, pushed, popped = self.counts_at(time)
        cells = []
        for page in range(self.pages):
            position = popped + (page - popped) % self.pages
            tiles = [tile for written, tile in self.writes.get(position, ()) if written <= time]
            tile = tiles[-1] if tiles else None
            cells.append(
                Cell("ready" if position < pushed else "filling" if position < claimed else "free", tile)
            )
        return cells

    def claim(self, time: int, pages: int) -> None:
        if self.pushed + pages > self.claimed:
            self.claimed = self.pushed + pages
            self._changes.append(Counts(time, self.claimed, 0, 0))

    def push(self, time: int, pages: int) -> None:
        self.pushed += pages
        self._changes.append(Counts(time, 0, self.pushed, 0))

    def pop(self, time: int, pages: int) -> None:
        self.popped += pages
        self._changes.append(Counts(time, 0, 0, self.popped))

    def write(self, time: int, page: int, tile: Tile) -> None:
        position = self._position(page)
        if position >= self.pushed:  # scratch pages are written without being reserved
            self.claim(time, position + 1 - self.pushed)
        self.writes.setdefault(position, []).append((time, tile))

    def fill_unwritten(self, time: int, pages: int, tile: Tile) -> None:
        """Of the next pages to be pushed, those that this core has not written."""
        for position in range(self.pushed, self.pushed + min(pages, self.pages)):
            self.writes.setdefault(position, [(time, tile)])

    def read(self, page: int) -> Tile | None:
        written = self.writes.get(self._position(page))
        return written[-1][1] if written else None

    def _position(self, page: int) -> int:
        return self.popped + (page - self.popped) % self.pages


class Stores:
    """Everything that holds tiles on one core during one launch."""

    def __init__(self, launch: LaunchSummary) -> None:
        self.buffers = [Store(buffer.name, buffer.pages) for buffer in launch.buffers]
        self.src_a, self.src_b = Store("SrcA", SRC_BANKS), Store("SrcB", SRC_BANKS)
        self.dst = Store("Dst", launch.dst_slots * (1 if launch.settings.get("full_sync") else 2))

    def __iter__(self) -> Iterator[Store]:
        return iter((*self.buffers, self.src_a, self.src_b, self.dst))


class CoreReplay:
    """`threads` lists each thread's events in order. `carried` is the tile that an event handles.

    `arrivals` has, for each transfer, the cycle at which the barrier that covers it returns.
    """

    def __init__(self, trace: Trace, core: int, rows: list[int]) -> None:
        self.trace, self.core = trace, core
        self.events = events = require_events(trace)
        self.threads: list[list[int]] = [[] for _ in THREADS]
        self.stores = [Stores(launch) for launch in trace.summary.launches]
        self.carried: dict[int, Tile] = {}
        self.arrivals: dict[int, int] = {}
        self._in_flight: list[list[int]] = [[] for _ in THREADS]
        self.zones: list[list[Zone]] = [[] for _ in THREADS]
        self._open_zones: dict[tuple[int, str], int] = {}
        for event in sorted(rows, key=events.end.__getitem__):
            self.threads[events.thread[event]].append(event)
            if events.stall[event] == NONE:
                self._apply(event)

    def info(self, event: int) -> InstructionInfo:
        return self.trace.instructions[self.events.instruction[event]]

    def event_at(self, thread: int, time: int) -> int | None:
        """What the thread is in the middle of. A hung wait lasts for ever."""
        own = self.threads[thread]
        started = bisect_right(own, time, key=self.events.start.__getitem__)
        latest = own[started - 1] if started else None
        return (
            latest if latest is not None and (time < self.events.end[latest] or self.hung(latest)) else None
        )

    def hung(self, event: int) -> bool:
        return event in self.trace.hung

    def launch_at(self, time: int) -> int:
        return max(bisect_right(self.trace.summary.launches, time, key=lambda launch: launch.start) - 1, 0)

    @cached_property
    def moments(self) -> list[int]:
        """The cycles at which anything changes, with the run's first and last."""
        edges = (self.events.start, self.events.end)
        times = {edge[event] for own in self.threads for event in own for edge in edges}
        return sorted(times | {0, self.trace.summary.cycles})

    def _land(self, barrier: int) -> None:
        flying, call = self._in_flight[self.events.thread[barrier]], self.info(barrier).call
        landed = [each for each in flying if any(word in call for word in _ENDS_FLIGHT[self.info(each).kind])]
        self.arrivals |= dict.fromkeys(landed, self.events.end[barrier])
        flying[:] = [each for each in flying if each not in self.arrivals]

    def _mark_zone(self, event: int) -> None:
        edge, _, name = self.info(event).text.partition(": ")
        thread, time = self.events.thread[event], self.events.end[event]
        if edge.endswith("begins"):
            self._open_zones[thread, name] = time
        elif (thread, name) in self._open_zones:
            self.zones[thread].append(Zone(self._open_zones.pop((thread, name)), time, name))

    def _apply(self, event: int) -> None:
        """An instruction takes effect as it ends."""
        events, info = self.events, self.info(event)
        stores, time, count = self.stores[info.launch], events.end[event], events.count[event]
        buffer = None if events.buffer[event] == NONE else stores.buffers[events.buffer[event]]
        if info.kind in _ENDS_FLIGHT:
            self._in_flight[events.thread[event]].append(event)
        if info.kind == "Push" and buffer:
            foreign = Tile(buffer.name, NONE, events.instruction[event], "foreign")
            buffer.fill_unwritten(time, count, foreign)
        match info.kind:
            case "Barrier":
                self._land(event)
            case "Reserve" | "Acquire":
                (buffer or stores.dst).claim(time, count)
            case "Push" | "Commit":
                (buffer or stores.dst).push(time + info.delay, count)
            case "Pop" | "Release":
                (buffer or stores.dst).pop(time, count)
            case "Read" | "StoreTile" if buffer:
                self._write(event, buffer, events.page[event], self._fresh_label(event))
            case "Zone":
                self._mark_zone(event)
            case "Unpack":
                self._unpack(event, stores)
            case "Fpu" | "Sfpu":
                self._compute(event, stores)
            case "Pack" if buffer:
                packed = stores.dst.read(events.slot[event])
                self._write(event, buffer, events.page[event], packed.label if packed else "?")
            case "Write" if buffer and (sent := buffer.read(events.page[event])):
                self.carried[event] = sent

    def _fresh_label(self, event: int) -> str:
        info, tensor = self.info(event), self.events.tensor[event]
        if tensor == NONE:
            return _MADE if info.kind == "StoreTile" else "?"
        name = self.trace.summary.launches[info.launch].tensors[tensor].name
        return f"{name}{'' if name[-1:].isalpha() else ':'}{self.events.tile[event]}"

    def _unpack(self, event: int, stores: Stores) -> None:
        events = self.events
        time, banks = events.end[event], min(events.count[event], SRC_BANKS)
        for src, buffer, page in (
            (stores.src_b, events.buffer_b[event], events.page_b[event]),
            (stores.src_a, events.buffer[event], events.page[event]),
        ):
            if buffer != NONE:
                source = stores.buffers[buffer]  # another core may have filled it
                tile = source.read(page) or Tile(source.name, NONE, events.instruction[event], "foreign")
                self.carried[event] = tile
                src.write(time, src.pushed, tile)
            src.push(time, banks)

    def _compute(self, event: int, stores: Stores) -> None:
        events, info = self.events, self.info(event)
        origin = stores.dst.read(events.slot[event])
        if info.kind == "Fpu":
            for src in (stores.src_a, stores.src_b):
                origin = origin or src.read(src.popped)
                src.pop(events.end[event], min(events.count[event], SRC_BANKS))
        label = origin.label if origin else _MADE
        if info.call.startswith("matmul") or label == _PRODUCT:
            label = _PRODUCT
        elif not label.endswith(_COMPUTED) and not info.call.startswith("copy"):
            label += _COMPUTED
        self._write(event, stores.dst, events.slot[event], label)

    def _write(self, event: int, store: Store, first: int, label: str) -> None:
        """A trace has the values of only the first tile that an instruction writes."""
        events = self.events
        tile = self.carried[event] = Tile(label, events.value[event], events.instruction[event])
        store.write(events.end[event], first, tile)
        for page in range(first + 1, first + min(events.count[event], store.pages)):
            store.write(events.end[event], page, tile._replace(value=NONE, absence="later"))


def require_events(trace: Trace) -> Events:
    if not trace.events:
        fix = "run the pipeline with --trace or trace=True, and without --reference"
        fix = fix if trace.events is None else "give the program a kernel that does something"
        raise bad_input("no-events", "the run recorded no events to show", fix)
    return trace.events


def events_by_core(trace: Trace) -> list[list[int]]:
    rows: list[list[int]] = [[] for _ in trace.summary.cores]
    for event, core in enumerate(require_events(trace).core):
        rows[core].append(event)
    return rows


def ending_cycle(events: Events, stall: int) -> int:
    """The cycle of its cause at which a wait ended. A matmul block hands over before its own end."""
    cause = events.cause[stall]
    return max(min(events.end[cause], events.end[stall]) - 1, events.start[cause])
