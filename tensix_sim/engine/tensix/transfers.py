"""A reader's or writer's side of the NoC: it turns instructions into packets."""

import math
from collections.abc import Callable
from functools import partial

from tensix_sim.engine.noc.network import Network
from tensix_sim.engine.noc.packets import Packet, Pending, Port
from tensix_sim.engine.tensix.steps import Step
from tensix_sim.engine.tensix.threads import Thread, TimedCore
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.memory import ChipMemory, Parcel
from tensix_sim.machine.values.handles import Tile
from tensix_sim.machine.values.transfers import Cargo

Place = tuple[int, int]

_WORD_BYTES = 4
_COUNTS = ("reads", "writes", "flushed", "atomics", "posted", "unacknowledged")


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

    def is_full(self, step: Step) -> bool:
        """Wait for a free command slot."""
        thread, instr, most = self._thread, step.instr, self._network.outstanding
        count = "reads" if step.kind is ins.Read else "posted" if instr.posted else "flushed"
        pending = self._slots = self._counter(count, instr)
        if pending.count >= most:
            pending.wake_at = most - 1
            return thread.block(step)
        if pending.woken_at > thread.now:
            thread.stall_until((math.ceil(pending.woken_at), -1), step)
        return False

    def is_busy(self, step: Step) -> bool:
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

    def start(self, step: Step) -> None:
        """Start a read, a write, a multicast or a semaphore's increment, in the slot that was waited for."""
        if step.kind is ins.Read:
            packet = self._read(step.instr)
        else:
            packet = self._write(step) if step.kind is ins.Write else self._increment(step.instr)
        self._network.issue(self._thread.now, packet)

    def _all(self, count: str, noc: int) -> list[Pending]:
        return list(self._pending[count][noc].values())

    def _counter(self, count: str, instr: ins.Transfer | ins.Barrier | ins.SemaphoreInc) -> Pending:
        trid = instr.trid.at(self._variables) if instr.trid else 0
        counters = self._pending[count][instr.noc]
        return counters.get(trid) or counters.setdefault(trid, Pending(self._thread.rank, self._thread.wake))

    def _read(self, instr: ins.Read) -> Packet:
        route = self._network.route(self._port(instr.remote, instr.noc), self._ports[instr.noc])
        packet = Packet(route, self._size(instr), self._thread.event, self._slots)
        if self._cargo:
            self._carry(packet, instr, [self._thread.core.place] if self._in_order else [])
        return packet

    def _write(self, step: Step) -> Packet:
        instr: ins.Write = step.instr
        done = self._counter("unacknowledged" if instr.posted else "writes", instr)
        receivers = instr.receivers(self._thread) if type(instr.remote) is ins.CoreRange else []
        packet = self._outgoing(instr, receivers, self._size(instr), done)
        packet.linked = step.linked
        if instr.flag and type(instr.remote) is ins.CoreRange:
            self._signal(packet, instr, receivers)
        elif self._cargo:
            self._carry(packet, instr, receivers)
        return packet

    def _increment(self, instr: ins.SemaphoreInc) -> Packet:
        receivers, done = instr.receivers(self._thread), "unacknowledged" if instr.posted else "atomics"
        packet = self._outgoing(instr, receivers, _WORD_BYTES, self._counter(done, instr))
        address, amount = instr.remote.offset.at(self._variables), instr.amount.at(self._variables)

        def add(place: Place) -> None:
            l1 = self._memory.l1(*place)
            l1.set_word(address, l1.word(address) + amount)

        self._on_cores(packet, receivers, add)
        return packet

    def _outgoing(
        self, instr: ins.Write | ins.SemaphoreInc, receivers: list[Place], size: int, done: Pending
    ) -> Packet:
        network, noc = self._network, instr.noc
        target: Port | tuple[Port, ...]
        if instr.num_dests is None:
            target = self._port(instr.remote, noc)
        else:
            target = tuple(network.core_port(noc, *core) for core in receivers or [self._thread.core.place])
            if instr.num_dests.at(self._variables) != len(receivers):
                done.count += 1  # the acknowledgements will never add up
        return Packet(network.route(self._ports[noc], target), size, self._thread.event, done, self._slots)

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
            word = self._thread.core.l1.word(source)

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
            return
        variables, parcel = variables.copy(), []
        packet.on_send = lambda: parcel.extend(self._take(instr, variables, packet.event))
        if type(instr) is ins.Write and type(instr.remote) is ins.CoreRange:
            address = instr.remote.offset.at(variables)
            self._on_cores(packet, receivers, lambda place: self._memory.l1(*place).put(address, parcel))
        elif (target := packet.route.targets[0]).place:
            self._on_cores(packet, [target.place], lambda _: cargo.put(instr, variables, parcel))
        else:
            packet.on_arrival = lambda *_: cargo.put(instr, variables, parcel)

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

    def _port(self, remote: ins.Remote, noc: int) -> Port:
        network, variables = self._network, self._variables
        if type(remote) is ins.TensorPage:
            placement = self._placements[remote.tensor.name]
            home = placement.homes[placement.locate(remote.page.at(variables))[0]]
            return network.bank_ports[noc][home] if isinstance(home, int) else network.core_port(noc, *home)
        if type(remote) is ins.DramBank:
            banks = network.bank_ports[noc]
            return banks[remote.bank.at(variables) % len(banks)]
        assert isinstance(remote, ins.CoreRange)
        return network.core_port(noc, remote.x0.at(variables), remote.y0.at(variables))
