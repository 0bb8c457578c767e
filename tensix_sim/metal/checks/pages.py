"""Reads and writes of a buffer's pages: were they waited for or reserved, and is their order certain?"""

from tensix_sim.metal import instructions as ins
from tensix_sim.metal.checks.findings import plural
from tensix_sim.metal.checks.spans import WHOLE, Span, first_byte, holding, joined
from tensix_sim.metal.checks.state import IN_FLIGHT, Act, Buffer, Page, Thread
from tensix_sim.numerics import FACE, TILE

_SPREAD = {"row": (1, TILE), "col": (TILE, 1), "scalar": (1, 1)}


def read_page(thread: Thread, buffer: Buffer, index: int, act: Act, kind: object) -> None:
    page = buffer.pages[index]
    waited = thread in page.waits
    excused = buffer.cb.tensor and not page.writes  # a shard is there from the start
    page.unread, page.dropped_by = False, None
    if not (waited or excused or _needs_no_wait(thread, buffer, page)):
        offset = (index - thread.read_page[buffer.cb.index]) % buffer.cb.pages
        report_unwaited(thread, buffer, offset, act.instr)
        return  # its races are that same fault
    if not (page.writes or excused):
        message = f"{page.name} is read, but nothing has written it"
        thread.report("read-unwritten", act.instr.site, message, related=_pushes(buffer))
    else:
        if stale := page.stale and not page.fresh and not excused and waited:
            message = f"{page.name} was pushed without being written, so it holds an older tile"
            thread.report("read-stale", act.instr.site, message, related=_pushes(buffer), severity="warning")
        if page.filled != WHOLE:
            _check_filled(buffer, page, act)
        if check_order(act, page.writes, page) and not stale and page.filled == WHOLE:
            page.settled_for = thread
    page.reads[kind] = act


def _pushes(buffer: Buffer) -> list[tuple[ins.Site, str]]:
    return [(push.site, f"{producer.name} pushes them here") for producer, push in buffer.producers.items()]


def _check_filled(buffer: Buffer, page: Page, act: Act) -> None:
    """Only a warning, since the rest of the tile may be padding to the kernel."""
    if page.last_write and (missing := _used(buffer, act) & ~page.filled):
        size = buffer.cb.page_bytes
        act.thread.report(
            "read-unwritten",
            act.instr.site,
            f"{page.name} is only partly written, and {act.instr.call} uses byte {first_byte(missing):,} "
            f"of its {size:,}, which nothing wrote",
            related=[(page.last_write.instr.site, "part of it was written here")],
            severity="warning",
            fix=f"move get_tile_size(cb) = {size:,} bytes to each page, or clear the page first",
        )


def _used(buffer: Buffer, act: Act) -> Span:
    """The bytes that a read depends on. Of a scaler or a broadcast operand, the FPU takes only a part."""
    instr, cb = act.instr, buffer.cb
    if not (isinstance(instr, ins.Unpack) and instr.operation.dim and instr.src_a) or instr.src_a.cb is cb:
        return act.span
    if instr.operation.name in ("sum", "max"):
        return holding(cb.format, TILE, TILE, FACE)
    return holding(cb.format, *_SPREAD[instr.operation.dim])


def _needs_no_wait(thread: Thread, buffer: Buffer, page: Page) -> bool:
    """A reader or writer may send on another core's page, scratch memory, or a page that it is filling."""
    return thread.number != ins.UNPACK and (
        thread.core.buffers[buffer.cb.index] is not buffer
        or not buffer.producers
        or (page.reservation is not None and page.reservation.thread is thread)
        or any(write.thread is thread for write in page.writes.values())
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
    by_address = thread.number != ins.UNPACK and thread.waited[cb.index]
    fix = "take get_read_ptr anew after each pop, and wait for every page that is read from there on"
    thread.report(
        "read-unwaited", instr.site, message, related=_pushes(buffer), fix=fix if by_address else None
    )


def write_page(
    thread: Thread, buffer: Buffer, index: int, act: Act, kind: object, accumulates: bool = False
) -> None:
    page = buffer.pages[index]
    reservation = page.reservation
    remote = thread.core.buffers[buffer.cb.index] is not buffer
    owned = reservation and (
        reservation.thread is thread
        or (thread.knows(reservation) and (remote or _both_move(act, reservation)))
    )
    # A buffer that nobody pushes is scratch memory, which needs no reservation.
    if owned or not buffer.producers:
        check_order(act, page.reads, page)
        check_order(act, page.writes, page)
    else:
        _report_unreserved(thread, buffer, page, act, remote)
        page.reads.clear()
        page.writes.clear()
        act.epoch = 0 if thread.number == ins.PACK else act.epoch  # its races are that same fault
    if page.dropped_by and not accumulates:
        report_dropped(thread, buffer, page)
    elif accumulates and owned and not (buffer.cb.tensor or page.fresh or page.dropped_by):
        _report_first_sum(thread, page, act.instr)
    page.writes[kind] = page.last_write = act
    page.fresh, page.dropped_by, page.settled_for = True, None, None
    if page.filled != WHOLE:
        page.filled = WHOLE if act.span == WHOLE else _filled_by(buffer, page, act)


def _both_move(one: Act, other: Act) -> bool:
    """The reader and the writer may share the work of filling a page that one of them has reserved."""
    return {one.thread.number, other.thread.number} == {ins.READER, ins.WRITER}


def _filled_by(buffer: Buffer, page: Page, act: Act) -> Span:
    """A tensor that is smaller than a tile has padding in every page, which nobody need read."""
    filled, cb = joined(page.filled, act.span, buffer.cb.page_bytes), buffer.cb
    if isinstance(act.instr, ins.Read) and isinstance(act.instr.remote, ins.TensorPage):
        return filled if holding(cb.format, *act.instr.remote.tensor.matrix) & ~filled else WHOLE
    return filled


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
        unused = page.pushed is None and not any(act.span & other.span for other in page.writes.values())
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
    elif wait and _still_awaited(thread, page, wait):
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
        fix = "take get_write_ptr anew after each push, and reserve every page that is written from there on"
        by_address = reserved and thread.number != ins.PACK
        thread.report(
            "write-unreserved", instr.site, message, related=related, fix=fix if by_address else None
        )


def _still_awaited(packer: Thread, page: Page, wait: Act) -> bool:
    """Once the page is sure to have been popped, a pack into it is a new use that lacks its reservation."""
    if packer.number != ins.PACK or wait.thread.number != ins.UNPACK or not packer.knows(wait):
        return False
    return wait.thread in page.waits or not packer.has_learnt(page.popped)


def report_dropped(thread: Thread, buffer: Buffer, page: Page) -> None:
    """Called once it is certain that nobody will use what a pop let go: the packer might have added to it."""
    if page.dropped_by:
        message = f"a page of '{buffer.cb.name}' is popped without having been read"
        related = [(page.last_write.instr.site, "it was written here")] if page.last_write else []
        thread.report("page-unread", page.dropped_by.site, message, related=related, severity="warning")
        page.dropped_by = None


def check_order(act: Act, earlier: dict[object, Act], page: Page) -> bool:
    """Whether all the `earlier` accesses are sure to be over. Any other that overlaps `act` is reported."""
    thread, all_over = act.thread, True
    for other in earlier.values():
        # `Thread.knows`, spelt out: this is the walk's innermost loop.
        if other.epoch == IN_FLIGHT or (
            other.thread is not thread and thread.clock.item(other.thread.id) < other.epoch
        ):
            all_over = False
            if act.span & other.span:
                _report_unordered(act, other, page)
    return all_over


def _report_unordered(act: Act, other: Act, page: Page) -> None:
    thread = act.thread
    if other.thread is not thread:
        message = f"{thread.name} and {other.thread.name} race on {page.name}: nothing orders the two"
        flying = ", and no barrier has finished it" if other.epoch == IN_FLIGHT else ""
        related = [(other.instr.site, f"the other access is {other.instr.call}{flying}")]
        thread.report("race", act.instr.site, message, related=related)
    elif not (act.writes and other.writes and _same_way(act.instr, other.instr)):
        report_in_flight(act.instr, other, f"{act.instr.call} uses {page.name}")
    elif isinstance(act.instr, ins.Read) and page.reservation:  # writes to one place keep their order
        thread.report(
            "race",
            act.instr.site,
            f"two open reads go to the same bytes of {page.name}, and either may land last",
            related=[(other.instr.site, "the other one starts here")] * (other.instr.site != act.instr.site),
            severity="warning",
            fix="add get_tile_size(cb) to the address for each tile: only a push moves the write pointer",
        )


def _same_way(one: ins.Instr, other: ins.Instr) -> bool:
    if isinstance(one, ins.Write) and isinstance(other, ins.Write):
        return one.noc == other.noc
    return type(one) is type(other)


def check_sent(page: Page, act: Act) -> None:
    """`act` may change a write's source. A signal tells the receiver that it has left, not the sender."""
    thread = act.thread
    for sent in page.reads.values():
        signalled = sent.unflushed and sent.thread is thread and thread.knows(sent)
        if signalled and not thread.has_heard_back(sent) and act.span & sent.span:
            report_in_flight(act.instr, sent, f"{act.instr.call} changes {page.name}")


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
    thread.reported_open.add("reads" if reading else "writes")
    thread.report("read-in-flight" if reading else "write-in-flight", instr.site, message, related=related)


def report_past_end(thread: Thread, buffer: Buffer, index: int, instr: ins.Instr) -> None:
    message = f"{instr.call} uses page {index} of '{buffer.cb.name}', past its end: addresses do not wrap"
    thread.report("cb-wrap", instr.site, message, fallback=True)
