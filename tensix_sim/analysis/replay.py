"""Rebuilds, from a trace's events, what one core's threads, buffers, Src banks and Dst held at any cycle."""

from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from tensix_sim.analysis.stores import CoreStores, HeldTile, TileStore
from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.rings import src_banks
from tensix_sim.trace.model import NONE, THREADS, Events, InstructionInfo, Trace

_COMPUTED, _PRODUCT, _MADE = "'", "A*B", "k"
_ENDS_FLIGHT = {"Read": ("read", "full"), "Write": ("write", "full")}  # words in a barrier's name


class ZoneSpan(NamedTuple):
    start: int
    end: int
    name: str


class CoreReplay:
    """`threads` lists each thread's events in order. `carried` is the tile that an event handles.

    `arrivals` has, for each transfer, the cycle at which the barrier that covers it returns.
    """

    def __init__(self, trace: Trace, core: int, rows: list[int]) -> None:
        self.trace, self.core = trace, core
        self.events = events = require_events(trace)
        self.threads: list[list[int]] = [[] for _ in THREADS]
        self.stores = [CoreStores(launch) for launch in trace.summary.launches]
        self.carried: dict[int, HeldTile] = {}
        self.arrivals: dict[int, int] = {}
        self._in_flight: list[list[int]] = [[] for _ in THREADS]
        self.zones: list[list[ZoneSpan]] = [[] for _ in THREADS]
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
            self.zones[thread].append(ZoneSpan(self._open_zones.pop((thread, name)), time, name))

    def _apply(self, event: int) -> None:
        """An instruction takes effect as it ends."""
        events, info = self.events, self.info(event)
        stores, time, count = self.stores[info.launch], events.end[event], events.count[event]
        buffer = None if events.buffer[event] == NONE else stores.buffers[events.buffer[event]]
        if info.kind in _ENDS_FLIGHT:
            self._in_flight[events.thread[event]].append(event)
        if info.kind == "Push" and buffer:
            foreign = HeldTile(buffer.name, NONE, events.instruction[event], "foreign")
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

    def _unpack(self, event: int, stores: CoreStores) -> None:
        events = self.events
        time, banks = events.end[event], src_banks(events.count[event])
        for src, buffer, page in (
            (stores.src_b, events.buffer_b[event], events.page_b[event]),
            (stores.src_a, events.buffer[event], events.page[event]),
        ):
            if buffer != NONE:
                source = stores.buffers[buffer]  # another core may have filled it
                tile = source.read(page) or HeldTile(source.name, NONE, events.instruction[event], "foreign")
                self.carried[event] = tile
                src.write(time, src.pushed, tile)
            src.push(time, banks)

    def _compute(self, event: int, stores: CoreStores) -> None:
        events, info = self.events, self.info(event)
        origin = stores.dst.read(events.slot[event])
        if info.kind == "Fpu":
            for src in (stores.src_a, stores.src_b):
                origin = origin or src.read(src.popped)
                src.pop(events.end[event], src_banks(events.count[event]))
        label = origin.label if origin else _MADE
        if info.call.startswith("matmul") or label == _PRODUCT:
            label = _PRODUCT
        elif not label.endswith(_COMPUTED) and not info.call.startswith("copy"):
            label += _COMPUTED
        self._write(event, stores.dst, events.slot[event], label)

    def _write(self, event: int, store: TileStore, first: int, label: str) -> None:
        """A trace has the values of only the first tile that an instruction writes."""
        events = self.events
        tile = self.carried[event] = HeldTile(label, events.value[event], events.instruction[event])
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
