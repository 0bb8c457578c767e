"""A reader's or writer's side of the NoC: it turns instructions into packets."""

import math
from collections.abc import Callable
from functools import partial

from tensix_sim.engine.core import CoreState, Thread
from tensix_sim.engine.network import Network, Packet, Pending, Port
from tensix_sim.metal import instructions as ins
from tensix_sim.metal.tensor import shard_owner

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
        self.outstanding = network.outstanding
        self.pending = {
            until: [Pending(thread.rank) for _ in self._ports]
            for until in ("reads", "writes", "flushed", "atomics")
        }
        self.reads, self.unsent = self.pending["reads"], self.pending["flushed"]

    def start(self, instr: ins.Read | ins.Write | ins.SemaphoreInc) -> None:
        thread, variables, noc = self._thread, self._variables, instr.noc
        data = thread.core.data if self._ordered else thread.data  # the packet keeps its own time
        move: Callable[..., object] | None = None
        if type(instr) is ins.Read:
            route = self._network.route(self._port(instr.remote, noc), self._ports[noc])
            packet = Packet(route, instr.size.at(variables), thread.event, self.reads[noc])
            move = data.read if data else None
        elif type(instr) is ins.Write:
            packet = self._write(instr)
            move = data.write if data and not instr.flag else None
        else:
            assert isinstance(instr, ins.SemaphoreInc)
            route = self._network.route(self._ports[noc], self._port(instr.remote, noc))
            packet = Packet(route, _WORD_BYTES, thread.event, self.pending["atomics"][noc], self.unsent[noc])
            amount = instr.amount.at(variables)
            self._signal(packet, instr.remote, instr.remote.cores(variables), lambda old: old + amount)
        if move and self._ordered:
            packet.on_send = partial(move, instr, variables.copy())
        elif move:
            move(instr, variables)
        self._latest = packet
        self._network.issue(thread.now, packet)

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
                self.pending["writes"][noc].count += 1  # the acknowledgements will never add up
        route = self._network.route(self._ports[noc], target)
        packet = Packet(
            route, instr.size.at(self._variables), thread.event, self.pending["writes"][noc], self.unsent[noc]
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
