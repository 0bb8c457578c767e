"""The buffer calls and the mailboxes. Like every step, each says whether its thread is blocked."""

from tensix_sim.checks.findings import plural
from tensix_sim.checks.order import report_in_flight, report_overtaking
from tensix_sim.checks.pages import report_dropped
from tensix_sim.checks.state import IN_FLIGHT, Act, Group, Page, Thread, WatchedBuffer, WatchedCore
from tensix_sim.machine import instructions as ins


def find_owners(core: WatchedCore) -> None:
    """Note who pushes and who pops each buffer. One thread each may: the counters are private to them."""
    for thread in core.threads.values():
        for instr in thread.listing:
            if isinstance(instr, ins.MovePointer):
                core.buffers[instr.cb.number].is_plain = True
            elif isinstance(instr, ins.Push | ins.Pop):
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


def _pages(buffer: WatchedBuffer, first: int, start: int, stop: int) -> list[Page]:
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
    buffer = thread.tensix.buffers[cb]
    if count > instr.cb.pages:
        _too_many(thread, instr, count, "free")
        return True
    if not buffer.ring.back.has(count):
        return True
    if count > thread.reserved[cb]:
        thread.learn(buffer.ring.back.token(count))
        act = thread.act(instr)
        for page in _pages(buffer, thread.write_page[cb], thread.reserved[cb], count):
            page.reservation = act
        thread.reserved[cb] = count
    return False


def wait(thread: Thread, instr: ins.Wait) -> bool:
    cb, count = instr.cb.number, _count(thread, instr)
    buffer = thread.tensix.buffers[cb]
    if count > instr.cb.pages:
        _too_many(thread, instr, count, "there")
        return True
    pop = buffer.last_pop
    if pop and thread not in buffer.consumers and thread.blocked_at is not instr and not thread.knows(pop):
        _report_second_consumer(pop.thread, pop.instr, thread, instr)
    if buffer.early_pop:
        report_early_pop(buffer, "so the next wait can pass before its page is there", instr)
    if not buffer.ring.front.has(count):
        return True
    if thread.waited[cb] and not (
        buffer.repeated_wait or buffer.is_plain or buffer.pages[thread.read_page[cb]].unread
    ):
        buffer.repeated_wait = instr
    if count > thread.waited[cb]:
        thread.learn(buffer.ring.front.token(count))
        act = thread.act(instr)
        for page in _pages(buffer, thread.read_page[cb], thread.waited[cb], count):
            page.waits[thread] = page.last_wait = act
        thread.waited[cb] = count
    return False


def report_early_pop(buffer: WatchedBuffer, harm: str, wait: ins.Wait | None = None) -> None:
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
    if first + count > instr.cb.pages and not thread.tensix.buffers[instr.cb.number].is_plain:
        message = (
            f"{instr.call} takes pages {first} to {first + count - 1} of '{instr.cb.name}', which run "
            f"past the end of its {plural(instr.cb.pages, 'page')}"
        )
        thread.report("cb-wrap", instr.site, message)


def push(thread: Thread, instr: ins.Push) -> bool:
    cb, count = instr.cb.number, _count(thread, instr)
    buffer, first = thread.tensix.buffers[cb], thread.write_page[cb]
    _check_lap(thread, instr, first, count)
    pages = _pages(buffer, first, 0, count)
    if count > thread.reserved[cb] and not buffer.is_plain:
        _check_unreserved_push(thread, instr, buffer, count)
    for page in pages:
        for act in page.writes:
            if (act.epoch == IN_FLIGHT or act.thread is not thread) and not (
                thread.knows(act) or buffer.is_plain
            ):
                _report_unfinished(thread, instr, page, act)
        page.reservation = page.settled_for = page.overwritten = None
        page.left_over = page.data & ~page.fresh if page.fresh else 0
        page.unread, page.stale, page.fresh = bool(page.fresh), not page.fresh, 0
    thread.push(cb, count, thread.hand_on())
    thread.reserved[cb] = max(thread.reserved[cb] - count, 0)
    return False


def _report_unfinished(thread: Thread, instr: ins.Push, page: Page, write: Act) -> None:
    if report_overtaking(thread, write, page):
        return
    if write.thread is thread:
        write.epoch = thread.epoch  # reported here, and not again at each use
        report_in_flight(instr, write, f"a page of '{instr.cb.name}' is pushed")
    else:
        message = (
            f"a page of '{instr.cb.name}' is pushed before the write of {write.thread.name} is sure to be in"
        )
        thread.report("race", instr.site, message, related=[(write.instr.site, "it writes here")])


def _check_unreserved_push(thread: Thread, instr: ins.Push, buffer: WatchedBuffer, count: int) -> None:
    cb, ring = instr.cb, buffer.ring
    last, unused = buffer.pages[(ring.pushed + count - 1) % cb.pages], ring.pushed + count <= cb.pages
    if unused and buffer.borrowed:
        return
    in_place = thread.number == ins.PACK and last.last_wait and last.last_wait.thread.number == ins.UNPACK
    known = ring.back.has(count) and thread.has_learnt(ring.back.token(count))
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
    buffer, first = thread.tensix.buffers[cb], thread.read_page[cb]
    _check_lap(thread, instr, first, count)
    if count > thread.waited[cb] and not buffer.borrowed:
        front = buffer.ring.front
        if not (front.has(count) and thread.has_learnt(front.token(count))):
            message = (
                f"{plural(count, 'page')} of '{instr.cb.name}' popped, but {thread.waited[cb]} waited for "
                "(waits do not add up), so a page is popped without having been read"
            )
            # It does harm only if the buffer is used again, which `report_early_pop` sees to.
            thread.report("pop-unwaited", instr.site, message, severity="warning", fallback=True)
            buffer.early_pop = thread.act(instr)
    pages = _pages(buffer, first, 0, count)
    _check_other_users(thread, instr, buffer, pages)
    buffer.last_pop = thread.act(instr)
    for page in pages:
        for act in page.reads:
            if act.batch and not act.batch.flushed and thread.may_be_sending(act) and not buffer.is_plain:
                act.epoch, act.batch = min(act.epoch, thread.epoch), None  # reported here, and not again
                report_in_flight(instr, act, f"a page of '{instr.cb.name}' is popped")
        page.settled_for = None
        page.waits.clear()
        if page.unread and not (buffer.borrowed or buffer.is_plain):
            report_dropped(thread, buffer, page)
            page.unread, page.dropped_by = False, instr
    thread.pop(cb, count, thread.hand_on())
    thread.waited[cb] = max(thread.waited[cb] - count, 0)
    return False


def _check_other_users(thread: Thread, instr: ins.Pop, buffer: WatchedBuffer, pages: list[Page]) -> None:
    for other in thread.tensix.threads.values():
        if other in buffer.consumers:
            continue
        if isinstance(other.blocked_at, ins.Wait) and other.blocked_at.cb is instr.cb:
            _report_second_consumer(thread, instr, other, other.blocked_at)
        elif other.waited[instr.cb.number]:
            acts = (act for page in pages for act in (*page.waits.values(), *page.reads, page.unpacked))
            uses = [act for act in acts if act and act.thread is other]
            if use := next((act for act in uses if act.epoch == IN_FLIGHT or not thread.knows(act)), None):
                _report_second_consumer(thread, instr, other, use.instr)
            other.waited[instr.cb.number] = 0


def at_exit(group: Group, buffer: WatchedBuffer) -> None:
    """Called once every thread has ended."""
    if buffer.early_pop and buffer.ring.popped > buffer.ring.pushed:
        report_early_pop(
            buffer, f"and only {buffer.ring.pushed:,} of the {buffer.ring.popped:,} are ever pushed"
        )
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


def use_pointer(thread: Thread, instr: ins.TakePointer | ins.MovePointer) -> bool:
    instr.apply(thread)
    thread.pointed_at.add(instr.cb.number)
    return False


def use_mailbox(thread: Thread, instr: ins.MailboxOp) -> bool:
    mailbox = thread.core.mailboxes[instr.sender, instr.receiver]
    end = mailbox.front if isinstance(instr, ins.MailboxRead) else mailbox.back
    if not end.has(1):
        return True
    thread.learn(end.token(1))
    end.hand_over(1, thread.hand_on())
    return False
