"""The two NoCs and the DRAM banks. A packet books each link on its route for as long as it takes to pass."""

from collections import deque
from itertools import chain

from tensix_sim.chip import Chip, FloorPlan, Link
from tensix_sim.engine.clock import ISSUE, LANDING, NETWORK, Clock, exact
from tensix_sim.engine.noc.packets import Bank, Packet, Port, Route
from tensix_sim.engine.noc.requests import Requests


class Network:
    def __init__(self, clock: Clock, chip: Chip) -> None:
        self._clock = clock
        self.plan = FloorPlan(chip)
        noc, dram = chip["speed.noc"], chip.dram_speed
        self.outstanding: int = chip["noc.outstanding"]
        self.largest_transfer: int = chip["l1.bytes"]
        self._packet_bytes: int = chip["noc.packet_bytes"]
        self._byte_time = exact(1 / (chip["noc.bytes_per_cycle"] * chip["noc.payload_efficiency"] * noc))
        self._router_slack = exact(chip["noc.router_buffer_bytes"] * self._byte_time)
        self._overhead = exact(chip["noc.packet_overhead"] / noc)
        self._hop = exact(chip["noc.hop"] / noc)
        self._endpoint = exact(chip["noc.endpoint"] / noc)
        self._multicast_hop = exact(chip["noc.multicast_hop"] / noc)
        self._dram_latency = exact(chip["dram.latency"] / dram)
        self.bank_byte_time = exact(1 / chip["dram.bank_bytes_per_cycle"] / dram)
        self._mixed_byte_time = exact(self.bank_byte_time / chip["dram.mixed_efficiency"])
        self._write_latency = exact(chip["dram.write_latency"] / dram)
        self._write_slack = exact(chip["dram.write_buffer_bytes"] * self.bank_byte_time)
        self._requests = Requests(clock, self.plan, chip["noc.router_requests"], self._fetch)
        queue = chip["dram.queued_reads"]
        banks = [Bank(index, deque([0.0] * queue, queue)) for index in range(chip["dram.banks"])]
        self.bank_ports = [
            [Port(noc, self.plan.bank(bank.index, noc), bank) for bank in banks] for noc in (0, 1)
        ]
        self._core_ports: dict[tuple[int, int, int], Port] = {}
        self._link_free = [0.0] * self.plan.link_count
        self._routes: list[Route] = []
        self.route_busy: list[float] = []
        self.bank_bytes: list[float] = [0] * len(banks)

    def core_port(self, noc: int, x: int, y: int) -> Port:
        port = self._core_ports.get((noc, x, y))
        if port is None:
            port = self._core_ports[noc, x, y] = Port(noc, self.plan.core(x, y), None, (x, y))
        return port

    def route(self, source: Port, to: Port | tuple[Port, ...]) -> Route:
        """The way to one port, or a multicast's tree to several."""
        return source.routes.get(to) or self._new_route(source, to)

    def issue(self, now: int, packet: Packet) -> None:
        """Start a transfer, as several packets if it is too large for one. A read first sends its request."""
        route, done = packet.route, packet.done
        while packet.size > self._packet_bytes:
            packet.size -= self._packet_bytes
            self.issue(now, Packet(route, self._packet_bytes, packet.event, done, packet.sent, packet))
        done.count += 1
        if packet.sent:
            packet.sent.count += 1
            self._clock.at(float(now), ISSUE + done.rank, self._queue, packet)
        elif route.source.bank:
            self._clock.at(now + route.back + self._dram_latency, ISSUE + done.rank, self._request, packet)
        else:
            self._clock.at(now + route.back, ISSUE + done.rank, self._queue, packet)

    def link_busy(self) -> dict[Link, float]:
        """The cycles for which each link between two routers carried something."""
        busy = [0.0] * self.plan.link_count
        for route, cycles in zip(self._routes, self.route_busy, strict=True):
            for number in route.links:
                busy[number] += cycles
        return {
            link: cycles for index, cycles in enumerate(busy) if cycles and (link := self.plan.link(index))
        }

    def _serve(self, bank: Bank, now: float, size: int, writes: bool) -> float:
        """Queue at a bank, and give the time at which it has moved the last byte."""
        self.bank_bytes[bank.index] += size
        byte_time = self._mixed_byte_time if bank.busy_until[not writes] > now else self.bank_byte_time
        bank.free = bank.busy_until[writes] = (now if now > bank.free else bank.free) + size * byte_time
        return bank.free

    def _request(self, now: float, packet: Packet) -> None:
        bank = packet.route.source.bank
        assert bank
        if self._requests.waiting or bank.reads[0] > now:
            self._requests.send(now, packet)
        else:
            self._fetch(now, packet)

    def _fetch(self, now: float, packet: Packet) -> None:
        bank = packet.route.source.bank
        assert bank
        done = self._serve(bank, now, packet.size, False)
        bank.reads.append(done)
        ready = done - packet.size * self._byte_time  # the reply streams out while the bank is still reading
        self._clock.at(ready if ready > now else now, NETWORK + packet.done.rank, self._queue, packet)

    def _queue(self, now: float, packet: Packet) -> None:
        port = packet.route.source
        if not port.queue:
            if port.free <= now:
                self._send(now, packet)
                return
            self._clock.at(port.free, NETWORK + packet.done.rank, self._send_next, port)
        port.queue.append(packet)

    def _send_next(self, now: float, port: Port) -> None:
        self._send(now, port.queue.popleft())

    def _send(self, now: float, packet: Packet) -> None:
        route, clock = packet.route, self._clock
        port = route.source
        length = packet.size * self._byte_time + self._overhead
        start = now if port.held is route else now + route.setup
        port.held = route if (packet.whole or packet).linked else None
        start = self._book(route.links, start, length)
        # Waiting for a link holds the port back too, so that flows which share a link take turns.
        port.free = end = start + length
        self.route_busy[route.index] += length
        if port.queue:
            clock.at(end, NETWORK + port.queue[0].done.rank, self._send_next, port)
        if packet.on_send:
            packet.on_send()
        if packet.on_arrival and not route.targets[0].bank:
            for target, latency in zip(route.targets, route.latencies, strict=True):
                clock.at(end + latency, LANDING + packet.done.rank, packet.on_arrival, target)
        if not packet.sent:
            packet.done.finish(now, end + route.latencies[0], packet.event)
            return
        packet.sent.finish(now, end, packet.event)
        if route.targets[0].bank:
            clock.at(start + route.latencies[0], NETWORK + packet.done.rank, self._store, packet)
        else:
            packet.done.finish(now, end + max(route.latencies) + route.back, packet.event)

    def _book(self, links: tuple[int, ...], start: float, length: float) -> float:
        """Take each link as it comes free, and give the time at which the packet gets the last one.

        A blocked packet keeps the links behind it, but for what the routers in between can buffer.
        """
        link_free, slack = self._link_free, self._router_slack
        end = unblocked = start + length
        for link in links:
            if link_free[link] > start:
                start = link_free[link]
                end = start + length
            link_free[link] = end
        if end > unblocked:
            for link in reversed(links):
                if end > link_free[link]:
                    link_free[link] = end
                else:
                    end = link_free[link]
                    if end == unblocked:  # so is every link before it
                        break
                end -= slack
        return start

    def _store(self, now: float, packet: Packet) -> None:
        bank = packet.route.targets[0].bank
        assert bank
        if packet.on_arrival:
            packet.on_arrival(now, packet.route.targets[0])
        written = self._serve(bank, now, packet.size, True) - self._write_slack
        arrived = now + packet.size * self._byte_time
        stored = written if written > arrived else arrived
        packet.done.finish(now, stored + self._write_latency + packet.route.back, packet.event)

    def _new_route(self, source: Port, to: Port | tuple[Port, ...]) -> Route:
        way, noc = self.plan.route, source.noc
        targets: tuple[Port, ...]
        if isinstance(to, Port):
            targets, farthest, links, setup = (to,), to, way(noc, source.node, to.node), 0.0
            latencies: tuple[float, ...] = (self._latency(links),)
        else:
            paths = [way(noc, source.node, target.node) for target in to]
            longest = max(paths, key=len)
            targets, farthest, links = to, to[paths.index(longest)], tuple(dict.fromkeys(chain(*paths)))
            latencies, setup = tuple(map(self._latency, paths)), self._multicast_hop * (len(longest) - 1)
        back = self._latency(way(noc, farthest.node, source.node))
        route = source.routes[to] = Route(len(self._routes), source, targets, links, latencies, back, setup)
        self._routes.append(route)
        self.route_busy.append(0.0)
        return route

    def _latency(self, path: tuple[int, ...]) -> float:
        return self._endpoint + self._hop * (len(path) - 1)
