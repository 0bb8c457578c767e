"""A reader's or writer's side of the NoC: it turns instructions into packets."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from tensix_sim.engine.noc.network import Network
from tensix_sim.engine.noc.packets import Packet, Pending, Port, Route
from tensix_sim.engine.tensix.steps import TimedStep
from tensix_sim.engine.tensix.threads import Thread, TimedCore
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.memory import ChipMemory, Parcel
from tensix_sim.machine.placement import Home, Placement
from tensix_sim.machine.values.handles import Tile
from tensix_sim.machine.values.tensors import PlacedTensor
from tensix_sim.machine.values.transfers import Cargo

Place = tuple[int, int]

_WORD_BYTES = 4
_COUNTS = ("reads", "writes", "flushed", "atomics", "posted", "unacknowledged")


class _Course:
    """What one instruction's transfers have in common on one core, so that a block works it out once."""

    def __init__(self, step: TimedStep, trid: int, slots: Pending, done: Pending) -> None:
        self.trid, self.slots, self.done = trid, slots, done  # `slots` counts those that hold a command slot
        self.is_read = step.kind is ins.Read
        self.has_trid = step.instr.trid is not None
        self.size = 0  # unless it is the same each time
        # For the pages of a tensor:
        self.placement: Placement | None = None
        self.page_at: Any = None
        self.interleaved = False
        self.routes: list[Route | None] = []  # by the number of the page's home
        self.tiles_of: PlacedTensor | None = None  # if each transfer moves one of its tiles, at once


class NocInterface:
    """With `in_order`, bytes are taken as a packet leaves and put as it arrives. That decides what a race
    gives. A kernel without races gets the same from moving them at once, which is quicker to simulate."""

    def __init__(
        self,
        thread: Thread,
        network: Network,
        cores: dict[Place, TimedCore],
        memory: ChipMemory,
        cargo: Cargo | None,
        in_order: bool,
    ) -> None:
        self._thread, self._variables, self._network = thread, thread.variables, network
        self._cores, self._memory, self._cargo, self._in_order = cores, memory, cargo, in_order
        self._placements = thread.core.launch.placements
        self._ports = [network.core_port(noc, *thread.core.place) for noc in (0, 1)]
        # By what is counted and by NoC, then by transaction id.
        self._pending: dict[str, tuple[dict[int, Pending], ...]] = {count: ({}, {}) for count in _COUNTS}
        self._courses: dict[int, _Course] = {}  # by the instruction's index

    def is_full(self, step: TimedStep) -> bool:
        """Wait for a free command slot."""
        thread, most = self._thread, self._network.outstanding
        course = self._courses.get(step.index)
        if course is None or (course.has_trid and course.trid != step.instr.trid.at(self._variables)):
            course = self._courses[step.index] = self._new_course(step)
        self._course, pending = course, course.slots
        if pending.count >= most:
            pending.wake_at = most - 1
            return thread.block(step)
        if pending.woken_at > thread.now:
            thread.stall_until((math.ceil(pending.woken_at), -1), step)
        return False

    def is_busy(self, step: TimedStep) -> bool:
        """Wait at a barrier."""
        thread, instr = self._thread, step.instr
        counters = [self._counter(instr.until, instr)] if instr.trid else self._all(instr.until, instr.noc)
        for pending in counters:
            if pending.count:
                pending.wake_at = 0
                return thread.block(step)
            thread.stall_until(pending.last, step)
        return False

    def is_done(self, barrier: ins.Barrier) -> bool:
        """Whether the barrier of one transaction id would pass without a stall."""
        pending = self._counter(barrier.until, barrier)
        return not pending.count and pending.last[0] <= self._thread.now

    def start(self, step: TimedStep) -> None:
        """Start a read, a write, a multicast or a semaphore's increment, in the slot that was waited for."""
        course, instr = self._course, step.instr
        if course.placement is not None:
            packet = self._page_transfer(course, instr)
        elif course.is_read:
            packet = self._read(instr)
        else:
            packet = self._write(instr) if step.kind is ins.Write else self._increment(instr)
        packet.linked = step.linked
        self._network.issue(self._thread.now, packet)

    def _new_course(self, step: TimedStep) -> _Course:
        instr = step.instr
        if step.kind is ins.Read:
            slots = done = "reads"
        elif instr.posted:
            slots, done = "posted", "unacknowledged"
        else:
            slots, done = "flushed", "writes" if step.kind is ins.Write else "atomics"
        trid = instr.trid.at(self._variables) if instr.trid else 0
        course = _Course(step, trid, self._counter(slots, instr), self._counter(done, instr))
        if type(instr.remote) is ins.TensorPage:
            placement = course.placement = self._placements[instr.remote.tensor.name]
            course.page_at, course.interleaved = instr.remote.page.at, not placement.shard
            course.routes = [None] * len(placement.homes)
            course.size = 0 if instr.size.terms else self._size(instr)
            if self._cargo and not self._in_order and not self._thread.log:
                course.tiles_of = self._cargo.whole_tiles(instr)
        return course

    def _page_transfer(self, course: _Course, instr: ins.Transfer) -> Packet:
        page: int = course.page_at(self._variables)
        placement = course.placement
        assert placement is not None
        home: int = page % len(course.routes) if course.interleaved else placement.locate(page)[0]
        route = course.routes[home]
        if route is None:
            route = course.routes[home] = self._route(
                instr, self._home_port(placement.homes[home], instr.noc)
            )
        sent = None if course.is_read else course.slots
        packet = Packet(route, course.size or self._size(instr), self._thread.event, course.done, sent)
        if self._cargo is not None and not (
            course.tiles_of is not None
            and self._cargo.move_tile(course.tiles_of, page, instr.local.at(self._variables), course.is_read)
        ):
            self._carry(packet, instr, [])
        return packet

    def _all(self, count: str, noc: int) -> list[Pending]:
        return list(self._pending[count][noc].values())

    def _counter(self, count: str, instr: ins.Transfer | ins.Barrier | ins.SemaphoreInc) -> Pending:
        trid = instr.trid.at(self._variables) if instr.trid else 0
        counters = self._pending[count][instr.noc]
        return counters.get(trid) or counters.setdefault(trid, Pending(self._thread.rank, self._thread.wake))

    def _read(self, instr: ins.Read) -> Packet:
        route = self._route(instr, self._port(instr.remote, instr.noc))
        packet = Packet(route, self._size(instr), self._thread.event, self._course.done, None)
        if self._cargo:
            self._carry(packet, instr, [])
        return packet

    def _write(self, instr: ins.Write) -> Packet:
        receivers = instr.receivers(self._thread) if type(instr.remote) is ins.CoreRange else []
        packet = self._outgoing(instr, receivers, self._size(instr))
        if instr.flag and type(instr.remote) is ins.CoreRange:
            self._signal(packet, instr, receivers)
        elif self._cargo:
            self._carry(packet, instr, receivers)
        return packet

    def _increment(self, instr: ins.SemaphoreInc) -> Packet:
        receivers = instr.receivers(self._thread)
        packet = self._outgoing(instr, receivers, _WORD_BYTES)
        address, amount = instr.remote.offset.at(self._variables), instr.amount.at(self._variables)

        def add(place: Place) -> None:
            l1 = self._memory.l1(*place)
            l1.set_word(address, l1.word(address) + amount)

        self._on_cores(packet, receivers, add)
        return packet

    def _outgoing(self, instr: ins.Write | ins.SemaphoreInc, receivers: list[Place], size: int) -> Packet:
        network, noc, done = self._network, instr.noc, self._course.done
        target: Port | tuple[Port, ...]
        if instr.num_dests is None:
            target = self._port(instr.remote, noc)
        else:
            target = tuple(network.core_port(noc, *core) for core in receivers or [self._thread.core.place])
            if instr.num_dests.at(self._variables) != len(receivers):
                done.count += 1  # the acknowledgements will never add up
        route = network.route(self._ports[noc], target)
        return Packet(route, size, self._thread.event, done, self._course.slots)

    def _route(self, instr: ins.Transfer, remote: Port) -> Route:
        own = self._ports[instr.noc]
        return (
            self._network.route(remote, own) if type(instr) is ins.Read else self._network.route(own, remote)
        )

    def _size(self, instr: ins.Transfer) -> int:
        """A size that no L1 has is a fault, which the checks name."""
        size = instr.size.at(self._variables)
        return size if 0 <= size <= self._network.largest_transfer else 0

    def _signal(self, packet: Packet, instr: ins.Write, receivers: list[Place]) -> None:
        """A flag is a word that someone polls, so it always moves at its own time, in every run."""
        source, target = instr.local.at(self._variables), instr.remote.offset.at(self._variables)
        word = instr.value.at(self._variables) if instr.value else 0

        def take() -> None:
            nonlocal word
            word = self._thread.tensix.l1.word(source)

        packet.on_send = None if instr.value else take
        self._on_cores(packet, receivers, lambda place: self._memory.l1(*place).set_word(target, word))

    def _carry(self, packet: Packet, instr: ins.Transfer, receivers: list[Place]) -> None:
        cargo, variables = self._cargo, self._variables
        assert cargo
        if not self._in_order:
            parcel = self._take(instr, variables, packet.event)
            if type(instr) is ins.Read or type(instr.remote) is not ins.CoreRange:
                cargo.put(instr, variables, parcel)
            for place in receivers:
                self._memory.l1(*place).put(instr.remote.offset.at(variables), parcel)
        else:
            self._carry_in_order(packet, instr, receivers, cargo)

    def _carry_in_order(
        self, packet: Packet, instr: ins.Transfer, receivers: list[Place], cargo: Cargo
    ) -> None:
        variables = self._variables.copy()
        parcel: Parcel = []
        packet.on_send = lambda: parcel.extend(self._take(instr, variables, packet.event))
        if type(instr) is ins.Write and type(instr.remote) is ins.CoreRange:
            address = instr.remote.offset.at(variables)
            self._on_cores(packet, receivers, lambda place: self._memory.l1(*place).put(address, parcel))
        elif (target := packet.route.targets[0]).place:
            self._on_cores(packet, [target.place], lambda _: cargo.put(instr, variables, parcel))
        else:
            packet.on_arrival = lambda now, port: cargo.put(instr, variables, parcel)

    def _take(self, instr: ins.Transfer, variables: list[int], event: int) -> Parcel:
        assert self._cargo
        parcel = self._cargo.take(instr, variables)
        if self._thread.log and parcel and isinstance(parcel[0], Tile):
            self._thread.log.keep(event, parcel[0])
        return parcel

    def _on_cores(self, packet: Packet, receivers: list[Place], land: Callable[[Place], None]) -> None:
        if receivers:
            packet.on_arrival = partial(self._arrive, land, packet.event)

    def _arrive(self, land: Callable[[Place], None], event: int, now: float, port: Port) -> None:
        assert port.place
        land(port.place)
        if core := self._cores.get(port.place):
            core.changed(now, event)

    def _home_port(self, home: Home, noc: int) -> Port:
        network = self._network
        return network.bank_ports[noc][home] if isinstance(home, int) else network.core_port(noc, *home)

    def _port(self, remote: ins.Remote, noc: int) -> Port:
        network, variables = self._network, self._variables
        if type(remote) is ins.DramBank:
            banks = network.bank_ports[noc]
            return banks[remote.bank.at(variables) % len(banks)]
        assert isinstance(remote, ins.CoreRange)
        return network.core_port(noc, remote.x0.at(variables), remote.y0.at(variables))
