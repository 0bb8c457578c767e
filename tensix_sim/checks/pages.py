"""Reads and writes of a buffer's pages: were they waited for or reserved, and has anything filled them?"""

from tensix_sim.checks.findings import plural
from tensix_sim.checks.order import check_order
from tensix_sim.checks.spans import WHOLE, Span, first_byte, holding, joined
from tensix_sim.checks.state import Act, Buffer, Page, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.numerics import FACE, TILE

_SPREAD = {"row": (1, TILE), "col": (TILE, 1), "scalar": (1, 1)}


def read_page(thread: Thread, buffer: Buffer, index: int, act: Act, kind: object) -> None:
    page = buffer.pages[index]
    waited = thread in page.waits
    excused = buffer.cb.tensor and not page.writes  # a shard is there from the start
    page.unread, page.dropped_by = False, None
    if not (waited or excused or _needs_no_wait(thread, buffer, page)):
        offset = (index - thread.read_page[buffer.cb.number]) % buffer.cb.pages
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
    if not (isinstance(instr, ins.Unpack) and instr.operation.dim):
        return act.span
    if instr.src_a and instr.src_a.cb is cb and not instr.operation.only_moves:
        return act.span
    if row := instr.operation.row:
        return holding(cb.format, row + 1, TILE) & ~holding(cb.format, row, TILE)
    if instr.operation.name in ("sum", "max"):
        return holding(cb.format, TILE, TILE, FACE)
    return holding(cb.format, *_SPREAD[instr.operation.dim])


def _needs_no_wait(thread: Thread, buffer: Buffer, page: Page) -> bool:
    """A reader or writer may send on another core's page, scratch memory, or a page that it is filling.

    So may it one that the other of the two has waited for, once it has been told.
    """
    return thread.number != ins.UNPACK and (
        thread.core.buffers[buffer.cb.number] is not buffer
        or not buffer.producers
        or (page.reservation is not None and page.reservation.thread is thread)
        or any(write.thread is thread for write in page.writes.values())
        or any(wait.thread.number != ins.UNPACK and thread.knows(wait) for wait in page.waits.values())
    )


def report_unwaited(thread: Thread, buffer: Buffer, offset: int, instr: ins.Instr) -> None:
    cb, waited = buffer.cb, plural(thread.waited[buffer.cb.number], "page")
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
    by_address = thread.number != ins.UNPACK and thread.waited[cb.number]
    fix = "take get_read_ptr anew after each pop, and wait for every page that is read from there on"
    thread.report(
        "read-unwaited", instr.site, message, related=_pushes(buffer), fix=fix if by_address else None
    )


def write_page(
    thread: Thread, buffer: Buffer, index: int, act: Act, kind: object, accumulates: bool = False
) -> None:
    page = buffer.pages[index]
    reservation = page.reservation
    remote = thread.core.buffers[buffer.cb.number] is not buffer
    owned = reservation and (
        reservation.thread is thread
        or (thread.knows(reservation) and (remote or _both_move(act, reservation)))
    )
    # A buffer that nobody pushes is scratch memory, which needs no reservation.
    safe = owned or not buffer.producers
    if remote and not safe:
        safe = _is_free(thread, buffer, index, act)
        _report_remote(thread, buffer, page, act.instr, safe)
    elif not safe:
        _report_unreserved(thread, buffer, page, act.instr)
    if safe:
        check_order(act, page.reads, page)
        check_order(act, page.writes, page)
    else:
        page.reads.clear()
        page.writes.clear()
        act.epoch = 0 if thread.number == ins.PACK else act.epoch  # its races are that same fault
    if page.dropped_by and not accumulates:
        report_dropped(thread, buffer, page)
    elif accumulates and owned and not (buffer.cb.tensor or page.fresh or page.dropped_by):
        _report_first_sum(thread, page, act.instr)
    page.writes[kind] = page.last_write = act
    page.fresh, page.dropped_by, page.settled_for = page.fresh | act.span, None, None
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


def _is_free(sender: Thread, buffer: Buffer, index: int, act: Act) -> bool:
    """Whether the bytes are unused so far, or the sender knows that they have been popped."""
    page = buffer.pages[index]
    in_use = (index - buffer.popped) % buffer.cb.pages < buffer.pushed - buffer.popped
    return not (in_use or page.fresh & act.span) and (page.pushed is None or sender.has_learnt(page.popped))


def _report_remote(thread: Thread, buffer: Buffer, page: Page, instr: ins.Instr, free: bool) -> None:
    owner, push = next(iter(buffer.producers.items()))
    message = f"{thread.name} writes {page.name} before {owner.name} is sure to have reserved it"
    thread.report(
        "remote-unreserved",
        instr.site,
        message + ", which is safe only as it is free" * free,
        related=[(push.site, "its owner pushes it here")],
        severity="warning" if free else "error",
        fallback=free,
    )


def _report_unreserved(thread: Thread, buffer: Buffer, page: Page, instr: ins.Instr) -> None:
    what, wait, reserved = page.name, page.last_wait, thread.reserved[buffer.cb.number]
    if wait and _still_awaited(thread, page, wait):
        message = (
            f"{instr.call} writes {what} in place, without a reservation, after unpack has waited for it"
        )
        related = [(wait.instr.site, "the wait is here")]
        thread.report("pack-in-place", instr.site, message, related=related, severity="warning")
    elif page.pushed is None and thread in buffer.producers and not reserved:
        message = f"{instr.call} writes {what} without reserving it, which is safe only while it is unused"
        thread.report("write-unreserved", instr.site, message, severity="warning", fallback=True)
    else:
        message = f"{instr.call} writes {what}, which {thread.name} has not reserved"
        message += f" (it holds {plural(reserved, 'page')})" if reserved else " and which may still be in use"
        fix = "take get_write_ptr anew after each push, and reserve every page that is written from there on"
        by_address = reserved and thread.number != ins.PACK
        related = [(pop.site, f"{by.name} frees its pages here") for by, pop in buffer.consumers.items()]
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


def report_past_end(thread: Thread, buffer: Buffer, index: int, instr: ins.Instr) -> None:
    message = f"{instr.call} uses page {index} of '{buffer.cb.name}', past its end: addresses do not wrap"
    thread.report("cb-wrap", instr.site, message, fallback=True)
