"""The handshake that circular buffers, the Src banks and the Dst sections all follow."""

from collections import deque

from tensix_sim.engine.clock import FROM_THE_START, Stamp, Wakeup


class End:
    """The producer's or the consumer's end of a ring.

    It may use the pages that the other end has handed over, each from the time in its stamp.
    """

    __slots__ = ("_wanted", "_woken", "blocked", "other", "pages", "received", "stamps", "used")
    other: "End"

    def __init__(self, pages: int, received: int, woken: deque[Wakeup]) -> None:
        self.pages, self._woken = pages, woken
        self.received, self.used = received, 0
        self.stamps = [FROM_THE_START] * pages
        self.blocked: list[Wakeup] = []
        self._wanted = 0  # the least that a blocked thread waits for `received` to reach

    def block(self, wanted: int, wakeup: Wakeup) -> None:
        if not self.blocked or wanted < self._wanted:
            self._wanted = wanted
        self.blocked.append(wakeup)

    def hand_over(self, pages: int, stamp: Stamp) -> None:
        """The producer's push, or the consumer's pop."""
        first, other = self.used, self.other
        self.used = first + pages
        if pages == 1:
            other.stamps[first % self.pages] = stamp
        else:
            for page in range(first, first + min(pages, self.pages)):
                other.stamps[page % self.pages] = stamp
        other.received += pages
        if other.blocked and other.received >= other._wanted:
            self._woken += other.blocked
            other.blocked = []


class Ring:
    """At the start, every page is the producer's."""

    __slots__ = ("back", "front")

    def __init__(self, pages: int, woken: deque[Wakeup]) -> None:
        self.back, self.front = End(pages, pages, woken), End(pages, 0, woken)
        self.back.other, self.front.other = self.front, self.back
