"""Walks all threads in one fixed order, each until it blocks, applying the rule for every instruction."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensix_sim.checks import handshake, noc_order, semaphores, set_up, transfers, units
from tensix_sim.checks.addresses import find_aliases
from tensix_sim.checks.alike_cores import Likeness, moved_to
from tensix_sim.checks.deadlock import report_deadlock
from tensix_sim.checks.findings import Findings, Key
from tensix_sim.checks.ranges import Ranges, home_code
from tensix_sim.checks.sharing import Sharing
from tensix_sim.checks.spans import first_byte
from tensix_sim.checks.state import Group, Thread
from tensix_sim.checks.steady import SteadyState
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.stream import Period


def _pass(thread: Thread, instr: ins.Instr) -> bool:
    return False


_STEPS: dict[type[ins.Instr], Callable[[Thread, Any], bool]] = {
    ins.Reserve: handshake.reserve,
    ins.Push: handshake.push,
    ins.Wait: handshake.wait,
    ins.Pop: handshake.pop,
    ins.TakePointer: handshake.use_pointer,
    ins.MovePointer: handshake.use_pointer,
    ins.MailboxWrite: handshake.use_mailbox,
    ins.MailboxRead: handshake.use_mailbox,
    ins.Read: transfers.read,
    ins.Write: transfers.write,
    ins.Barrier: noc_order.barrier,
    ins.Load: transfers.load,
    ins.Store: transfers.store,
    ins.StoreTile: transfers.store_tile,
    ins.SemaphoreInc: transfers.increment,
    ins.SemaphoreSet: semaphores.set_own,
    ins.SemaphoreWait: semaphores.wait,
    ins.Startup: set_up.startup,
    ins.SetFormats: set_up.configure,
    ins.Init: set_up.init,
    ins.PackMode: set_up.configure,
    ins.Unpack: units.unpack,
    ins.Fpu: units.fpu,
    ins.Sfpu: units.sfpu,
    ins.Pack: units.pack,
    ins.Acquire: units.acquire,
    ins.Commit: units.commit,
    ins.DstWait: units.dst_wait,
    ins.Release: units.release,
    ins.MakeAddress: _pass,
    ins.Probe: _pass,
    ins.Zone: _pass,
}


class Walk(NamedTuple):
    """What the walk of one group of cores has shown, besides its findings."""

    ended: bool
    periods: list[Period]
    written: list[tuple[Ranges, ins.Site]]  # the tensors' memory that was filled as a core's L1


def walk_launch(
    launch: Launch, sharing: Sharing, findings: Findings, is_empty: Callable[[str, int], bool]
) -> list[Walk]:
    """Of the cores that meet no other and differ only in their tiles, one is walked for all."""
    running, likeness = {(core.x, core.y): core for core in launch.cores}, Likeness(launch, sharing.followed)
    alone: list[tuple[Core, Counter[Key], Walk]] = []
    walks = []
    for places in sharing.groups():
        cores = [running[place] for place in places if place in running]
        for model, counts, walk in alone if len(places) == 1 else ():
            if likeness.holds(cores[0], model):
                findings.counts.update(counts)
                walks.append(_moved(walk, cores[0], launch))
                break
        else:
            before = findings.counts.copy()
            walks.append(_walk(Group(launch, findings, sharing, is_empty), cores))
            if len(places) == 1:
                alone.append((cores[0], findings.counts - before, walks[-1]))
    return walks


def _moved(walk: Walk, core: Core, launch: Launch) -> Walk:
    home = home_code((core.x, core.y))
    written = [
        (ranges._replace(homes=np.full_like(ranges.homes, home)), site) for ranges, site in walk.written
    ]
    return Walk(walk.ended, [moved_to(period, core, launch.cores[core]) for period in walk.periods], written)


def _populate(group: Group, cores: list[Core]) -> None:
    streams = {core: [each for each in enumerate(group.launch.cores[core]) if each[1].body] for core in cores}
    count = sum(map(len, streams.values()))
    for core in cores:
        state = group.core((core.x, core.y))
        for number, stream in streams[core]:
            state.threads[number] = Thread(group, state, number, stream, count)
            group.threads.append(state.threads[number])
        handshake.find_owners(state)
        find_aliases(state)
    semaphores.find_changers(group)


def _walk(group: Group, cores: list[Core]) -> Walk:
    _populate(group, cores)
    running = [list(core.threads.values()) for core in group.cores.values() if core.threads]
    steady, moved = SteadyState(group), True
    while moved:
        moved = False
        for threads in running:
            while sum([_advance(thread, steady) for thread in threads if not thread.ended]):
                moved = True
        while not moved and (
            held := group.held.popleft() if group.held else semaphores.waiting_on_data(group)
        ):
            group.let_go = held
            moved, group.let_go = _advance(held, steady), None
    if any(thread.hung and thread.ended for thread in group.threads):
        return Walk(
            False, [], []
        )  # its last wait could have ended, so a race or else the engine tells why not
    if not all(thread.ended for thread in group.threads):
        report_deadlock(group)
        return Walk(False, [], [])
    for thread in group.threads:
        noc_order.at_exit(thread)
        units.at_exit(thread)
    for core in group.cores.values():
        for buffer in core.buffers:
            handshake.at_exit(group, buffer)
    return Walk(True, list(steady.periods.values()), _written(group))


def _written(group: Group) -> list[tuple[Ranges, ins.Site]]:
    pages = [
        (place, page)
        for place, core in group.cores.items()
        for buffer in core.buffers
        if buffer.cb.tensor
        for page in buffer.pages
    ]
    pages += [(home, page) for (home, _, _), page in group.loose_pages.items() if not isinstance(home, int)]
    by_line: dict[ins.Site, list[tuple[int, int, int]]] = defaultdict(list)
    for place, page in pages:
        if page.written and page.last_write:
            start, end = (
                first_byte(page.written),
                page.written.bit_length() if page.written > 0 else page.size,
            )
            by_line[page.last_write.instr.site].append(
                (home_code(place), page.address + start, page.address + end)
            )
    return [(Ranges(*np.array(rows).T), site) for site, rows in by_line.items()]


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
