"""The four buffer calls. Like every step of the checker, each returns whether its thread is blocked."""

from tensix_sim.checks.findings import plural
from tensix_sim.checks.order import report_in_flight
from tensix_sim.checks.pages import report_dropped
from tensix_sim.checks.state import IN_FLIGHT, Buffer, CoreState, Group, Page, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.tensor import shard_pages


def find_owners(core: CoreState) -> None:
    """Note who pushes and who pops each buffer. One thread each may: the counters are private to them."""
    for thread in core.threads.values():
        for instr in thread.cursor.stream.instructions:
            if isinstance(instr, ins.Push | ins.Pop):
                buffer, pushes = core.buffers[instr.cb.number], isinstance(instr, ins.Push)
                owners = buffer.producers if pushes else buffer.consumers
                if owners and thread not in owners:
                    other, verb = next(iter(owners)), "push to" if pushes else "pop from"
                    thread.report(
                        "two-producers" if pushes else "two-consumers",
                        instr.site,
                        f"{thread.name} and {other.name} both {verb} '{instr.cb.name}'; only one may",
                        related=[(owners[other].site, f"{other.name} does so here")],
                    )
                owners.setdefault(thread, instr)


def _pages(buffer: Buffer, first: int, start: int, stop: int) -> list[Page]:
    pages, size = buffer.pages, len(buffer.pages)
    if first + stop <= size:
        return pages[first + start : first + stop]
    return [pages[(first + offset) % size] for offset in range(start, min(stop, size))]


def _count(thread: Thread, instr: ins.BufferOp) -> int:
    count = instr.pages.at(thread.variables)
    if count < 0:
        thread.report("bad-count", instr.site, f"{instr.call} is given {count} pages")
    return max(count, 0)


def _too_many(thread: Thread, instr: ins.BufferOp, count: int, state: str) -> None:
    if thread.blocked_at is not instr:
        message = f"{count} pages can never be {state} in '{instr.cb.name}', which has {instr.cb.pages}"
        declared = instr.cb._declared
        thread.report(
            "cb-too-small", instr.site, message, related=[((declared,), "declared here")] if declared else []
        )


def reserve(thread: Thread, instr: ins.Reserve) -> bool:
    cb, count = instr.cb.number, _count(thread, instr)
    buffer = thread.core.buffers[cb]
    if count > instr.cb.pages:
        _too_many(thread, instr, count, "free")
        return True
    if buffer.pushed + count - buffer.popped > instr.cb.pages:
        return True
    if count > thread.reserved[cb]:
        thread.learn(buffer.pages[(buffer.pushed + count - 1) % instr.cb.pages].popped)
        act = thread.act(instr)
        for page in _pages(buffer, thread.write_page[cb], thread.reserved[cb], count):
            page.reservation = act
        thread.reserved[cb] = count
    return False


def wait(thread: Thread, instr: ins.Wait) -> bool:
    cb, count = instr.cb.number, _count(thread, instr)
    buffer = thread.core.buffers[cb]
    if count > instr.cb.pages:
        _too_many(thread, instr, count, "there")
        return True
    pop = buffer.last_pop
    if pop and thread not in buffer.consumers and thread.blocked_at is not instr and not thread.knows(pop):
        _report_second_consumer(pop.thread, pop.instr, thread, instr)
    if buffer.early_pop:
        report_early_pop(buffer, "so the next wait can pass before its page is there", instr)
    if buffer.popped + count > buffer.pushed:
        return True
    if thread.waited[cb] and not (buffer.repeated_wait or buffer.pages[thread.read_page[cb]].unread):
        buffer.repeated_wait = instr
    if count > thread.waited[cb]:
        thread.learn(buffer.pages[(buffer.popped + count - 1) % instr.cb.pages].pushed)
        act = thread.act(instr)
        for page in _pages(buffer, thread.read_page[cb], thread.waited[cb], count):
            page.waits[thread] = page.last_wait = act
        thread.waited[cb] = count
    return False


def report_early_pop(buffer: Buffer, harm: str, wait: ins.Wait | None = None) -> None:
    pop, buffer.early_pop = buffer.early_pop, None
    assert pop
    message = f"pages of '{buffer.cb.name}' are popped without being waited for or read, {harm}"
    related = [(wait.site, "the next wait is here")] if wait else []
    pop.thread.report("pop-unwaited", pop.instr.site, message, related=related)


def _report_second_consumer(popper: Thread, pop: ins.Instr, waiter: Thread, use: ins.Instr) -> None:
    assert isinstance(pop, ins.Pop)
    popper.report(
        "two-consumers",
        pop.site,
        f"{popper.name} pops '{pop.cb.name}', which {waiter.name} also waits on, and nothing orders the pop "
        "after that wait and its reads: if the pop comes first, the other hangs or reads the wrong tile",
        related=[(use.site, f"{waiter.name} calls {use.call} here")],
    )


def _check_lap(thread: Thread, instr: ins.BufferOp, first: int, count: int) -> None:
    if first + count > instr.cb.pages:
        message = (
            f"{instr.call} takes pages {first} to {first + count - 1} of '{instr.cb.name}', which run "
            f"past the end of its {plural(instr.cb.pages, 'page')}"
        )
        thread.report("cb-wrap", instr.site, message)


def push(thread: Thread, instr: ins.Push) -> bool:
    cb, count = instr.cb.number, _count(thread, instr)
    buffer, first = thread.core.buffers[cb], thread.write_page[cb]
    _check_lap(thread, instr, first, count)
    pages = _pages(buffer, first, 0, count)
    if count > thread.reserved[cb]:
        _check_unreserved_push(thread, instr, buffer, count)
    unfinished = [act for page in pages for act in page.writes.values() if not thread.knows(act)]
    for act in unfinished:
        if act.thread is thread:
            act.epoch = thread.epoch  # reported here, and not again at each use
    if unfinished and unfinished[-1].thread is thread:
        report_in_flight(instr, unfinished[-1], f"a page of '{instr.cb.name}' is pushed")
    elif unfinished:
        other = unfinished[-1]
        message = (
            f"a page of '{instr.cb.name}' is pushed before the write of {other.thread.name} is sure to be in"
        )
        thread.report("race", instr.site, message, related=[(other.instr.site, "it writes here")])
    clock = thread.hand_on()
    for page in pages:
        page.pushed, page.reservation, page.settled_for = clock, None, None
        page.unread, page.stale, page.fresh = bool(page.fresh), not page.fresh, 0
    buffer.pushed += count
    thread.write_page[cb] = (first + count) % instr.cb.pages
    thread.reserved[cb], thread.packed[cb] = max(thread.reserved[cb] - count, 0), 0
    return False


def _check_unreserved_push(thread: Thread, instr: ins.Push, buffer: Buffer, count: int) -> None:
    cb, last = instr.cb, buffer.pages[(buffer.pushed + count - 1) % instr.cb.pages]
    unused = buffer.pushed + count <= cb.pages
    if unused and cb.tensor:
        return
    in_place = thread.number == ins.PACK and last.last_wait and last.last_wait.thread.number == ins.UNPACK
    known = thread.has_learnt(last.popped) and buffer.pushed + count - buffer.popped <= cb.pages
    safe = unused or known or (in_place and last.fresh)
    message = f"{plural(count, 'page')} of '{cb.name}' pushed, but {thread.reserved[cb.number]} reserved"
    message += (
        ", which is safe only as they happen to be free" if safe else ": the consumer may not have freed them"
    )
    thread.report(
        "push-unreserved", instr.site, message, severity="warning" if safe else "error", fallback=bool(safe)
    )


def pop(thread: Thread, instr: ins.Pop) -> bool:
    cb, count = instr.cb.number, _count(thread, instr)
    buffer, first = thread.core.buffers[cb], thread.read_page[cb]
    _check_lap(thread, instr, first, count)
    if count > thread.waited[cb] and not instr.cb.tensor:
        last = buffer.pages[(buffer.popped + count - 1) % instr.cb.pages]
        if buffer.popped + count > buffer.pushed or not thread.has_learnt(last.pushed):
            message = (
                f"{plural(count, 'page')} of '{instr.cb.name}' popped, but {thread.waited[cb]} waited for "
                "(waits do not add up), so a page is popped without having been read"
            )
            # It does harm only if the buffer is used again, which `report_early_pop` sees to.
            thread.report("pop-unwaited", instr.site, message, severity="warning", fallback=True)
            buffer.early_pop = thread.act(instr)
    pages = _pages(buffer, first, 0, count)
    _check_other_users(thread, instr, buffer, pages)
    if thread.number != ins.UNPACK:
        leaving = [act for page in pages for act in page.reads.values() if thread.may_be_sending(act)]
        thread.flush(leaving)
        if leaving:
            report_in_flight(instr, leaving[-1], f"a page of '{instr.cb.name}' is popped")
    buffer.last_pop = thread.act(instr)
    clock = thread.hand_on()
    for page in pages:
        page.popped, page.settled_for = clock, None
        page.waits.clear()
        if page.unread and not instr.cb.tensor:
            report_dropped(thread, buffer, page)
            page.unread, page.dropped_by = False, instr
    buffer.popped += count
    thread.read_page[cb] = (first + count) % instr.cb.pages
    thread.waited[cb] = max(thread.waited[cb] - count, 0)
    return False


def _check_other_users(thread: Thread, instr: ins.Pop, buffer: Buffer, pages: list[Page]) -> None:
    for other in thread.core.threads.values():
        if other in buffer.consumers:
            continue
        if isinstance(other.blocked_at, ins.Wait) and other.blocked_at.cb is instr.cb:
            _report_second_consumer(thread, instr, other, other.blocked_at)
        elif other.waited[instr.cb.number]:
            acts = (act for page in pages for act in (*page.waits.values(), *page.reads.values()))
            uses = [act for act in acts if act.thread is other]
            if use := next((act for act in uses if act.epoch == IN_FLIGHT or not thread.knows(act)), None):
                _report_second_consumer(thread, instr, other, use.instr)
            other.waited[instr.cb.number] = 0


def at_exit(group: Group, core: CoreState, buffer: Buffer) -> None:
    """Called once every thread has ended."""
    if buffer.early_pop and buffer.popped > buffer.pushed:
        report_early_pop(buffer, f"and only {buffer.pushed:,} of the {buffer.popped:,} are ever pushed")
    for page in buffer.pages:
        if page.dropped_by:
            report_dropped(next(iter(buffer.consumers)), buffer, page)
    # Pages may be left over, but not while others are read twice: that is a missing pop.
    if buffer.repeated_wait and (unread := sum(page.unread for page in buffer.pages)):
        message = (
            f"this wait covers a page of '{buffer.cb.name}' that has been read but not popped, "
            f"and the kernel ends with {plural(unread, 'later page')} never read"
        )
        group.findings.add("page-unread", buffer.repeated_wait.site, message, severity="warning")
    tensor = buffer.cb.tensor
    only_filled = buffer.producers and not buffer.consumers
    if tensor and tensor.role == "output" and only_filled and tensor.name not in group.written_tensors:
        tiles = zip(shard_pages(tensor, *core.place), buffer.pages, strict=False)
        if missing := [tile for tile, page in tiles if tile is not None and not page.writes]:
            message = f"tile {missing[0]} of output '{tensor.name}', on core {core.place}, is never written"
            site = next(iter(buffer.producers.values())).site
            group.findings.add("tile-unwritten", site, message, count=len(missing))


def take_pointer(thread: Thread, instr: ins.TakePointer) -> bool:
    pages = thread.write_page if instr.write else thread.read_page
    thread.variables[instr.slot] = instr.cb.address + pages[instr.cb.number] * instr.cb.page_bytes
    return False
