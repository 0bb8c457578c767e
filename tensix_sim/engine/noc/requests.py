"""Read requests that a DRAM bank has no room for.

They wait in the routers before it, where they hold up requests for other banks too. A router takes from its
inputs in turn, which favours the cores that are nearest.
"""

import math
from collections.abc import Callable, Hashable

from tensix_sim.chip import FloorPlan
from tensix_sim.engine.clock import NETWORK, Clock
from tensix_sim.engine.noc.packets import Bank, Lane, Packet, Route


class Requests:
    def __init__(
        self, clock: Clock, plan: FloorPlan, room: float, read: Callable[[float, Packet], None]
    ) -> None:
        """A router has `room` for so many. `read` is called as a bank takes each request."""
        self._clock, self._plan, self._room, self._read = clock, plan, room, read
        self._lanes: dict[Hashable, Lane] = {}  # by a core's port, or by a router's channel
        self.waiting = 0

    def send(self, now: float, packet: Packet) -> None:
        if not packet.route.lanes:
            self._find_lanes(packet.route)
        own = packet.route.lanes[0]
        own.queue.append(packet)
        self.waiting += 1
        if len(own.queue) == 1:
            self._move(now, [own])

    def _move(self, now: float, lanes: list[Lane]) -> None:
        """Move the first request of each lane as far as it can go, and then those that it held up."""
        for lane in lanes:  # it grows meanwhile
            if not self._leaves(now, lane.queue[0]):
                continue
            lane.queue.pop(0)
            if lane.queue:
                lanes.append(lane)
                if lane.blocked:
                    lanes.append(lane.blocked.pop(0))
            elif lane.blocked:  # whatever passes now does not stop here
                lanes.extend(lane.blocked)
                lane.blocked = []

    def _leaves(self, now: float, packet: Packet) -> bool:
        """Put a request where it comes to rest. False if that is where it is."""
        lanes, bank = packet.route.lanes, packet.route.source.bank
        assert bank
        reach = packet.lane
        while reach + 1 < len(lanes) and not lanes[reach + 1].queue:
            reach += 1
        if reach + 1 < len(lanes):
            ahead = lanes[reach + 1]
            if len(ahead.queue) < ahead.room:
                reach += 1
            else:
                ahead.blocked.append(lanes[reach])
        elif bank.takes_read_at <= now:
            self.waiting -= 1
            self._read(now, packet)
            return True
        else:
            if not bank.refused:
                self._clock.at(bank.takes_read_at, NETWORK + packet.done.rank, self._admit, bank)
            bank.refused.append(lanes[reach])
        if reach == packet.lane:
            return False
        packet.lane = reach
        lanes[reach].queue.append(packet)
        return True

    def _admit(self, now: float, bank: Bank) -> None:
        refused, bank.refused = bank.refused, []
        self._move(now, refused)

    def _find_lanes(self, route: Route) -> None:
        core, bank = route.targets[0], route.source
        route.lanes.append(self._lane(core, math.inf))
        for channel in self._plan.channels(bank.noc, core.node, bank.node):
            route.lanes.append(self._lane(channel, self._room))

    def _lane(self, key: Hashable, room: float) -> Lane:
        return self._lanes.get(key) or self._lanes.setdefault(key, Lane(room))
