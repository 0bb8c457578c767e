"""Tiles that one core reads and hands on to the others that need them."""

from collections.abc import Iterable
from typing import NamedTuple

from tensix_sim import metal as tt

Place = tuple[int, int]


class Rectangle(NamedTuple):
    x0: int
    y0: int
    x1: int
    y1: int

    def others(self, than: Place) -> int:
        is_inside = self.x0 <= than[0] <= self.x1 and self.y0 <= than[1] <= self.y1
        return (self.x1 - self.x0 + 1) * (self.y1 - self.y0 + 1) - is_inside


class Feed(NamedTuple):
    """A core's part: it gets the tiles from `source`, or reads them itself, and sends them to `targets`."""

    source: Place | None = None
    targets: tuple[Rectangle, ...] = ()
    receivers: int = 0  # the cores among the targets that say when they have room


def multicast(cores: list[Place]) -> dict[Place, Feed]:
    """The first core sends to the others. They fill a rectangle row by row, but its last row may be short."""
    first, last = cores[0], cores[-1]
    right = max(x for x, _ in cores)
    parts = [Rectangle(*first, *last)]
    if last[0] < right:
        parts = [Rectangle(*first, right, last[1] - 1), Rectangle(first[0], last[1], *last)]
    targets = tuple(part for part in parts if part.others(first))
    return {core: Feed(first) for core in cores} | {first: Feed(None, targets, len(cores) - 1)}


def scattered(cores: list[Place]) -> dict[Place, Feed]:
    """The first core sends to the rectangle around them all. The idle cores in it get the tiles too."""
    xs, ys = zip(*cores, strict=True)
    around = Rectangle(min(xs), min(ys), max(xs), max(ys))
    first = Feed(None, (around,) * (len(cores) > 1), len(cores) - 1)
    return {core: Feed(cores[0]) for core in cores} | {cores[0]: first}


class Signals(NamedTuple):
    ready: tt.Semaphore  # on a sender: how many of its receivers have room
    landed: tt.Semaphore  # on a receiver: whether the tiles are there

    @classmethod
    def of(cls, program: tt.Program, name: str) -> "Signals":
        return cls(program.semaphore(f"{name}_ready"), program.semaphore(f"{name}_landed"))


class Link(NamedTuple):
    """The calls by which the kernel on `noc` of the core at `here` plays its part in a feed."""

    feed: Feed
    signals: Signals
    here: Place
    noc: int

    def open(self) -> None:
        if self.feed.targets:
            tt.noc_semaphore_set(self.signals.landed, 1)

    def receive(self) -> None:
        """Waits for the source to fill the pages that this core has reserved."""
        assert self.feed.source
        tt.noc_semaphore_set(self.signals.landed, 0)
        tt.noc_semaphore_inc(tt.get_noc_addr(*self.feed.source, self.signals.ready), 1)
        tt.noc_semaphore_wait(self.signals.landed, 1)

    def send(self, pieces: Iterable[tuple[tt.Index, int]]) -> None:
        """Copies each (address, bytes) to the same place on the targets."""
        if not self.feed.targets:
            return
        pieces = list(pieces)
        tt.noc_semaphore_wait(self.signals.ready, self.feed.receivers)
        tt.noc_semaphore_set(self.signals.ready, 0)
        for part in self.feed.targets:
            (self._to_one if part[:2] == part[2:] else self._to_many)(part, pieces)
        tt.noc_async_writes_flushed()

    def _to_one(self, part: Rectangle, pieces: list[tuple[tt.Index, int]]) -> None:
        for address, size in pieces:
            tt.noc_async_write(address, tt.get_noc_addr(part.x0, part.y0, address), size)
        tt.noc_async_writes_flushed()
        tt.noc_semaphore_set_remote(
            self.signals.landed, tt.get_noc_addr(part.x0, part.y0, self.signals.landed)
        )

    def _to_many(self, part: Rectangle, pieces: list[tuple[tt.Index, int]]) -> None:
        """The data is linked to the flag, which keeps them in order."""
        receivers, landed = part.others(self.here), self.signals.landed
        for address, size in pieces:
            tt.noc_async_write_multicast(address, self._on(part, address), size, receivers, linked=True)
        tt.noc_semaphore_set_multicast(landed, self._on(part, landed), receivers)

    def tell(self, source: tt.Semaphore, flag: tt.Semaphore) -> None:
        """Copies this core's `source` to the targets' `flag`."""
        for part in self.feed.targets:
            tt.noc_semaphore_set_multicast(source, self._on(part, flag), part.others(self.here))

    def _on(self, part: Rectangle, address: tt.Index | tt.Semaphore) -> tt.NocAddress:
        """NoC 1 starts at the far corner."""
        x0, y0, x1, y1 = (*part[2:], *part[:2]) if self.noc else part
        return tt.get_noc_multicast_addr(x0, y0, x1, y1, address)

    def close(self) -> None:
        if self.feed.targets:
            tt.noc_async_write_barrier()
        if self.feed.source:
            tt.noc_async_atomic_barrier()
