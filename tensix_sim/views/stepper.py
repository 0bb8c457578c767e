"""Steps through a finished run, forward and back, in plain text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from pathlib import PurePath

import numpy as np

from tensix_sim.analysis.blame import Blame
from tensix_sim.analysis.replay import CoreReplay, ending_cycle, events_by_core
from tensix_sim.analysis.stores import CoreStores, TileStore
from tensix_sim.base.diagnostics import bad_input, suggest
from tensix_sim.trace.model import NONE, THREADS, Trace
from tensix_sim.views.timeline import text_timeline
from tensix_sim.views.words import absences, printable, waiting_for

_TILE_SIDE, _CORNER = 32, 8
_MOST_PAGES = 16
_CONTEXT_LINES = 3
_LINE_WIDTH = len("line 100")
_PAGE_FORMS = {"free": "{}", "filling": "({})", "ready": "[{}]"}
_PAGE_KEY = "[x3] ready, (x3) being filled, . free; x3 is tile 3 of x, and x3' is computed from it"
_SHORT = {"": "step", "s": "step", "b": "back", "q": "quit", "exit": "quit", "?": "help"}


class Stepper:
    """Each command is the method `do_NAME`, whose docstring is its usage and its help."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._rows = trace, events_by_core(trace)
        self._open(Blame(trace).first_core)
        self._events = self._replay.events
        self._commands: dict[str, Callable[..., str]] = {
            name.removeprefix("do_"): getattr(self, name) for name in vars(Stepper) if name.startswith("do_")
        }
        self.time = 0
        self.finished = False

    def execute(self, line: str) -> str:
        """The answer to one command. Raises `BadInput`, with nothing changed, if it is wrong."""
        word, *arguments = line.split() or [""]
        name = _SHORT.get(word.lower(), word.lower())
        if name not in self._commands:
            raise bad_input("bad-command", f"there is no command '{word}'", suggest(name, self._commands))
        usage = _usage(self._commands[name])[0]
        places = usage.split()[1:]
        if not sum(not place.startswith("[") for place in places) <= len(arguments) <= len(places):
            raise bad_input("bad-command", f"'{name}' cannot take these arguments", f"write it as: {usage}")
        return printable(self._commands[name](*arguments))

    def do_step(self, count: str = "1") -> str:
        """step [N]: forward to the next cycle at which anything changes (also s, or Enter alone)"""
        moments = self._replay.moments
        return self._go(
            moments[min(bisect_right(moments, self.time) + _whole(count, lowest=1) - 1, len(moments) - 1)]
        )

    def do_back(self, count: str = "1") -> str:
        """back [N]: the same, backward (also b)"""
        moments = self._replay.moments
        return self._go(moments[max(bisect_left(moments, self.time) - _whole(count, lowest=1), 0)])

    def do_goto(self, cycle: str) -> str:
        """goto CYCLE: to that cycle"""
        return self._go(min(_whole(cycle), self._trace.summary.cycles))

    def do_end(self) -> str:
        """end: to the end of the run, or to its hang"""
        return self._go(self._trace.summary.cycles)

    def do_line(self, place: str) -> str:
        """line N: to the next time that source line N, or FILE:N, runs"""
        file, _, number = place.rpartition(":")
        line = _whole(number)
        wanted = {
            index
            for index, info in enumerate(self._trace.instructions)
            if info.line == line and info.file.endswith(file)
        }
        if not wanted:
            raise bad_input("bad-command", f"no instruction is on line {place}", self._nearest(file, line))
        events = self._events
        found = self._next(range(len(THREADS)), lambda event: events.instruction[event] in wanted)
        return f"Line {place} does not run again." if found is None else self._go(events.start[found])

    def do_stall(self, thread: str | None = None) -> str:
        """stall [THREAD]: to the start of the next wait, of any thread or of that one"""
        threads = range(len(THREADS)) if thread is None else [_thread_number(thread)]
        found = self._next(threads, lambda event: self._events.stall[event] != NONE)
        return "No more waits follow." if found is None else self._go(self._events.start[found])

    def do_why(self, thread: str) -> str:
        """why THREAD: to the instruction that ends that thread's wait"""
        events, event = self._events, self._replay.event_at(_thread_number(thread), self.time)
        if event is None or events.stall[event] == NONE:
            return f"{thread} is not waiting."
        if (cause := events.cause[event]) == NONE:
            return (
                "Nothing ever ends this wait." if self._replay.hung(event) else "No one instruction ends it."
            )
        self._open(events.core[cause])
        ending = f"{THREADS[events.thread[cause]]}, {self._place(cause)}: {self._replay.info(cause).text}"
        time = events.start[cause] if events.end[cause] <= events.end[event] else ending_cycle(events, event)
        return f"The wait ends at cycle {events.end[event]:,}, by {ending}\n{self._go(time)}"

    def do_core(self, place: str) -> str:
        """core X,Y: look at another core"""
        places = [f"{core.x},{core.y}" for core in self._trace.summary.cores]
        if place not in places:
            raise bad_input("bad-command", f"the run has no core '{place}'", suggest(place, places))
        self._open(places.index(place))
        return self.do_threads()

    def do_threads(self) -> str:
        """threads: what each thread is doing or waiting for"""
        summary = self._trace.summary
        core = summary.cores[self._replay.core]
        heading = f"cycle {self.time:,} of {summary.cycles:,}, core {core.x},{core.y}"
        if len(summary.launches) > 1:
            heading += f", launch {self._replay.launch_at(self.time) + 1} of {len(summary.launches)}"
        current = (self._replay.event_at(thread, self.time) for thread in range(len(THREADS)))
        width = max([_LINE_WIDTH, *(len(self._place(event)) for event in current if event is not None)])
        return "\n".join(
            [heading, *(f"  {name:<7}{self._doing(n, width)}" for n, name in enumerate(THREADS))]
        )

    def do_buffers(self) -> str:
        """buffers: the pages of each circular buffer"""
        buffers = self._stores().buffers
        width = max((len(buffer.name) for buffer in buffers), default=0)
        lines = []
        for buffer in buffers:
            counts = buffer.counts_at(self.time)
            full = f"{counts.pushed - counts.popped}/{buffer.pages} full"
            lines.append(f"  {buffer.name:<{width}}  {full:>11}  {self._pages(buffer, range(buffer.pages))}")
        return "\n".join([*lines, _PAGE_KEY])

    def do_dst(self) -> str:
        """dst: the Src banks and the slots of Dst"""
        stores = self._stores()
        slots = self._trace.summary.launches[self._replay.launch_at(self.time)].dst_slots
        lines = [
            f"  {src.name:<10}{self._pages(src, range(src.pages))}" for src in (stores.src_a, stores.src_b)
        ]
        owners = {"free": "free", "filling": "math has it", "ready": "the packer has it"}
        for first in range(0, stores.dst.pages, slots):
            owner = owners[stores.dst.cells(self.time)[first].state]
            name = f"Dst {first}-{first + slots - 1}"
            lines.append(f"  {name:<10}{self._pages(stores.dst, range(first, first + slots))}  {owner}")
        return "\n".join([*lines, _PAGE_KEY])

    def do_tile(self, name: str, index: str = "0", extent: str = "") -> str:
        """tile PLACE [N] [all]: the values in page N of a buffer, or of Dst, SrcA or SrcB"""
        stores = self._stores()
        places = {store.name.lower(): store for store in stores} | {b.name: b for b in stores.buffers}
        store = places.get(name) or places.get(name.lower())
        if store is None:
            raise bad_input("bad-command", f"nothing called '{name}' holds tiles", suggest(name, places))
        if index == "all":
            index, extent = "0", index
        if (page := _whole(index)) >= store.pages or extent not in ("", "all"):
            fix = f"write it as: tile {name} N [all], with N from 0 to {store.pages - 1}"
            raise bad_input("bad-command", f"there is no tile '{f'{name} {index} {extent}'.strip()}'", fix)
        if (tile := store.cells(self.time)[page].tile) is None:
            return f"{store.name}[{page}] holds no tile."
        maker = self._trace.instructions[tile.instruction]
        heading = f"{store.name}[{page}] holds {tile.label}, from {maker.text} at line {maker.line}"
        if tile.value == NONE:
            return f"{heading}\n{absences(self._trace)[tile.absence]}"
        return f"{heading}\n{_values(self._trace.tiles[tile.value], whole=bool(extent))}"

    def do_source(self) -> str:
        """source: the lines that the threads are on, each marked with their initials"""
        marks: dict[tuple[str, int], str] = {}
        for thread, name in enumerate(THREADS):
            if (event := self._replay.event_at(thread, self.time)) is not None:
                place = self._replay.info(event).file, self._replay.info(event).line
                marks[place] = marks.get(place, "") + name[0].upper()
        lines = []
        for file, text in self._trace.sources.items():
            marked = [line for marked_file, line in marks if marked_file == file]
            lines += [PurePath(file).name] * bool(marked) + [
                f"{marks.get((file, number), ''):>5} {number:>4}  {line}".rstrip()
                for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)
                if any(abs(number - near) <= _CONTEXT_LINES for near in marked)
            ]
        return "\n".join(lines) or "No thread is on a line of the source."

    def do_timeline(self) -> str:
        """timeline: this core's whole run"""
        return text_timeline(self._trace, core=self._replay.core)

    def do_help(self) -> str:
        """help: this list"""
        return "\n".join("  {:<22}{}".format(*_usage(command)) for command in self._commands.values())

    def do_quit(self) -> str:
        """quit: leave (also q, or the end of the input)"""
        self.finished = True
        return ""

    def _open(self, core: int) -> None:
        self._replay = CoreReplay(self._trace, core, self._rows[core])

    def _go(self, time: int) -> str:
        self.time = time
        return self.do_threads()

    def _next(self, threads: Iterable[int], wanted: Callable[[int], bool]) -> int | None:
        """The first wanted event that starts after the present cycle."""
        start = self._events.start
        firsts = (
            next(
                (event for event in self._replay.threads[n] if start[event] > self.time and wanted(event)),
                None,
            )
            for n in threads
        )
        return min((event for event in firsts if event is not None), key=start.__getitem__, default=None)

    def _nearest(self, file: str, line: int) -> str:
        """The fix for a line that nothing is on."""
        infos = [info for info in self._trace.instructions if info.file.endswith(file)]
        if not infos:
            return suggest(file, [PurePath(each).name for each in self._trace.sources])
        near = min(infos, key=lambda info: abs(info.line - line))
        return f"try line {self._trace.line_name(near.file, near.line).removeprefix('line ')}"

    def _stores(self) -> CoreStores:
        return self._replay.stores[self._replay.launch_at(self.time)]

    def _place(self, event: int) -> str:
        info = self._replay.info(event)
        return self._trace.line_name(info.file, info.line)

    def _doing(self, thread: int, width: int) -> str:
        events = self._events
        if (event := self._replay.event_at(thread, self.time)) is None:
            return self._idleness(thread)
        until = "for ever" if self._replay.hung(event) else f"until {events.end[event]:,}"
        if events.stall[event] != NONE:
            doing = f"waits for {waiting_for(self._trace.stall_reasons[events.stall[event]])}"
        else:
            tile = self._replay.carried.get(event)
            doing = self._replay.info(event).text + (f" on {tile.label}" if tile else "")
        return f"{self._place(event):<{width}} {doing}, {until}"

    def _idleness(self, thread: int) -> str:
        """Within the present launch, since every launch starts the threads afresh."""
        replay = self._replay
        launch = replay.launch_at(self.time)
        own = [event for event in replay.threads[thread] if replay.info(event).launch == launch]
        if not own:
            return "not used"
        return "finished" if self.time >= self._events.end[own[-1]] else "not started"

    def _pages(self, store: TileStore, pages: range) -> str:
        cells = store.cells(self.time)
        shown = [
            _PAGE_FORMS[state].format(tile.label if tile else "." if state == "free" else " ")
            for state, tile in cells[pages.start : pages.stop][:_MOST_PAGES]
        ]
        return " ".join(shown) + (f" and {len(pages) - len(shown)} more" if len(pages) > len(shown) else "")


def _usage(command: Callable[..., str]) -> list[str]:
    return (command.__doc__ or "").split(": ", 1)


def _whole(text: str, lowest: int = 0) -> int:
    if not re.fullmatch(r"[0-9][0-9,]{0,24}", text) or (number := int(text.replace(",", ""))) < lowest:
        raise bad_input("bad-command", f"'{text}' cannot go here", f"give a whole number, {lowest} or more")
    return number


def _thread_number(name: str) -> int:
    if name.lower() not in THREADS:
        raise bad_input("bad-command", f"there is no thread '{name}'", suggest(name.lower(), THREADS))
    return THREADS.index(name.lower())


def _values(tile: bytes, whole: bool) -> str:
    values = np.frombuffer(tile, "<f4").reshape(_TILE_SIDE, _TILE_SIDE)
    side, form = (_TILE_SIDE, "{:>16.9g}") if whole else (_CORNER, "{:>11.4g}")
    lines = ["".join(map(form.format, row)) for row in values[:side, :side].tolist()]
    return "\n".join(
        lines + [f"The first {side} rows and columns; add 'all' for every digit of all."] * (not whole)
    )
