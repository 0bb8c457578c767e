"""One launch on the grid: builds its cores and threads, and runs them to the end or to a hang."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

from tensix_sim.engine.clock import Clock
from tensix_sim.engine.noc.network import Network
from tensix_sim.engine.tensix import processes
from tensix_sim.engine.tensix.costs import Costs
from tensix_sim.engine.tensix.ordered import OrderedThread
from tensix_sim.engine.tensix.steps import steps_of
from tensix_sim.engine.tensix.threads import CoreState, Thread
from tensix_sim.engine.tensix.transfers import NocInterface
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.stream import listed
from tensix_sim.machine.values.launches import LaunchValues
from tensix_sim.machine.values.units import DataPath

_COMPUTE = {ins.UNPACK: processes.unpacker, ins.MATH: processes.math, ins.PACK: processes.packer}


class Simulation:
    """A correct kernel's values are the same in any order that its synchronisation allows, so its threads
    act on them as they run ahead. With `ordered`, each act waits for its turn in simulated time instead,
    which is what decides the outcome of a race."""

    def __init__(self, launch: Launch, values: LaunchValues | None, ordered: bool, traced: bool) -> None:
        self.launch, self._values = launch, values
        self.clock = Clock()
        self.network = Network(self.clock, launch.chip)
        self.threads: list[Thread] = []
        self.skipped = 0
        self.cycles = 0
        costs, cores = Costs(launch), {}
        steps = cache(partial(steps_of, costs=costs))  # cores that share a stream share these too
        kind = OrderedThread if ordered else Thread
        for rank, (place, streams) in enumerate(launch.cores.items()):
            here = (place.x, place.y)
            core = cores[here] = CoreState(
                self.clock, launch, place, DataPath(values, here) if values else None
            )
            for number, stream in enumerate(streams):
                if stream.body:
                    start = self._start(rank, number)
                    self.threads.append(kind(core, number, stream, steps(stream, number), start))
        for thread in self.threads:
            if values and (ordered or traced):
                thread.data = cast(DataPath, _Watched(thread, ordered))
            if thread.number in _COMPUTE:
                self.clock.process(_COMPUTE[thread.number](thread))
            else:
                noc = NocInterface(thread, self.network, cores, launch.chip.grid, ordered)
                self.clock.process(processes.mover(thread, noc))

    def run(self, progress: Callable[[float], None] | None = None) -> None:
        self.clock.run_to_rest(
            _reporter(self.threads[-1], progress) if progress and self.threads else lambda: None
        )
        if self._values:
            self._values.finish()
        last = max((thread.now for thread in self.threads), default=0)
        self.cycles = last + round(self.launch.chip["launch.finish"])
        for thread in self.threads:
            if thread.blocked_at:
                self.cycles = max(self.cycles, last + 1)
                thread.stall_until((self.cycles, -1), thread.blocked_at)
                if thread.log:
                    thread.log.hung.append(thread.event)
        self.cycles += self.skipped

    def _start(self, rank: int, thread: int) -> int:
        chip = self.launch.chip
        first_call = chip["launch.compute_start" if thread in _COMPUTE else "launch.movement_start"]
        return round(float(rank * chip["launch.skew"] + first_call))


def _reporter(thread: Thread, progress: Callable[[float], None]) -> Callable[[], None]:
    """Reports the share of its work that `thread` has done."""
    total = sum(
        thread.steps[instr.index].cycles * math.prod(loop.count for loop in loops)
        for instr, loops in listed(thread.cursor.stream.body)
    )
    return lambda: progress(min(sum(thread.busy) / max(total, 1), 1.0))


class _Watched:
    """Stands in for a thread's data path, to tell the trace of each tile made and to act only in turn."""

    def __init__(self, thread: Thread, ordered: bool) -> None:
        self._thread, self._ordered = thread, ordered

    def __getattr__(self, name: str) -> Callable[..., None]:
        return partial(self._request, getattr(self._thread.core.data, name))

    def _request(self, action: Callable[..., Any], *arguments: Any) -> None:
        thread, event = self._thread, self._thread.event
        kept = [argument.copy() if isinstance(argument, list) else argument for argument in arguments]

        def act(*_: object) -> None:
            tile = action(*kept)
            if thread.log:
                thread.log.keep(event, tile)

        if self._ordered:
            # One rank for all, so that acts in the same cycle keep the order in which they caused each other.
            thread.core.clock.at(thread.now, -1, act, None)
        else:
            act()
