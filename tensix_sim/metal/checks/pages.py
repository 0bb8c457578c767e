"""Reads and writes of a buffer's pages: were they waited for or reserved, and is their order certain?"""

from tensix_sim.metal import instructions as ins
from tensix_sim.metal.checks.findings import plural
from tensix_sim.metal.checks.state import IN_FLIGHT, Act, Buffer, Page, Thread


def read_page(thread: Thread, buffer: Buffer, index: int, act: Act) -> None:
    page = buffer.pages[index]
    waited = thread in page.waits
    excused = buffer.cb.tensor and not page.writes  # a shard is there from the start
    page.unread, page.dropped_by = False, None
    if not (waited or excused or _needs_no_wait(thread, buffer, page)):
        offset = (index - thread.read_page[buffer.cb.index]) % buffer.cb.pages
        report_unwaited(thread, buffer, offset, act.instr)
        return  # its races are that same fault
    if not (page.writes or excused):
        thread.report("read-unwritten", act.instr.site, f"{page.name} is read, but nothing has written it")
    else:
        if stale := page.stale and not page.fresh and not excused and waited:
            message = f"{page.name} was pushed without being written, so it holds an older tile"
            thread.report("read-stale", act.instr.site, message, severity="warning")
        if check_order(act, page.writes, page) and not stale:
            page.settled_for = thread
    page.reads[thread] = act


def _needs_no_wait(thread: Thread, buffer: Buffer, page: Page) -> bool:
    """A reader or writer may send on another core's page, scratch memory, or a page that it is filling."""
    return thread.number != ins.UNPACK and (
        thread.core.buffers[buffer.cb.index] is not buffer
        or not buffer.producers
        or (page.reservation is not None and page.reservation.thread is thread)
        or thread in page.writes
    )


def report_unwaited(thread: Thread, buffer: Buffer, offset: int, instr: ins.Instr) -> None:
    cb, waited = buffer.cb, plural(thread.waited[buffer.cb.index], "page")
    message = f"{instr.call} reads tile {offset} of '{cb.name}', but {thread.name} has waited for {waited}"
    if thread.number == ins.UNPACK and any(producer.number == ins.PACK for producer in buffer.producers):
        message += ": unpack is a different thread from pack, and can get there first"
    elif (
        offset == cb.pages - 1
        and thread.number != ins.UNPACK
        and thread in buffer.consumers
        and buffer.popped
    ):
        message += ", or it has already popped that page"
    related = [
        (push.site, f"{producer.name} pushes them here") for producer, push in buffer.producers.items()
    ]
    thread.report("read-unwaited", instr.site, message, related=related)


def write_page(thread: Thread, buffer: Buffer, index: int, act: Act, accumulates: bool = False) -> None:
    page = buffer.pages[index]
    reservation = page.reservation
    remote = thread.core.buffers[buffer.cb.index] is not buffer
    owned = reservation and (thread.knows(reservation) if remote else reservation.thread is thread)
    # A buffer that nobody pushes is scratch memory, which needs no reservation.
    if owned or not buffer.producers:
        check_order(act, page.reads, page)
        check_order(act, page.writes, page)
    else:
        _report_unreserved(thread, buffer, page, act, remote)
        page.reads.clear()
        page.writes.clear()
        act.epoch = 0 if thread.number == ins.PACK else act.epoch  # its races are that same fault
    if not accumulates:
        report_dropped(thread, buffer, page)
    elif owned and not (buffer.cb.tensor or page.fresh or page.dropped_by):
        _report_first_sum(thread, page, act.instr)
    page.writes[thread] = act
    page.fresh, page.dropped_by, page.settled_for = True, None, None


def _report_first_sum(thread: Thread, page: Page, instr: ins.Instr) -> None:
    """The packer adds to a page that holds no partial sum: it is new, or its last tile has been used."""
    message = f"the packer adds to {page.name}, "
    related = [(thread.pack_modes["l1_acc"].site, "accumulation in L1 is turned on here")]
    fix = "turn pack_reconfig_l1_acc off for the first pack into a page"
    if page.writes:
        message += "which holds an older tile that has already been read"
        thread.report("read-stale", instr.site, message, related=related, fix=fix, severity="warning")
    else:
        thread.report(
            "read-unwritten", instr.site, message + "but nothing has written it", related=related, fix=fix
        )


def _report_unreserved(thread: Thread, buffer: Buffer, page: Page, act: Act, remote: bool) -> None:
    what, instr = page.name, act.instr
    reserved = 0 if remote else thread.reserved[buffer.cb.index]
    if remote:
        unused = page.pushed is None and not any(overlap(act, other) for other in page.writes.values())
    else:
        unused = page.pushed is None and thread in buffer.producers and not reserved
    related = [
        (pop.site, f"{consumer.name} frees its pages here") for consumer, pop in buffer.consumers.items()
    ]
    wait = page.last_wait
    if remote:
        owner = next(iter(buffer.producers))
        message = f"{thread.name} writes {what} before {owner.name} is sure to have reserved it"
        related = [(buffer.producers[owner].site, "its owner pushes it here")]
        thread.report(
            "remote-unreserved",
            instr.site,
            message,
            related=related,
            severity="warning" if unused else "error",
            fallback=unused,
        )
    elif thread.number == ins.PACK and wait and wait.thread.number == ins.UNPACK and thread.knows(wait):
        message = (
            f"{instr.call} writes {what} in place, without a reservation, after unpack has waited for it"
        )
        related = [(wait.instr.site, "the wait is here")]
        thread.report("pack-in-place", instr.site, message, related=related, severity="warning")
    elif unused:
        message = f"{instr.call} writes {what} without reserving it, which is safe only while it is unused"
        thread.report("write-unreserved", instr.site, message, severity="warning", fallback=True)
    else:
        message = f"{instr.call} writes {what}, which {thread.name} has not reserved"
        message += f" (it holds {plural(reserved, 'page')})" if reserved else " and which may still be in use"
        thread.report("write-unreserved", instr.site, message, related=related)


def report_dropped(thread: Thread, buffer: Buffer, page: Page) -> None:
    """Called once it is certain that nobody will use what a pop let go: the packer might have added to it."""
    if page.dropped_by:
        message = f"a page of '{buffer.cb.name}' is popped without having been read"
        related = [(write.instr.site, "it was written here") for write in page.writes.values()]
        thread.report("page-unread", page.dropped_by.site, message, related=related[:1], severity="warning")
        page.dropped_by = None


def overlap(act: Act, other: Act) -> bool:
    return other.low < act.high and act.low < other.high


def check_order(act: Act, earlier: dict[Thread, Act], page: Page) -> bool:
    """Whether all the `earlier` accesses are sure to be over. Any other that overlaps `act` is reported."""
    thread, all_over = act.thread, True
    for other in earlier.values():
        if not thread.knows(other):
            all_over = False
            if overlap(act, other):
                _report_unordered(act, other, page)
    return all_over


def _report_unordered(act: Act, other: Act, page: Page) -> None:
    thread = act.thread
    if other.thread is not thread:
        message = f"{thread.name} and {other.thread.name} race on {page.name}: nothing orders the two"
        flying = ", and no barrier has finished it" if other.epoch == IN_FLIGHT else ""
        related = [(other.instr.site, f"the other access is {other.instr.call}{flying}")]
        thread.report("race", act.instr.site, message, related=related)
    elif type(other.instr) is not type(act.instr):  # a thread's transfers of one kind keep their order
        report_in_flight(act.instr, other, f"{act.instr.call} uses {page.name}")


def report_in_flight(instr: ins.Instr, transfer: Act, event: str) -> None:
    thread, reading = transfer.thread, isinstance(transfer.instr, ins.Read)
    message = f"{event} while a {'read of it is still open' if reading else 'write may still be using it'}"
    barrier = thread.last_barrier
    if barrier and isinstance(transfer.instr, ins.Transfer):
        if (barrier.until == "reads") != reading:
            message += f"; a {'write' if reading else 'read'} barrier does not cover that"
        elif barrier.noc != transfer.instr.noc:
            message += f"; a barrier on NoC {barrier.noc} does not cover NoC {transfer.instr.noc}"
    related = [(transfer.instr.site, "the transfer starts here")]
    thread.report("read-in-flight" if reading else "write-in-flight", instr.site, message, related=related)


def report_past_end(thread: Thread, buffer: Buffer, index: int, instr: ins.Instr) -> None:
    message = f"{instr.call} uses page {index} of '{buffer.cb.name}', past its end: addresses do not wrap"
    thread.report("cb-wrap", instr.site, message, fallback=True)
