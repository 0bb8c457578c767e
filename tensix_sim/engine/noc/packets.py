"""What travels on the NoC, and between what."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil

from tensix_sim.chip import Node
from tensix_sim.engine.clock import FROM_THE_START, Stamp


class Pending:
    """One kernel's unfinished packets of one kind, and when the last finished one did finish."""

    __slots__ = ("_wake", "count", "last", "rank", "wake_at", "woken_at")

    def __init__(self, rank: int, wake: Callable[[], None]) -> None:
        self.rank, self._wake = rank, wake
        self.count = 0
        self.last: Stamp = FROM_THE_START
        self.wake_at = -1  # the count that the blocked kernel waits for
        self.woken_at = 0.0

    def finish(self, now: float, done: float, event: int) -> None:
        """At `now` it becomes known that a packet, issued by `event`, finishes at `done`."""
        if done > self.last[0]:
            self.last = (ceil(done), event)
        self.count -= 1
        if self.count == self.wake_at:
            self.wake_at, self.woken_at = -1, now
            self._wake()


@dataclass(slots=True, eq=False)
class Bank:
    index: int
    reads: deque[float]  # when it is done with each of the latest; it takes another once the first is done
    free: float = 0.0
    busy_until: list[float] = field(default_factory=lambda: [0.0, 0.0])  # with reads, and with writes


@dataclass(slots=True, eq=False)
class Port:
    """Where a core or a DRAM bank meets one NoC. Packets leave it one after another."""

    noc: int
    node: Node
    bank: Bank | None
    place: tuple[int, int] | None = None  # of a core
    free: float = 0.0
    held: "Route | None" = None  # the path that a linked multicast keeps for the next packet
    queue: "deque[Packet]" = field(default_factory=deque)
    routes: "dict[Port | tuple[Port, ...], Route]" = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Route:
    index: int
    source: Port
    targets: tuple[Port, ...]
    links: tuple[int, ...]
    latencies: tuple[float, ...]  # to each target, with no contention
    back: float  # of a request or an acknowledgement, which carries no payload
    setup: float  # of a multicast's path


@dataclass(slots=True)
class Packet:
    route: Route
    size: int
    event: int
    done: Pending
    sent: Pending | None = None  # None for a read
    whole: "Packet | None" = None  # the last packet of its transfer, if that is another
    linked: bool = False
    on_send: Callable[[], object] | None = None
    on_arrival: Callable[[float, Port], None] | None = None
