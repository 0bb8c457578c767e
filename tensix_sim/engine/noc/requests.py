"""Read requests that a DRAM bank has no room for.

They wait in the routers before it, where they hold up requests for other banks too. A router takes from its
inputs in turn, which favours the cores that are nearest.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from tensix_sim.chip import FloorPlan
from tensix_sim.engine.clock import NETWORK, Clock
from tensix_sim.engine.noc.packets import Bank, Packet, Port, Route


@dataclass(slots=True, eq=False)
class _Lane:
    """Where requests queue: in a core or in a router."""

    room: float
    queue: "deque[tuple[Packet, int]]" = field(default_factory=deque)  # each with its place on its way
    blocked: "deque[_Lane]" = field(default_factory=deque)  # the lanes whose first request waits to come in


class Requests:
    def __init__(
        self, clock: Clock, plan: FloorPlan, room: int, read: Callable[[float, Packet], None]
    ) -> None:
        """A router has `room` for so many. `read` is called as a bank takes each request."""
        self._clock, self._plan, self._read = clock, plan, read
        self._cores = defaultdict[Port, _Lane](lambda: _Lane(math.inf))
        self._routers = defaultdict[Hashable, _Lane](lambda: _Lane(room))
        self._ways: dict[Route, list[_Lane]] = {}
        self._at_bank: dict[Bank, list[_Lane]] = {}  # the lanes whose first request it has refused
        self.waiting = 0

    def send(self, now: float, packet: Packet) -> None:
        own = (self._ways.get(packet.route) or self._new_way(packet.route))[0]
        own.queue.append((packet, 0))
        self.waiting += 1
        if len(own.queue) == 1:
            self._move(now, [own])

    def _move(self, now: float, lanes: list[_Lane]) -> None:
        """Move the first request of each lane as far as it can go, and then those that it held up."""
        while lanes:
            lane = lanes.pop(0)
            if not self._leaves(now, lane):
                continue
            lane.queue.popleft()
            if not lane.queue:  # whatever passes now does not stop here
                lanes += lane.blocked
                lane.blocked.clear()
            elif lane.blocked:
                lanes += lane, lane.blocked.popleft()
            else:
                lanes.append(lane)

    def _leaves(self, now: float, lane: _Lane) -> bool:
        """Put the lane's first request where it comes to rest. False if that is where it is."""
        packet, here = lane.queue[0]
        way, bank = self._ways[packet.route], packet.route.source.bank
        assert bank
        reach = here
        for ahead in way[here + 1 :]:
            if ahead.queue:
                if len(ahead.queue) < ahead.room:
                    reach += 1
                else:
                    ahead.blocked.append(way[reach])
                break
            reach += 1
        else:
            if bank.reads[0] <= now:
                self.waiting -= 1
                self._read(now, packet)
                return True
            if bank not in self._at_bank:
                self._clock.at(bank.reads[0], NETWORK + packet.done.rank, self._admit, bank)
            self._at_bank.setdefault(bank, []).append(way[-1])
        if reach > here:
            way[reach].queue.append((packet, reach))
        return reach > here

    def _admit(self, now: float, bank: Bank) -> None:
        self._move(now, self._at_bank.pop(bank))

    def _new_way(self, route: Route) -> list[_Lane]:
        core, bank = route.targets[0], route.source
        channels = self._plan.channels(bank.noc, core.node, bank.node)
        way = self._ways[route] = [self._cores[core], *map(self._routers.__getitem__, channels)]
        return way
