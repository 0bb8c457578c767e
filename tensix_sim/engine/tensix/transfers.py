"""A reader's or writer's side of the NoC: it turns instructions into packets."""

import math
from collections.abc import Callable
from functools import partial

from tensix_sim.engine.noc.network import Network
from tensix_sim.engine.noc.packets import Packet, Pending, Port
from tensix_sim.engine.tensix.steps import Step
from tensix_sim.engine.tensix.threads import CoreState, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.tensor import shard_owner

_WORD_BYTES = 4


class NocInterface:
    def __init__(
        self,
        thread: Thread,
        network: Network,
        cores: dict[tuple[int, int], CoreState],
        grid: tuple[int, int],
        ordered: bool,
    ) -> None:
        self._thread, self._network, self._cores, self._grid = thread, network, cores, grid
        self._ordered = ordered
        self._variables = thread.cursor.variables
        self._here = (thread.core.place.x, thread.core.place.y)
        self._ports = [network.core_port(noc, *self._here) for noc in (0, 1)]
        self._latest: Packet | None = None
        self._pending = {
            until: [Pending(thread.rank, thread.wakeup, thread.core.clock.woken) for _ in self._ports]
            for until in ("reads", "writes", "flushed", "atomics")
        }
        self._reads, self._unsent = self._pending["reads"], self._pending["flushed"]
        self._data = thread.core.data if ordered else thread.data  # an ordered packet keeps its own time

    def read(self, step: Step) -> bool:
        """Start a read. Like the other waits, it gives False if the thread has to block first."""
        thread, instr, variables = self._thread, step.instr, self._variables
        pending = self._reads[instr.noc]
        if not self._take_slot(pending, step):
            return False
        source, here = self._port(instr.remote, instr.noc), self._ports[instr.noc]
        packet = Packet(self._network.route(source, here), instr.size.at(variables), thread.event, pending)
        if self._data and self._ordered:
            packet.on_send = partial(self._data.read, instr, variables.copy())
        elif self._data:
            self._data.read(instr, variables)
        self._latest = packet
        self._network.issue(thread.now, packet)
        return True

    def write(self, step: Step) -> bool:
        """Start a write, a multicast or a semaphore's increment."""
        instr, variables = step.instr, self._variables
        if not self._take_slot(self._unsent[instr.noc], step):
            return False
        packet = self._write(instr) if step.kind is ins.Write else self._increment(instr)
        if self._data and step.kind is ins.Write and not instr.flag:
            if self._ordered:
                packet.on_send = partial(self._data.write, instr, variables.copy())
            else:
                self._data.write(instr, variables)
        self._latest = packet
        self._network.issue(self._thread.now, packet)
        return True

    def barrier(self, step: Step) -> bool:
        thread, pending = self._thread, self._pending[step.instr.until][step.instr.noc]
        if pending.count:
            thread.blocked_at, pending.wake_at = step, 0
            return False
        thread.stall_until(pending.last, step)
        thread.work(step)
        return True

    def _take_slot(self, pending: Pending, step: Step) -> bool:
        """Wait for a free command slot, and fill it."""
        thread = self._thread
        if pending.count >= self._network.outstanding:
            thread.blocked_at, pending.wake_at = step, self._network.outstanding - 1
            return False
        if pending.woken_at > thread.now:
            thread.stall_until((math.ceil(pending.woken_at), -1), step)
        thread.work(step)
        return True

    def _increment(self, instr: ins.SemaphoreInc) -> Packet:
        noc, amount = instr.noc, instr.amount.at(self._variables)
        route = self._network.route(self._ports[noc], self._port(instr.remote, noc))
        packet = Packet(
            route, _WORD_BYTES, self._thread.event, self._pending["atomics"][noc], self._unsent[noc]
        )
        self._signal(packet, instr.remote, instr.remote.cores(self._variables), lambda old: old + amount)
        return packet

    def _write(self, instr: ins.Write) -> Packet:
        thread, noc, remote = self._thread, instr.noc, instr.remote
        receivers = remote.cores(self._variables) if type(remote) is ins.CoreRange else []
        target: Port | tuple[Port, ...]
        if instr.num_dests is None:
            target = self._port(remote, noc)
        else:
            receivers = [core for core in receivers if instr.loopback or core != self._here]
            target = tuple(self._network.core_port(noc, *core) for core in receivers or [self._here])
            if instr.num_dests.at(self._variables) != len(receivers):
                self._pending["writes"][noc].count += 1  # the acknowledgements will never add up
        route = self._network.route(self._ports[noc], target)
        packet = Packet(
            route,
            instr.size.at(self._variables),
            thread.event,
            self._pending["writes"][noc],
            self._unsent[noc],
        )
        if instr.flag:
            assert isinstance(remote, ins.CoreRange)
            if self._latest and self._latest.route is route and not self._latest.on_arrival:
                # Real kernels link a multicast to the flag that follows it, to reserve one path for both.
                self._latest.linked = True
            value = thread.core.semaphores[instr.local.offset].value
            self._signal(packet, remote, receivers, lambda _: value)
        return packet

    def _signal(
        self,
        packet: Packet,
        remote: ins.CoreRange,
        receivers: list[tuple[int, int]],
        update: Callable[[int], int],
    ) -> None:
        """Have `packet` update a semaphore on each receiver as it arrives there."""
        noc, address = packet.route.source.noc, remote.offset.offset
        cells = {
            self._network.core_port(noc, *core): self._cores[core].semaphores[address]
            for core in receivers
            if core in self._cores
        }

        def arrive(now: float, port: Port) -> None:
            if cell := cells.get(port):
                cell.store(update(cell.value), (math.ceil(now), packet.event))

        packet.on_arrival = arrive

    def _port(self, remote: ins.Remote, noc: int) -> Port:
        network, variables = self._network, self._variables
        banks = network.bank_ports[noc]
        if isinstance(remote, ins.TensorPage):
            tensor, page = remote.tensor, remote.page.at(variables)
            if tensor.memory == "dram":
                return banks[page % len(banks)]
            if tensor.shard:
                return network.core_port(noc, *shard_owner(tensor, page % tensor.tiles))
            width, height = self._grid
            return network.core_port(noc, page % width, page // width % height)
        if isinstance(remote, ins.DramBank):
            return banks[remote.bank.at(variables) % len(banks)]
        return network.core_port(noc, remote.x0.at(variables), remote.y0.at(variables))
