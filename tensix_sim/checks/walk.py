"""Walks all threads in one fixed order, each until it blocks, applying the rule for every instruction."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from tensix_sim.checks import handshake, semaphores, set_up, transfers, units
from tensix_sim.checks.alike_cores import moved_to, same_protocol
from tensix_sim.checks.deadlock import report_deadlock
from tensix_sim.checks.findings import Findings, Key
from tensix_sim.checks.state import CoreState, Group, Thread
from tensix_sim.checks.steady import SteadyState
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.stream import Period

_STEPS: dict[type[ins.Instr], Callable[[Thread, Any], bool]] = {
    ins.Reserve: handshake.reserve,
    ins.Push: handshake.push,
    ins.Wait: handshake.wait,
    ins.Pop: handshake.pop,
    ins.TakePointer: handshake.take_pointer,
    ins.Read: transfers.read,
    ins.Write: transfers.write,
    ins.Barrier: transfers.barrier,
    ins.StoreTile: transfers.store_tile,
    ins.SemaphoreInc: transfers.increment,
    ins.SemaphoreSet: semaphores.store,
    ins.SemaphoreWait: semaphores.wait,
    ins.Startup: set_up.startup,
    ins.SetFormats: set_up.set_formats,
    ins.Init: set_up.init,
    ins.PackMode: set_up.pack_mode,
    ins.Unpack: units.unpack,
    ins.Fpu: units.fpu,
    ins.Sfpu: units.sfpu,
    ins.Pack: units.pack,
    ins.Acquire: units.acquire,
    ins.Commit: units.commit,
    ins.DstWait: units.dst_wait,
    ins.Release: units.release,
    ins.MakeAddress: lambda thread, instr: False,
    ins.Zone: lambda thread, instr: False,
    ins.Load: lambda thread, instr: False,
}


def run_untimed(
    launch: Launch, findings: Findings, is_empty: Callable[[str, int], bool]
) -> list[list[Period]]:
    """Check the launch, and give the steady states of each group of cores."""
    remotes = [
        (type(instr), instr.remote)
        for streams in launch.cores.values()
        for number in (ins.READER, ins.WRITER)
        for instr in streams[number].instructions
        if isinstance(instr, ins.Transfer | ins.SemaphoreInc)
    ]
    names = {(kind, remote.tensor.name) for kind, remote in remotes if isinstance(remote, ins.TensorPage)}
    written = {name for kind, name in names if kind is ins.Write}
    shared = {name for name in written if (ins.Read, name) in names}
    new_group = partial(Group, launch, findings, written, shared, is_empty)
    if shared or any(isinstance(remote, ins.CoreRange) for _, remote in remotes):
        width, height = launch.grid
        cores = [Core(index % width, index // width, index) for index in range(width * height)]
        return [_run(new_group(), cores)]
    return _run_apart(launch, findings, new_group)


def _run_apart(launch: Launch, findings: Findings, new_group: Callable[[], Group]) -> list[list[Period]]:
    """Check cores that never meet. Of those that differ only in their tiles, one is walked for all."""
    checked: list[tuple[Core, Counter[Key], list[Period]]] = []
    all_periods = []
    on_shards = any(cb.tensor for cb in launch.buffers)  # which differ from core to core
    for core, streams in launch.cores.items():
        for twin, counts, periods in [] if on_shards else checked:
            if all(map(same_protocol, streams, launch.cores[twin])):
                findings.counts.update(counts)
                all_periods.append([moved_to(period, core, streams) for period in periods])
                break
        else:
            before = findings.counts.copy()
            all_periods.append(_run(new_group(), [core]))
            checked.append((core, findings.counts - before, all_periods[-1]))
    return all_periods


def _populate(group: Group, cores: list[Core]) -> None:
    launch = group.launch
    streams = {
        core: [each for each in enumerate(launch.cores.get(core, ())) if each[1].body] for core in cores
    }
    count = sum(map(len, streams.values()))
    for core in cores:
        state = group.cores[core.x, core.y] = CoreState(launch, (core.x, core.y))
        for number, stream in streams[core]:
            state.threads[number] = Thread(group, state, number, stream, count)
            group.threads.append(state.threads[number])
        handshake.find_owners(state)
    if launch.semaphores:
        semaphores.find_changers(group)


def _run(group: Group, cores: list[Core]) -> list[Period]:
    _populate(group, cores)
    steady, moved = SteadyState(group), True
    while moved:
        moved = False
        for core in group.cores.values():
            while sum([_advance(thread, steady) for thread in core.threads.values() if not thread.ended]):
                moved = True
        while group.held and not moved:
            group.let_go = group.held.popleft()
            moved, group.let_go = _advance(group.let_go, steady), None
    if not all(thread.ended for thread in group.threads):
        report_deadlock(group)
        return []
    for thread in group.threads:
        transfers.at_exit(thread)
        units.at_exit(thread)
    for core in group.cores.values():
        for buffer in core.buffers:
            handshake.at_exit(group, core, buffer)
    return list(steady.periods.values())


def _advance(thread: Thread, steady: SteadyState) -> bool:
    """Run `thread` until it blocks or ends, and say whether it got anywhere."""
    moved = False
    if waiting := thread.blocked_at:
        if _STEPS[type(waiting)](thread, waiting):
            return False
        thread.blocked_at, moved = None, True
    for instr in thread.instructions:
        if _STEPS[type(instr)](thread, instr):
            thread.blocked_at = instr
            return moved
        moved = True
    thread.ended = True
    steady.watch_busiest()
    return True
