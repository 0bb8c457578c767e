"""Reads and writes of a buffer's pages: were they waited for or reserved, and has anything filled them?"""

from tensix_sim.checks.findings import plural
from tensix_sim.checks.order import check_read, check_write, note_read, note_write
from tensix_sim.checks.spans import WHOLE, Span, first_byte, holding
from tensix_sim.checks.state import Act, Page, Thread, WatchedBuffer
from tensix_sim.machine import instructions as ins
from tensix_sim.numerics import FACE, TILE, ceil_div

_SPREAD = {"row": (1, TILE), "col": (TILE, 1), "scalar": (1, 1)}


def read_page(thread: Thread, buffer: WatchedBuffer, index: int, act: Act, part: Span = WHOLE) -> None:
    page = buffer.pages[index]
    waited = thread in page.waits
    excused = buffer.is_plain or (buffer.borrowed and not page.last_write)  # a shard is there from the start
    if not (waited or excused or _needs_no_wait(thread, buffer, page)):
        offset = (index - thread.read_page[buffer.cb.number]) % buffer.cb.pages
        report_unwaited(thread, buffer, offset, act.instr)
        page.unread, page.dropped_by = False, None
        return  # its races are that same fault
    if not (page.last_write or excused):
        message = f"{page.name} is read, but nothing has written it"
        thread.report("read-unwritten", act.instr.site, message, related=_pushes(buffer))
    else:
        doubtful = page.stale or page.left_over or page.overwritten or page.filled != WHOLE
        if doubtful and not excused:
            _check_contents(buffer, page, act, part)
        if check_read(page, act, part) and not (doubtful or page.aliases):
            page.settled_for = thread
    note_read(page, act, part)


def _pushes(buffer: WatchedBuffer) -> list[tuple[ins.Site, str]]:
    return [(push.site, f"{producer.name} pushes them here") for producer, push in buffer.producers.items()]


def _check_contents(buffer: WatchedBuffer, page: Page, act: Act, part: Span) -> None:
    """These are only warnings, since what is amiss may be padding to the kernel."""
    thread, instr, size = act.thread, act.instr, buffer.cb.page_bytes
    if page.overwritten:
        message = (
            f"{page.name} was overwritten through another buffer on the same memory before this read of it"
        )
        related = [(page.overwritten.instr.site, "it is overwritten here")]
        thread.report("buffer-overlap", instr.site, message, related=related, severity="warning")
    elif page.stale and not page.fresh and thread in page.waits:
        message = f"{page.name} was pushed without being written, so it holds an older tile"
        thread.report("read-stale", instr.site, message, related=_pushes(buffer), severity="warning")
    if not page.last_write:
        return
    used, related = _used(buffer, act, part), [(page.last_write.instr.site, "part of it was written here")]
    if missing := used & ~page.filled:
        code, how, whose = "read-unwritten", "written", "nothing wrote"
    elif isinstance(instr, ins.Unpack) and (missing := used & page.left_over & ~page.fresh):
        code, how, whose = "read-stale", "rewritten", "is left from an earlier tile"
    else:
        return
    thread.report(
        code,
        instr.site,
        f"{page.name} is only partly {how}, and {instr.call} uses byte {first_byte(missing):,} "
        f"of its {size:,}, which {whose}",
        related=related,
        severity="warning",
        fix=f"move get_tile_size(cb) = {size:,} bytes to each page, or clear the page first",
    )


def _real_bytes(thread: Thread, write: ins.Write) -> Span:
    """What is not padding, of a page that goes to a tensor. Where ttnn is the host, that is not known."""
    remote = write.remote
    if not isinstance(remote, ins.TensorPage):
        return WHOLE if thread.group.launch.placements else 0
    tensor = remote.tensor
    if tensor.layout != "tile" or write.size.at(thread.variables) != tensor.page_bytes:
        return WHOLE
    (rows, cols), (row, col) = tensor.matrix, divmod(remote.page.at(thread.variables), tensor.tile_cols)
    return holding(
        tensor.format, min(rows - row % ceil_div(rows, TILE) * TILE, TILE), min(cols - col * TILE, TILE)
    )


def _used(buffer: WatchedBuffer, act: Act, part: Span) -> Span:
    """The bytes that a read depends on. Of a scaler or a broadcast operand, the FPU takes only a part."""
    instr, cb = act.instr, buffer.cb
    if isinstance(instr, ins.Write):
        return part & _real_bytes(act.thread, instr)
    if not (isinstance(instr, ins.Unpack) and instr.operation.dim):
        return part
    if instr.src_a and instr.src_a.cb is cb and not instr.operation.only_moves:
        return part
    if row := instr.operation.row:
        return holding(cb.format, row + 1, TILE) & ~holding(cb.format, row, TILE)
    if instr.operation.name in ("sum", "max"):
        return holding(cb.format, TILE, TILE, FACE)
    return holding(cb.format, *_SPREAD[instr.operation.dim])


def _needs_no_wait(thread: Thread, buffer: WatchedBuffer, page: Page) -> bool:
    """A reader or writer may send on another core's page, scratch memory, or a page that it is filling.

    So may it one that the other of the two has waited for, once it has been told. Kernels in C++ also
    forward a page that they have pushed, and skip the wait for one whose push they know of by other ways.
    """
    if thread.group.launch.strict and (thread in buffer.producers or _knows_of_push(thread, buffer, page)):
        return True
    return thread.number != ins.UNPACK and (
        thread.tensix.buffers[buffer.cb.number] is not buffer
        or not buffer.producers
        or (page.reservation is not None and page.reservation.thread is thread)
        or any(write.thread is thread for write in page.writes)
        or any(wait.thread.number != ins.UNPACK and thread.knows(wait) for wait in page.waits.values())
    )


def _knows_of_push(thread: Thread, buffer: WatchedBuffer, page: Page) -> bool:
    count, front = (page.index - buffer.ring.popped) % buffer.cb.pages + 1, buffer.ring.front
    return front.has(count) and thread.has_learnt(front.token(count))


def report_unwaited(thread: Thread, buffer: WatchedBuffer, offset: int, instr: ins.Instr) -> None:
    cb, waited = buffer.cb, plural(thread.waited[buffer.cb.number], "page")
    message = f"{instr.call} reads tile {offset} of '{cb.name}', but {thread.name} has waited for {waited}"
    if thread.number == ins.UNPACK and any(producer.number == ins.PACK for producer in buffer.producers):
        message += ": unpack is a different thread from pack, and can get there first"
    elif (
        offset == cb.pages - 1
        and thread.number != ins.UNPACK
        and thread in buffer.consumers
        and buffer.ring.popped
    ):
        message += ", or it has already popped that page"
    by_address = thread.number != ins.UNPACK and thread.waited[cb.number]
    fix = "take get_read_ptr anew after each pop, and wait for every page that is read from there on"
    thread.report(
        "read-unwaited", instr.site, message, related=_pushes(buffer), fix=fix if by_address else None
    )


def is_data(act: Act) -> bool:
    """Whether it writes data, rather than zeros or constants that are meant to outlast a lap."""
    instr = act.instr
    return (
        not isinstance(instr.remote, ins.CoreRange)
        if isinstance(instr, ins.Read)
        else isinstance(instr, ins.Write)
    )


def write_page(
    thread: Thread, buffer: WatchedBuffer, index: int, act: Act, part: Span = WHOLE, accumulates: bool = False
) -> None:
    page = buffer.pages[index]
    reservation = page.reservation
    remote = thread.tensix.buffers[buffer.cb.number] is not buffer
    owned = reservation and (
        reservation.thread is thread
        or (thread.knows(reservation) and (remote or _both_move(act, reservation)))
    )
    # A buffer that nobody pushes is scratch memory, which needs no reservation.
    safe = owned or buffer.is_plain or not buffer.producers
    if remote and not safe:
        safe = _is_free(thread, buffer, index, part)
        _report_remote(thread, buffer, page, act.instr, safe)
    elif not safe:
        _report_unreserved(thread, buffer, page, act.instr)
    if safe:
        check_write(page, act, part)
    elif thread.number == ins.PACK:
        act.epoch = 0  # its races are that same fault
    if page.dropped_by and not accumulates:
        report_dropped(thread, buffer, page)
    elif accumulates and owned and not (buffer.borrowed or buffer.is_plain or page.fresh or page.dropped_by):
        _report_first_sum(thread, page, act.instr)
    note_write(page, act, part, is_data(act))
    if page.filled != WHOLE and _has_small_tensor(buffer, page, act.instr):
        page.filled = WHOLE


def _both_move(one: Act, other: Act) -> bool:
    """The reader and the writer may share the work of filling a page that one of them has reserved."""
    return {one.thread.number, other.thread.number} == {ins.READER, ins.WRITER}


def _has_small_tensor(buffer: WatchedBuffer, page: Page, instr: ins.Instr) -> bool:
    """A tensor that is smaller than a tile has padding in every page, which nobody need read."""
    if not (isinstance(instr, ins.Read) and isinstance(instr.remote, ins.TensorPage)):
        return False
    return not holding(buffer.cb.format, *instr.remote.tensor.matrix) & ~page.filled


def _report_first_sum(thread: Thread, page: Page, instr: ins.Instr) -> None:
    """The packer adds to a page that holds no partial sum: it is new, or its last tile has been used."""
    message = f"the packer adds to {page.name}, "
    related = [(thread.pack_modes["l1_acc"].site, "accumulation in L1 is turned on here")]
    fix = "turn pack_reconfig_l1_acc off for the first pack into a page"
    if page.last_write:
        message += "which holds an older tile that has already been read"
        thread.report("read-stale", instr.site, message, related=related, fix=fix, severity="warning")
    else:
        thread.report(
            "read-unwritten", instr.site, message + "but nothing has written it", related=related, fix=fix
        )


def _is_free(sender: Thread, buffer: WatchedBuffer, index: int, part: Span) -> bool:
    """Whether the bytes are unused so far, or the sender knows that they have been popped."""
    ring = buffer.ring
    if (
        buffer.pages[index].fresh & part
        or (index - ring.popped) % buffer.cb.pages < ring.pushed - ring.popped
    ):
        return False
    return index >= ring.pushed or sender.has_learnt(ring.back.tokens[index])


def _report_remote(thread: Thread, buffer: WatchedBuffer, page: Page, instr: ins.Instr, free: bool) -> None:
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


def _report_unreserved(thread: Thread, buffer: WatchedBuffer, page: Page, instr: ins.Instr) -> None:
    what, wait, reserved = page.name, page.last_wait, thread.reserved[buffer.cb.number]
    if wait and _still_awaited(thread, buffer, page, wait):
        message = (
            f"{instr.call} writes {what} in place, without a reservation, after unpack has waited for it"
        )
        related = [(wait.instr.site, "the wait is here")]
        thread.report("pack-in-place", instr.site, message, related=related, severity="warning")
    elif page.index >= buffer.ring.pushed and thread in buffer.producers and not reserved:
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


def _still_awaited(packer: Thread, buffer: WatchedBuffer, page: Page, wait: Act) -> bool:
    """Once the page is sure to have been popped, a pack into it is a new use that lacks its reservation."""
    if packer.number != ins.PACK or wait.thread.number != ins.UNPACK or not packer.knows(wait):
        return False
    return wait.thread in page.waits or not packer.has_learnt(buffer.ring.back.tokens[page.index])


def report_dropped(thread: Thread, buffer: WatchedBuffer, page: Page) -> None:
    """Called once it is certain that nobody will use what a pop let go: the packer might have added to it."""
    if page.last_write and isinstance(page.last_write.instr, ins.Store):  # a constant, made in case of need
        page.dropped_by = None
    if page.dropped_by:
        message = f"a page of '{buffer.cb.name}' is popped without having been read"
        related = [(page.last_write.instr.site, "it was written here")] if page.last_write else []
        thread.report("page-unread", page.dropped_by.site, message, related=related, severity="warning")
        page.dropped_by = None


def report_past_end(thread: Thread, buffer: WatchedBuffer, index: int, instr: ins.Instr) -> None:
    message = f"{instr.call} uses page {index} of '{buffer.cb.name}', past its end: addresses do not wrap"
    thread.report("cb-wrap", instr.site, message, fallback=True)
