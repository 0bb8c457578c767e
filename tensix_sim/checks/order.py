"""Two accesses to the same bytes, one of which writes: is the earlier sure to be over?"""

from collections.abc import Iterator

from tensix_sim.checks.spans import WHOLE, Span, joined, moved
from tensix_sim.checks.state import IN_FLIGHT, Act, Page, Thread
from tensix_sim.machine import instructions as ins


def check_read(page: Page, act: Act, part: Span) -> bool:
    """Whether all of the page's writes are sure to be over. Any other that overlaps `part` is reported."""
    thread, all_over = act.thread, True
    for other, theirs in page.writes.items():
        # `Thread.knows`, spelt out: this is the walk's innermost loop.
        if other.epoch == IN_FLIGHT or (
            other.thread is not thread and thread.clock.item(other.thread.id) < other.epoch
        ):
            all_over = False
            if part & theirs:
                _report_unordered(page, act, other, both_write=False)
    return all_over


def check_write(page: Page, act: Act, part: Span) -> None:
    thread = act.thread
    if page.unpacked and not thread.knows(page.unpacked):
        _report_unordered(page, act, page.unpacked, both_write=False)
    for other, theirs in page.reads.items():
        if not part & theirs:
            continue
        if not thread.knows(other):
            _report_unordered(page, act, other, both_write=False)
        elif other.batch and thread.may_be_sending(other):
            report_in_flight(act.instr, other, f"{act.instr.call} changes {page.name}")
        elif other is page.early_read:
            message = f"{page.name} is read before it is written"
            related = [(act.instr.site, "it is written here")]
            thread.report("read-unwritten", other.instr.site, message, related=related)
    for other, theirs in page.writes.items():
        if part & theirs and not thread.knows(other):
            _report_unordered(page, act, other, both_write=True)


def note_read(page: Page, act: Act, part: Span) -> None:
    """Record the read, on the page and on every other that shares those bytes."""
    _note_read(page, act, part)
    for alias, shared in _aliased(page, part) if page.aliases else ():
        _note_read(alias, act, shared)


def _note_read(page: Page, act: Act, part: Span) -> None:
    page.unread, page.dropped_by = False, None
    thread, reads = act.thread, page.reads
    if type(act.instr) is ins.Unpack:
        page.unpacked = act
        return
    if act in reads:
        reads[act] |= part
        return
    for other in [other for other in reads if other.thread is thread and _stands_for(act, other)]:
        reads[other] &= ~part
        if not reads[other]:
            del reads[other]
    reads[act] = part


def _stands_for(later: Act, earlier: Act) -> bool:
    """Whether a thread's `earlier` read is sure to be over once its `later` one is."""
    if earlier.batch:
        return earlier.batch is later.batch or not earlier.thread.may_be_sending(earlier)
    return earlier.epoch != IN_FLIGHT


def note_write(page: Page, act: Act, part: Span, is_data: bool) -> None:
    """Record the write in place of the earlier accesses to those bytes, here and on every alias."""
    _note_write(page, act, part, is_data)
    for alias, shared in _aliased(page, part) if page.aliases else ():
        if alias.unread:
            alias.overwritten = act
        _note_write(alias, act, shared, is_data)


def _note_write(page: Page, act: Act, part: Span, is_data: bool) -> None:
    page.last_write, page.dropped_by, page.settled_for = act, None, None
    if part == WHOLE:
        page.writes, page.unpacked = {act: WHOLE}, None
        page.filled = page.written = page.fresh = WHOLE
        page.data = WHOLE if is_data else 0
        if page.reads:
            page.reads = {}
        return
    if page.reads:
        page.reads = _without(page.reads, part)
    own = page.writes.get(act, 0)
    if len(page.writes) > bool(own):
        page.writes = _without(page.writes, part)
    page.writes[act] = own | part
    if page.fresh & part:  # what is partly overwritten before its push was put there as a background
        page.data &= ~page.fresh
    page.data = page.data | part if is_data else page.data & ~part
    page.fresh, page.written = joined(page.fresh, part, page.size), joined(page.written, part, page.size)
    if page.filled != WHOLE:
        page.filled = joined(page.filled, part, page.size)


def _without(accesses: dict[Act, Span], part: Span) -> dict[Act, Span]:
    return {act: rest for act, theirs in accesses.items() if (rest := theirs & ~part)}


def _aliased(page: Page, part: Span) -> Iterator[tuple[Page, Span]]:
    for alias in page.aliases:
        if shared := moved(part, page.size, page.address - alias.address, alias.size):
            yield alias, shared


def report_overtaking(thread: Thread, write: Act, page: Page) -> bool:
    """Whether `thread` knows of `write` only through a signal that may have passed it."""
    if not write.overtaken or (
        write.thread is not thread and thread.clock.item(write.thread.id) < write.overtaken[0]
    ):
        return False
    write.epoch, signal, why = write.overtaken  # reported here, and not again at each use
    thread.report(
        "race",
        signal.site,
        f"this signal may reach {thread.name} before the data for {page.name} does: {why}",
        related=[(write.instr.site, "the data is sent here")],
        severity=thread.group.newer_rule,
        fix="call noc_async_writes_flushed() between the data and the signal",
    )
    return True


def _report_unordered(page: Page, act: Act, other: Act, both_write: bool) -> None:
    thread = act.thread
    in_order = other.thread is thread and both_write and _same_way(act.instr, other.instr)
    if not in_order and report_overtaking(thread, other, page):
        return
    if other.thread is not thread:
        _report_race(page, act, other, both_write)
    elif not in_order:
        report_in_flight(act.instr, other, f"{act.instr.call} uses {page.name}")
    elif isinstance(act.instr, ins.Read) and page.reservation:
        thread.report(  # writes to one place keep their order, but the answers to reads do not
            "race",
            act.instr.site,
            f"two open reads go to the same bytes of {page.name}, and either may land last",
            related=[(other.instr.site, "the other one starts here")] * (other.instr.site != act.instr.site),
            severity="warning",
            fix="add get_tile_size(cb) to the address for each tile: only a push moves the write pointer",
        )


def _report_race(page: Page, act: Act, other: Act, both_write: bool) -> None:
    """The blame goes to a read of an unwritten tile, or to a write that comes after its hand-over."""
    follows = (
        both_write
        and _writes_tensor(act)
        and _writes_tensor(other)
        and act.thread.clock.item(other.thread.id)
    )
    if other is page.early_read or follows:
        act, other = other, act
    message = f"{act.thread.name} and {other.thread.name} race on {page.name}: nothing orders the two"
    flying = ", and no barrier has finished it" if other.epoch == IN_FLIGHT else ""
    related = [(other.instr.site, f"the other access is {other.instr.call}{flying}")]
    act.thread.report("race", act.instr.site, message, related=related)


def _writes_tensor(act: Act) -> bool:
    return isinstance(act.instr, ins.Write) and not isinstance(act.instr.remote, ins.CoreRange)


def _same_way(one: ins.Instr, other: ins.Instr) -> bool:
    if isinstance(one, ins.Write) and isinstance(other, ins.Write):
        return one.noc == other.noc
    return type(one) is type(other)


def report_in_flight(instr: ins.Instr, transfer: Act, event: str) -> None:
    thread, reading = transfer.thread, isinstance(transfer.instr, ins.Read)
    message = f"{event} while a {'read of it is still open' if reading else 'write may still be using it'}"
    barrier = thread.last_barrier
    if barrier and isinstance(transfer.instr, ins.Transfer):
        if (barrier.until == "reads") != reading:
            message += f"; a {'write' if reading else 'read'} barrier does not cover that"
        elif barrier.noc != transfer.instr.noc:
            message += f"; a barrier on NoC {barrier.noc} does not cover NoC {transfer.instr.noc}"
        elif barrier.trid:
            message += "; a barrier for one transaction id does not cover the others"
    related = [(transfer.instr.site, "the transfer starts here")]
    thread.reported_open.add("reads" if reading else "writes")
    thread.report("read-in-flight" if reading else "write-in-flight", instr.site, message, related=related)
