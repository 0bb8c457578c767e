"""What the viewer's script is given: the trace, replayed and cut down to a size that a browser can draw."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import PurePath
from typing import Any

import msgspec

from tensix_sim.analysis.blame import Blame
from tensix_sim.analysis.critical_path import critical_path
from tensix_sim.analysis.expected_error import expected_error
from tensix_sim.analysis.replay import CoreReplay, events_by_core, require_events
from tensix_sim.analysis.stores import HeldTile, TileStore
from tensix_sim.base.diagnostics import Diagnostic, Related
from tensix_sim.trace.model import NONE, THREADS, Trace
from tensix_sim.views.activities import ACTIVITIES, activity_column
from tensix_sim.views.words import absences, verdict, waiting_for

MAX_EVENTS = 250_000
MAX_SOURCE_LINES = 2_000

Json = dict[str, Any]


def viewer_data(trace: Trace, max_events: int) -> Json:
    summary, page = trace.summary, _Page(trace, max_events)
    cores = [
        msgspec.to_builtins(core) | {"detail": page.core(number) if number in page.replays else None}
        for number, core in enumerate(summary.cores)
    ]
    return {
        "program": PurePath(str(trace.config.get("program", "program"))).name,
        "chip": str(trace.config.get("chip", "")),
        "cycles": summary.cycles,
        "time": f"{summary.ns / 1000:,.2f} µs",
        "verdict": verdict(trace),
        "notes": [str(note) for note in (expected_error(summary.launches), *trace.notes) if note],
        "absences": list(absences(trace).values()),
        "leftOut": page.left_out(),
        "activities": [activity._asdict() for activity in ACTIVITIES],
        "waits": [waiting_for(reason) for reason in trace.stall_reasons],
        "instructions": [_renamed(info, page.files) for info in trace.instructions],
        "diagnostics": [
            page.finding(found) | {"related": list(map(page.finding, found.related))}
            for found in trace.diagnostics
        ],
        "sources": _sources(trace, page.files),
        "launches": [
            msgspec.to_builtins(launch) | {"roles": roles, "ends": ends}
            for launch, roles, ends in zip(
                summary.launches, _buffer_roles(trace), _tensor_ends(trace), strict=True
            )
        ],
        "nocSize": summary.noc_size,
        "links": msgspec.to_builtins(summary.links),
        "banks": msgspec.to_builtins(summary.banks),
        "cores": cores,
        "firstCore": page.blame.first_core,
        "lastCore": summary.last_core,
        "slowestCore": summary.cores.index(summary.slowest_core),
        "imbalance": summary.imbalance,
        "events": page.columns(),
        "hung": [page.numbers[event] for event in trace.hung if event in page.numbers],
        "firstFault": page.number(page.blame.first_event),
        "path": page.path(),
        "labels": list(page.labels),
        "tiles": [base64.b64encode(tile).decode() for tile in trace.tiles],
    }


class _Page:
    """The events that the page holds, numbered afresh: core after core, and thread after thread.

    Whole cores are kept while they fit, those in the findings first. If the very first does not fit, its
    start is kept, or its end if it hung.
    """

    def __init__(self, trace: Trace, max_events: int) -> None:
        self._trace, self._events, self._limit = trace, require_events(trace), max_events
        self.files = _short_names({*trace.sources, *(info.file for info in trace.instructions)})
        self.labels: dict[str, int] = {}
        self.replays: dict[int, CoreReplay] = {}
        self.blame, self._absences = Blame(trace), list(absences(trace))
        rows, first, room = events_by_core(trace), self.blame.first_core, max_events
        related = [place for found in trace.diagnostics for place in found.related]
        named = [*chain(*map(self.blame.cores, trace.diagnostics), *map(self.blame.cores, related))]
        for core in dict.fromkeys([first, *named, *range(len(rows))]):
            if core == first or len(rows[core]) <= room:
                self.replays[core] = CoreReplay(trace, core, rows[core])
                room -= len(rows[core])
        self._window = (0, trace.summary.cycles)
        if room < 0:
            starts = sorted(self._events.start[event] for event in rows[first])
            self._window = (starts[-max_events], self._window[1]) if trace.hung else (0, starts[max_events])
        self._threads = {
            core: [list(filter(self._in_window, own)) for own in replay.threads]
            for core, replay in self.replays.items()
        }
        kept = (event for threads in self._threads.values() for own in threads for event in own)
        self.numbers = {event: number for number, event in enumerate(kept)}

    def number(self, event: int | None) -> int:
        return NONE if event is None else self.numbers.get(event, NONE)

    def finding(self, place: Diagnostic | Related) -> Json:
        links = {"event": self.number(self.blame.event(place)), "cores": self.blame.cores(place)}
        return _renamed(place, self.files) | links

    def left_out(self) -> str:
        cores, (start, end) = len(self._trace.summary.cores), self._window
        missing = []
        if len(self.replays) < cores:
            missing.append(f"{cores - len(self.replays):,} of the {cores:,} cores")
        if start > 0:
            missing.append(f"everything before cycle {start:,}")
        if end < self._trace.summary.cycles:
            missing.append(f"everything after cycle {end:,}")
        return (
            f"The run has {len(self._events):,} events and a page holds {self._limit:,}. Left out: "
            f"{', and '.join(missing)}. Totals and the chip map cover the whole run."
            if missing
            else ""
        )

    def core(self, core: int) -> Json:
        replay = self.replays[core]
        return {
            "window": self._window,
            "threads": [
                {"first": self.numbers[own[0]] if own else 0, "count": len(own)}
                for own in self._threads[core]
            ],
            "zones": [
                sorted(zone for zone in own if zone.end > self._window[0] and zone.start < self._window[1])
                for own in replay.zones
            ],
            "stores": [[self._store(store) for store in stores] for stores in replay.stores],
            **self._totals(replay),
        }

    def columns(self) -> Json:
        events, kept = self._events, list(self.numbers)
        activities = activity_column(self._trace, events)
        carried = {event: tile for replay in self.replays.values() for event, tile in replay.carried.items()}
        arrivals = {
            event: time for replay in self.replays.values() for event, time in replay.arrivals.items()
        }
        copied = ("core", "thread", "instruction", "stall", "buffer", "page", "buffer_b", "page_b", "slot")
        return {
            **{name: [getattr(events, name)[event] for event in kept] for name in (*copied, "tensor")},
            "startStep": _steps([events.start[event] for event in kept]),
            "cycles": [events.end[event] - events.start[event] for event in kept],
            "flight": [arrivals[event] - events.end[event] if event in arrivals else 0 for event in kept],
            "activity": [activities[event] for event in kept],
            "cause": [self.numbers.get(events.cause[event], NONE) for event in kept],
            "label": [self._label(carried[event].label) if event in carried else NONE for event in kept],
        }

    def path(self) -> Json:
        """The critical path's spans, which follow each other from cycle 0. Those not on the page merge."""
        ends: list[int] = []
        numbers: list[int] = []
        for span in critical_path(self._trace):
            number = self.numbers.get(span.event, NONE)
            if numbers and numbers[-1] == number:
                ends[-1] = span.end
            else:
                ends.append(span.end)
                numbers.append(number)
        return {"endStep": _steps(ends), "event": numbers}

    def _in_window(self, event: int) -> bool:
        return self._events.end[event] >= self._window[0] and self._events.start[event] <= self._window[1]

    def _label(self, label: str) -> int:
        return self.labels.setdefault(label, len(self.labels))

    def _value(self, tile: HeldTile) -> int:
        """Its place in `tiles`, or counted back from the end, that of its reason in `absences`."""
        return self._absences.index(tile.absence) - len(self._absences) if tile.value == NONE else tile.value

    def _store(self, store: TileStore) -> Json:
        start, end = self._window
        opening = store.counts_at(start)
        counts = [opening, *(each for each in store.counts if start < each.time <= end)]
        writes = [
            (position, time, self._label(tile.label), self._value(tile), tile.instruction)
            for position in sorted(store.writes)
            for time, tile in store.writes[position]
            if position >= opening.popped and time <= end
        ]
        return {
            "name": store.name,
            "pages": store.pages,
            "countSteps": [_steps(column) for column in zip(*counts, strict=True)],
            "writeSteps": [_steps(column) for column in zip(*writes, strict=True)],
        }

    def _totals(self, replay: CoreReplay) -> Json:
        """Cycles of work and of waiting by source line, and of waiting by thread and reason."""
        events = self._events
        lines: defaultdict[tuple[str, int], list[int]] = defaultdict(lambda: [0, 0])
        stalls = [Counter[int]() for _ in THREADS]
        for own, waits in zip(replay.threads, stalls, strict=True):
            for event in own:
                info, cycles = replay.info(event), events.end[event] - events.start[event]
                lines[self.files[info.file], info.line][events.stall[event] != NONE] += cycles
                if events.stall[event] != NONE:
                    waits[events.stall[event]] += cycles
        return {
            "lines": [[*place, *cycles] for place, cycles in lines.items()],
            "stalls": [waits.most_common() for waits in stalls],
        }


def _steps(numbers: Iterable[int]) -> list[int]:
    """Differences are shorter to write than the large numbers that they add up to."""
    return [after - before for before, after in pairwise([0, *numbers])]


def _short_names(paths: set[str]) -> dict[str, str]:
    """A page gets passed around, so it names a file's folders only where two files share a name."""
    uses = Counter(PurePath(path).name for path in paths)
    return {path: PurePath(path).name if uses[PurePath(path).name] == 1 else path for path in paths}


def _renamed(record: msgspec.Struct, files: dict[str, str]) -> Json:
    fields = msgspec.structs.asdict(record)
    return fields | {"file": fields["file"] and files.get(fields["file"], PurePath(fields["file"]).name)}


def _sources(trace: Trace, files: dict[str, str]) -> list[Json]:
    """Each file's numbered lines: all of them, or in a long file those that ran."""
    listings = []
    for path, text in trace.sources.items():
        lines = list(enumerate(text.removesuffix("\n").split("\n"), 1))
        shown = lines
        if len(lines) > MAX_SOURCE_LINES:
            ran = {info.line for info in trace.instructions if info.file == path}
            shown = [line for line in lines if line[0] in ran][:MAX_SOURCE_LINES]
        listings.append({"file": files[path], "lines": shown, "omitted": len(lines) - len(shown)})
    return listings


def _buffer_roles(trace: Trace) -> list[list[str]]:
    """Whether each launch's buffers lie before the unpacker, after the packer, or lead back between them."""
    events = require_events(trace)
    users: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
    for instruction, thread, buffer in set(
        zip(events.instruction, events.thread, events.buffer, strict=True)
    ):
        users[trace.instructions[instruction].launch, buffer].add(THREADS[thread])

    def role(threads: set[str]) -> str:
        if "pack" in threads:
            return "loop" if "unpack" in threads and not threads & {"reader", "writer"} else "out"
        return "out" if threads == {"writer"} else "in"

    return [
        [role(users[number, buffer]) for buffer in range(len(launch.buffers))]
        for number, launch in enumerate(trace.summary.launches)
    ]


def _tensor_ends(trace: Trace) -> list[dict[str, list[int]]]:
    """The tensors that each launch reads from and writes to. NONE stands for any other address."""
    events = require_events(trace)
    ends: list[dict[str, set[int]]] = [{"from": set(), "to": set()} for _ in trace.summary.launches]
    for instruction, tensor in set(zip(events.instruction, events.tensor, strict=True)):
        info = trace.instructions[instruction]
        if info.kind in ("Read", "Write"):
            ends[info.launch]["from" if info.kind == "Read" else "to"].add(tensor)
    return [{side: sorted(tensors) for side, tensors in each.items()} for each in ends]
