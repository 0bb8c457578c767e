"""The two NoCs and the DRAM banks. A packet books each link on its route for as long as it takes to pass."""

from itertools import chain
from math import inf

from tensix_sim.chip import Chip, FloorPlan, Link
from tensix_sim.engine.clock import DEPARTURE, ISSUE, LANDING, NETWORK, Clock, exact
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
        self._burst_bytes: int = chip["dram.alignment"]
        self._partial_write = exact(chip["dram.partial_write"] / dram)
        self._requests = Requests(clock, self.plan, chip["noc.router_requests"], self._fetch)
        banks = [Bank(index, chip["dram.queued_reads"]) for index in range(chip["dram.banks"])]
        self.bank_ports = [
            [Port(2 * bank.index + noc, noc, self.plan.bank(bank.index, noc), bank) for bank in banks]
            for noc in (0, 1)
        ]
        self._core_ports: dict[tuple[int, int, int], Port] = {}
        self._link_free = [0.0] * self.plan.link_count
        self._routes: list[Route] = []
        self.route_busy: list[float] = []
        self.bank_bytes: list[float] = [0.0] * len(banks)

    def core_port(self, noc: int, x: int, y: int) -> Port:
        port = self._core_ports.get((noc, x, y))
        if port is None:
            node = self.plan.core(x, y)
            number = 2 * (len(self.bank_bytes) + node[1] * self.plan.width + node[0]) + noc
            port = self._core_ports[noc, x, y] = Port(number, noc, node, None, (x, y))
        return port

    def route(self, source: Port, to: Port | tuple[Port, ...]) -> Route:
        """The way to one port, or a multicast's tree to several."""
        return source.routes.get(to) or self._new_route(source, to)

    def issue(self, now: int, packet: Packet) -> None:
        """Start a transfer, as several packets if it is too large for one. A read first sends its request."""
        while packet.size > self._packet_bytes:
            packet.size -= self._packet_bytes
            part = Packet(packet.route, self._packet_bytes, packet.event, packet.done, packet.sent)
            part.linked = packet.linked
            self.issue(now, part)
        route, time = packet.route, float(now)
        packet.done.count += 1
        if packet.sent:
            packet.sent.count += 1
            self._queue(time, packet)
        elif route.source.bank:
            time += route.back + self._dram_latency
            self._clock.at(time, ISSUE + packet.done.rank, self._request, packet)
        else:
            self._queue(time + route.back, packet)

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
        mixed = (bank.reading_until if writes else bank.writing_until) > now
        bank.free = max(now, bank.free) + size * (self._mixed_byte_time if mixed else self.bank_byte_time)
        if writes:
            if size < self._burst_bytes:
                bank.free += self._partial_write
            bank.writing_until = bank.free
        else:
            bank.reading_until = bank.free
        return bank.free

    def _request(self, now: float, packet: Packet) -> None:
        bank = packet.route.source.bank
        assert bank
        if self._requests.waiting or bank.takes_read_at > now:
            self._requests.send(now, packet)
        else:
            self._fetch(now, packet)

    def _fetch(self, now: float, packet: Packet) -> None:
        bank = packet.route.source.bank
        assert bank
        done = self._serve(bank, now, packet.size, False)
        bank.took_read(done)
        # The reply streams out while the bank is still reading.
        self._queue(max(done - packet.size * self._byte_time, now), packet)

    def _queue(self, ready: float, packet: Packet) -> None:
        packet.ready = ready
        packet.route.source.enqueue(packet)
        self._plan_departure(packet.route.source)

    def _plan_departure(self, port: Port) -> None:
        time = max(port.queue[0].ready, port.free)
        if time < port.next_departure:
            port.next_departure = time
            self._clock.at(time, DEPARTURE + port.number, self._depart, port)

    def _depart(self, now: float, port: Port) -> None:
        if now == port.next_departure:  # or else an earlier packet has come since this was planned
            port.next_departure = inf
            self._send(now, port.queue.pop(0))
            if port.queue:
                self._plan_departure(port)

    def _send(self, now: float, packet: Packet) -> None:
        route, clock = packet.route, self._clock
        port, to_bank = route.source, route.targets[0].bank is not None
        length = packet.size * self._byte_time + self._overhead
        start = now if port.held is route else now + route.setup
        port.held = route if packet.linked else None
        start = self._book(route.links, start, length)
        # Waiting for a link holds the port back too, so that flows which share a link take turns.
        port.free = end = start + length
        self.route_busy[route.index] += length
        if packet.on_send is not None:
            packet.on_send()
        if packet.on_arrival is not None and not to_bank:
            for number, target in enumerate(route.targets):
                clock.at(end + route.latencies[number], LANDING + packet.done.rank, packet.on_arrival, target)
        if not packet.sent:
            packet.done.finish(now, end + route.latency, packet.event)
            return
        packet.sent.finish(now, end, packet.event)
        if to_bank:
            clock.at(start + route.latency, NETWORK + packet.done.rank, self._store, packet)
        else:
            packet.done.finish(now, end + route.latency + route.back, packet.event)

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
        if packet.on_arrival is not None:
            packet.on_arrival(now, packet.route.targets[0])
        written = self._serve(bank, now, packet.size, True) - self._write_slack
        arrived = now + packet.size * self._byte_time
        packet.done.finish(now, max(written, arrived) + self._write_latency + packet.route.back, packet.event)

    def _new_route(self, source: Port, to: Port | tuple[Port, ...]) -> Route:
        way, noc = self.plan.route, source.noc
        if isinstance(to, Port):
            targets, farthest, links, setup = [to], to, way(noc, source.node, to.node), 0.0
            latencies = [self._latency(links)]
        else:
            paths = [way(noc, source.node, target.node) for target in to]
            longest = max(paths, key=len)
            targets, farthest, links = list(to), to[paths.index(longest)], tuple(dict.fromkeys(chain(*paths)))
            latencies, setup = list(map(self._latency, paths)), self._multicast_hop * (len(longest) - 1)
        back = self._latency(way(noc, farthest.node, source.node))
        route = source.routes[to] = Route(len(self._routes), source, targets, links, latencies, back, setup)
        self._routes.append(route)
        self.route_busy.append(0.0)
        return route

    def _latency(self, path: tuple[int, ...]) -> float:
        return self._endpoint + self._hop * (len(path) - 1)
