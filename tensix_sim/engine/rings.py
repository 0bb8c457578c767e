"""The handshake that circular buffers, the Src banks and the Dst sections all follow."""

from tensix_sim.engine.clock import FROM_THE_START, Stamp, Wakeup


class Ring:
    """Pages that a producer pushes and a consumer pops. Each remembers when it was last pushed and popped."""

    __slots__ = ("_consumers", "_freed", "_producers", "_published", "pages", "popped", "pushed")

    def __init__(self, pages: int) -> None:
        self.pages = pages
        self.pushed = self.popped = 0
        self._published = [FROM_THE_START] * pages
        self._freed = [FROM_THE_START] * pages
        # Blocked threads, each with the count of pushes or pops that it is waiting to see.
        self._consumers: list[tuple[int, Wakeup]] = []
        self._producers: list[tuple[int, Wakeup]] = []

    def room(self, pages: int) -> Stamp | None:
        """When `pages` pages became free, or None if they are not."""
        if self.pushed + pages - self.popped > self.pages:
            return None
        return self._freed[(self.pushed + pages - 1) % self.pages] if pages else FROM_THE_START

    def ready(self, pages: int) -> Stamp | None:
        """When `pages` pages were there to be read, or None if they are not."""
        if self.popped + pages > self.pushed:
            return None
        return self._published[(self.popped + pages - 1) % self.pages] if pages else FROM_THE_START

    def until_room(self, pages: int, wakeup: Wakeup) -> Wakeup:
        self._producers.append((self.pushed + pages - self.pages, wakeup))
        return wakeup

    def until_ready(self, pages: int, wakeup: Wakeup) -> Wakeup:
        self._consumers.append((self.popped + pages, wakeup))
        return wakeup

    def push(self, pages: int, stamp: Stamp) -> None:
        if pages == 1:
            self._published[self.pushed % self.pages] = stamp
        else:
            self._mark(self._published, self.pushed, pages, stamp)
        self.pushed += pages
        if self._consumers:
            _wake(self._consumers, self.pushed)

    def pop(self, pages: int, stamp: Stamp) -> None:
        if pages == 1:
            self._freed[self.popped % self.pages] = stamp
        else:
            self._mark(self._freed, self.popped, pages, stamp)
        self.popped += pages
        if self._producers:
            _wake(self._producers, self.popped)

    def _mark(self, stamps: list[Stamp], first: int, pages: int, stamp: Stamp) -> None:
        for page in range(first, first + min(pages, self.pages)):
            stamps[page % self.pages] = stamp


def _wake(blocked: list[tuple[int, Wakeup]], reached: int) -> None:
    """Wake those whose count has been reached."""
    for entry in blocked.copy():
        if entry[0] <= reached:
            blocked.remove(entry)
            entry[1].fire()
