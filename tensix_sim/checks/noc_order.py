"""What barriers finish, which writes a signal is sure to follow, and what may be open when a kernel ends."""

from collections import deque

from tensix_sim.checks.noc_rules import check_barrier_is_unlinked, check_link_is_closed
from tensix_sim.checks.state import IN_FLIGHT, Act, Batch, Place, Port, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.numerics import ARCHITECTURES

_UNICAST_CHANNEL, _MULTICAST_CHANNEL = 1, 4


def open_read(thread: Thread, instr: ins.Read) -> Act:
    reads, trid = thread.ports[instr.noc].reads, instr.trid.at(thread.variables) if instr.trid else 0
    if trid not in reads:
        reads[trid] = {}
    return _of_line(reads[trid], thread, instr, None)


def open_write(thread: Thread, instr: ins.Write) -> Act:
    """The act on its source."""
    batches = thread.ports[instr.noc].batches
    key = instr.trid.at(thread.variables) if instr.trid else 0, instr.posted
    batch = batches.get(key)
    if batch is None:
        batch = batches[key] = Batch(instr, *key)
    batch.last = instr
    return _of_line(batch.sources, thread, instr, batch)


def _of_line(acts: dict[int, Act], thread: Thread, instr: ins.Instr, batch: Batch | None) -> Act:
    act = acts.get(id(instr.site))
    if act is None or act.epoch != IN_FLIGHT:
        act = acts[id(instr.site)] = Act(thread, IN_FLIGHT, instr, batch)
    act.instr = instr
    return act


def on_its_way(source: Act, instr: ins.Write, place: Place | None) -> Act:
    """The act of the same write on its target, which is a core or else DRAM."""
    thread = source.thread
    arriving, channel = thread.ports[instr.noc].arriving, _channel(thread, instr)
    if place not in arriving:
        arriving[place] = deque()
    acts = arriving[place]
    last = acts[-1] if acts else None
    if not (
        last
        and (last.batch, last.channel, last.epoch) == (source.batch, channel, IN_FLIGHT)
        and last.instr.site is instr.site
        and not last.overtaken
    ):
        last = Act(thread, IN_FLIGHT, instr, source.batch)
        last.channel = channel
        acts.append(last)
    return last


def _channel(thread: Thread, write: ins.Write) -> int:
    """Its virtual channel, negative for a multicast: that takes another route, whatever its number."""
    if write.num_dests is None:
        return write.vc.at(thread.variables) if write.vc else _UNICAST_CHANNEL
    return -(write.vc.at(thread.variables) if write.vc else _MULTICAST_CHANNEL)


def follow_writes(thread: Thread, signal: ins.Write | ins.SemaphoreInc, places: list[Place]) -> None:
    """Whoever sees the signal knows of the earlier writes that it cannot overtake."""
    port, epoch = thread.ports[signal.noc], thread.epoch
    for batch in port.batches.values():
        _finish(batch.sources, epoch)
    for place in places:
        acts = port.arriving.get(place)
        while acts and not _why_unordered(thread, signal, port, acts[0]):
            act = acts.popleft()
            act.epoch = min(act.epoch, epoch)
        for act in reversed(acts or ()):
            if act.overtaken:
                break
            if why := _why_unordered(thread, signal, port, act):
                act.overtaken = epoch, signal, why
            else:
                act.epoch = min(act.epoch, epoch)


def _why_unordered(thread: Thread, signal: ins.Write | ins.SemaphoreInc, port: Port, data: Act) -> str | None:
    if data.epoch != IN_FLIGHT or (data.batch and data.batch.flushed):
        return None
    if isinstance(signal, ins.SemaphoreInc):
        return "an increment is not ordered after a write"
    if _channel(thread, signal) != data.channel:
        return "the two travel on different virtual channels"
    if signal.flag and not port.linked and ARCHITECTURES[thread.group.launch.chip.arch].flag_may_overtake:
        return "on this chip a flag can leave before data that is not linked to it"
    return None


def _finish(acts: dict[int, Act], epoch: int) -> None:
    for act in acts.values():
        if act.epoch == IN_FLIGHT:
            act.epoch = epoch
    acts.clear()


def barrier(thread: Thread, instr: ins.Barrier) -> bool:
    port, until = thread.ports[instr.noc], instr.until
    trid = instr.trid.at(thread.variables) if instr.trid else None
    if until in port.miscounted:
        return True
    if until == "reads":
        for each in list(port.reads) if trid is None else [trid]:
            _finish(port.reads.pop(each, {}), thread.epoch)
    elif until == "atomics":
        port.increments.clear()
    else:
        for key, batch in list(port.batches.items()):
            if batch.posted == (until == "posted") and trid in (None, batch.trid):
                batch.flushed = True
                _finish(port.batches.pop(key).sources, thread.epoch)
        if until == "writes":
            if port.linked:
                check_barrier_is_unlinked(thread, instr)
            if port.arriving:
                _acknowledge(port, trid, thread.epoch)
    thread.last_barrier = instr
    return False


def _acknowledge(port: Port, trid: int | None, epoch: int) -> None:
    arriving, port.arriving = port.arriving, {}
    for place, acts in arriving.items():
        for act in acts:
            if act.batch and not act.batch.posted and trid in (None, act.batch.trid):
                act.epoch = min(act.epoch, epoch)
            elif act.epoch == IN_FLIGHT:
                port.arriving.setdefault(place, deque()).append(act)


def at_exit(thread: Thread) -> None:
    """The firmware asks that reads have landed, writes have left and increments are acknowledged."""
    for port in thread.ports:
        check_link_is_closed(thread, port)
        for acts in port.reads.values() if "reads" not in thread.reported_open else ():
            message = f"{thread.name} ends while this read may still be in flight"
            thread.report("exit-in-flight", list(acts.values())[-1].instr.site, message)
        for batch in port.batches.values() if "writes" not in thread.reported_open else ():
            message = f"{thread.name} ends while this write may still be in flight"
            flush = "noc_async_posted_writes_flushed" if batch.posted else "noc_async_writes_flushed"
            thread.report(
                "exit-in-flight", batch.last.site, message, fix=f"end with {flush}(), on the same NoC"
            )
        for word, change in port.increments.items():
            assert change.act
            awaited = word.awaited >= change.number
            if not (awaited and thread.is_answered(change.act)):
                harm = "" if awaited else ", and nobody waits for it, so it may land in the next launch"
                thread.report(
                    "exit-in-flight",
                    change.act.instr.site,
                    f"{thread.name} ends while this increment may still be in flight{harm}",
                    severity="warning" if awaited else thread.group.newer_rule,
                    fix="end with noc_async_atomic_barrier(), on the same NoC",
                )
