"""What travels on the NoC, and between what."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil, inf

from tensix_sim.chip import Node
from tensix_sim.engine.clock import FROM_THE_START, Stamp


class Pending:
    """One kernel's unfinished packets of one kind, and when the last finished one did finish."""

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


class Lane:
    """Where read requests queue: in a core or in a router."""

    def __init__(self, room: float) -> None:
        self.room = room
        self.queue: list[Packet] = []
        self.blocked: list[Lane] = []  # the lanes whose first request waits to come in


class Bank:
    def __init__(self, index: int, queued_reads: int) -> None:
        self.index = index
        self.free = self.reading_until = self.writing_until = 0.0
        self.takes_read_at = 0.0  # when its queue next has room
        self.refused: list[Lane] = []  # the lanes whose first request waits for that
        self._reads = [0.0] * queued_reads  # when it is done with each of the latest

    def took_read(self, done: float) -> None:
        self._reads.append(done)
        self._reads.pop(0)
        self.takes_read_at = self._reads[0]


class Port:
    """Where a core or a DRAM bank meets one NoC. Packets leave it one after another, as they are ready."""

    def __init__(
        self, number: int, noc: int, node: Node, bank: Bank | None, place: tuple[int, int] | None = None
    ) -> None:
        self.number, self.noc, self.node, self.bank = number, noc, node, bank
        self.place = place  # of a core
        self.free = 0.0
        self.next_departure = inf
        self.held: Route | None = None  # the path that a linked multicast keeps for the next packet
        self.queue: list[Packet] = []
        self.routes: dict[Port | tuple[Port, ...], Route] = {}

    def enqueue(self, packet: Packet) -> None:
        """A thread that runs ahead brings its packets early, so they do not come in order."""
        place = len(self.queue)
        while place and packet.goes_before(self.queue[place - 1]):
            place -= 1
        self.queue.insert(place, packet)


class Route:
    def __init__(
        self,
        index: int,
        source: Port,
        targets: list[Port],
        links: tuple[int, ...],
        latencies: list[float],
        back: float,
        setup: float,
    ) -> None:
        self.index, self.source, self.targets, self.links = index, source, targets, links
        self.latencies = latencies  # to each target, with no contention
        self.latency = max(latencies)
        self.back = back  # of a request or an acknowledgement, which carries no payload
        self.setup = setup  # of a multicast's path
        self.lanes: list[Lane] = []  # that a request passes on its way to a bank


class Packet:
    def __init__(self, route: Route, size: int, event: int, done: Pending, sent: Pending | None) -> None:
        self.route, self.size, self.event, self.done = route, size, event, done
        self.sent = sent  # None for a read
        self.ready = 0.0  # to leave its port
        self.lane = 0  # how far along `route.lanes` its request has got
        self.linked = False
        self.on_send: Callable[[], object] | None = None
        self.on_arrival: Callable[[float, Port], None] | None = None

    def goes_before(self, other: Packet) -> bool:
        return self.ready < other.ready or (self.ready == other.ready and self.done.rank < other.done.rank)
