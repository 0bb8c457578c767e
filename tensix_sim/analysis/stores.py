"""What a core's buffers, Src banks and Dst held over time: the machine's rings, with their history kept."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from tensix_sim.machine.rings import SRC_BANKS, Ring, dst_sections
from tensix_sim.trace.model import LaunchSummary

Absence = Literal["unkept", "later", "foreign"]
"""The trace did not keep them; its instruction wrote another tile first; or this core did not write it."""


class HeldTile(NamedTuple):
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
    tile: HeldTile | None


class TileStore:
    """A circular buffer, the banks of a Src register, or Dst, whose ring has `width` slots to a section.

    A position counts pages from the start of the launch without wrapping, so it names one use of a page.
    """

    def __init__(self, name: str, sections: int, width: int = 1) -> None:
        self.name, self.pages = name, sections * width
        self.writes: dict[int, list[tuple[int, HeldTile]]] = {}  # by position
        self._ring, self._width = Ring(sections, None), width  # as far as the replay has got
        self._claimed = 0  # the hardware keeps no such count: a reserve moves nothing
        self._changes: list[Counts] = []  # each has the one count that changed

    @property
    def pushed(self) -> int:
        return self._ring.pushed * self._width

    @property
    def popped(self) -> int:
        return self._ring.popped * self._width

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
            position = self._position(page, popped)
            tiles = [tile for written, tile in self.writes.get(position, ()) if written <= time]
            tile = tiles[-1] if tiles else None
            cells.append(
                Cell("ready" if position < pushed else "filling" if position < claimed else "free", tile)
            )
        return cells

    def claim(self, time: int, pages: int) -> None:
        if self.pushed + pages > self._claimed:
            self._claimed = self.pushed + pages
            self._changes.append(Counts(time, self._claimed, 0, 0))

    def push(self, time: int, pages: int) -> None:
        self._ring.back.hand_over(pages // self._width, None)
        self._changes.append(Counts(time, 0, self.pushed, 0))

    def pop(self, time: int, pages: int) -> None:
        self._ring.front.hand_over(pages // self._width, None)
        self._changes.append(Counts(time, 0, 0, self.popped))

    def write(self, time: int, page: int, tile: HeldTile) -> None:
        position = self._position(page, self.popped)
        if position >= self.pushed:  # scratch pages are written without being reserved
            self.claim(time, position + 1 - self.pushed)
        self.writes.setdefault(position, []).append((time, tile))

    def fill_unwritten(self, time: int, pages: int, tile: HeldTile) -> None:
        """Of the next pages to be pushed, those that this core has not written."""
        for position in range(self.pushed, self.pushed + min(pages, self.pages)):
            self.writes.setdefault(position, [(time, tile)])

    def read(self, page: int) -> HeldTile | None:
        written = self.writes.get(self._position(page, self.popped))
        return written[-1][1] if written else None

    def _position(self, page: int, popped: int) -> int:
        return popped + (page - popped) % self.pages


class CoreStores:
    """Everything that holds tiles on one core during one launch."""

    def __init__(self, launch: LaunchSummary) -> None:
        self.buffers = [TileStore(buffer.name, buffer.pages) for buffer in launch.buffers]
        self.src_a, self.src_b = TileStore("SrcA", SRC_BANKS), TileStore("SrcB", SRC_BANKS)
        self.dst = TileStore("Dst", dst_sections(bool(launch.settings.get("full_sync"))), launch.dst_slots)

    def __iter__(self) -> Iterator[TileStore]:
        return iter((*self.buffers, self.src_a, self.src_b, self.dst))
