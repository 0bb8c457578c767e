"""Explains a hang: the wait that can never end comes first, and the threads stuck behind it follow."""

from tensix_sim.checks.findings import plural
from tensix_sim.checks.semaphores import report_overshoot
from tensix_sim.checks.state import Group, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.stream import Block, Loop

Suppliers = dict[Thread, ins.Instr]
"""The threads that could end a wait, each with the instruction that would."""

_HANDOVERS: dict[type[ins.Instr], tuple[int, type[ins.Instr], str]] = {
    ins.Unpack: (ins.MATH, ins.Fpu, "a free Src bank"),
    ins.Fpu: (ins.UNPACK, ins.Unpack, "its operands in Src"),
    ins.Acquire: (ins.PACK, ins.Release, "a free Dst section"),
    ins.DstWait: (ins.MATH, ins.Commit, "a committed Dst section"),
}
_MOST_CONSEQUENCES = 8
_CYCLE_FIX = (
    "break the circle: give a buffer more pages, pop before reserving, or use one order in all kernels"
)


def report_deadlock(group: Group) -> None:
    blocked = {thread: thread.blocked_at for thread in group.threads if thread.blocked_at}
    suppliers = {thread: _suppliers(thread, instr) for thread, instr in blocked.items()}
    behind: dict[tuple[Thread, ...], list[Thread]] = {}
    for thread in blocked:
        behind.setdefault(_root(thread, suppliers), []).append(thread)
    for root, stuck in behind.items():
        first, instr = root[0], blocked[root[0]]
        if _explained_already(first, instr):
            continue
        related: list[tuple[ins.Site | None, str]] = []
        if any(supplier in blocked for supplier in suppliers[first]):
            cause = "that can only come from " + ", which is waiting for ".join(
                t.name for t in (*root[1:], first)
            )
            related += [(blocked[other].site, _waiting(other, blocked[other])) for other in root[1:]]
        else:
            cause = _why_never(first, instr, suppliers[first])
            related += [
                (
                    supply.site,
                    f"{other.name} ran this {supply.call} {plural(_runs(other, supply)[1], 'time')}"
                    " and ended",
                )
                for other, supply in list(suppliers[first].items())[:_MOST_CONSEQUENCES]
            ]
        others = [thread for thread in stuck if thread not in root]
        related += [
            (blocked[t].site, f"as a consequence, {_waiting(t, blocked[t])}")
            for t in others[:_MOST_CONSEQUENCES]
        ]
        if len(others) > _MOST_CONSEQUENCES:
            related.append((None, f"and {plural(len(others) - _MOST_CONSEQUENCES, 'more thread')} behind it"))
        message = f"{_waiting(first, instr)}; {cause}"
        first.report("deadlock", instr.site, message, related=related, fix=_fix(instr, len(root) > 1))


def _root(thread: Thread, suppliers: dict[Thread, Suppliers]) -> tuple[Thread, ...]:
    """Follow the waits to one that nobody is left to end, or to a circle of them."""
    path = [thread]
    while ahead := next((other for other in suppliers[path[-1]] if other in suppliers), None):
        if ahead in path:
            circle = path[path.index(ahead) :]
            # Start from a wait that the user wrote, and always from the same one.
            first = min(
                circle,
                key=lambda t: (
                    not _reserves_from_itself(t, suppliers[t]),
                    type(t.blocked_at) in _HANDOVERS,
                    not isinstance(t.blocked_at, ins.Wait),
                    t.id,
                ),
            )
            return (*circle[circle.index(first) :], *circle[: circle.index(first)])
        path.append(ahead)
    return (path[-1],)


def _reserves_from_itself(thread: Thread, suppliers: Suppliers) -> bool:
    """Whether the compute kernel wants room in a buffer that only it can empty."""
    emptied_by_compute = any(other.number == ins.UNPACK for other in suppliers)
    return thread.number == ins.PACK and isinstance(thread.blocked_at, ins.Reserve) and emptied_by_compute


def _explained_already(thread: Thread, instr: ins.Instr) -> bool:
    if isinstance(instr, ins.SemaphoreWait):
        semaphore, wanted = thread.core.semaphores[instr.address.offset], instr.value.at(thread.variables)
        latest = semaphore.history[-1]
        if latest.value > wanted and latest.act and not latest.sets:
            report_overshoot(semaphore, thread.act(instr), wanted, latest.act)
            return True
    too_large = isinstance(instr, ins.BufferOp) and instr.pages.at(thread.variables) > instr.cb.pages
    return too_large or isinstance(instr, ins.Barrier)


def _suppliers(thread: Thread, instr: ins.Instr) -> Suppliers:
    if isinstance(instr, ins.BufferOp):
        buffer = thread.core.buffers[instr.cb.number]
        if instr.pages.at(thread.variables) > instr.cb.pages:
            return {}
        return buffer.producers if isinstance(instr, ins.Wait) else buffer.consumers
    if isinstance(instr, ins.SemaphoreWait):
        changers = thread.core.semaphores[instr.address.offset].changers
        return {other: change for other, change in changers.items() if other is not thread}
    if type(instr) not in _HANDOVERS:
        return {}
    number, kind, _ = _HANDOVERS[type(instr)]
    other = thread.core.threads.get(number)
    supplies = [each for each in other.cursor.stream.instructions if isinstance(each, kind)] if other else []
    return {other: supplies[-1]} if other and supplies else {}


def _waiting(thread: Thread, instr: ins.Instr) -> str:
    if isinstance(instr, ins.BufferOp):
        buffer, count = thread.core.buffers[instr.cb.number], instr.pages.at(thread.variables)
        pages = plural(count, "page" if isinstance(instr, ins.Wait) else "free page")
        tally = f"{buffer.pushed:,} pushed, {buffer.popped:,} popped, capacity {instr.cb.pages}"
        what = f"{pages} of '{instr.cb.name}' ({tally})"
    elif isinstance(instr, ins.SemaphoreWait):
        semaphore, wanted = thread.core.semaphores[instr.address.offset], instr.value.at(thread.variables)
        verb = "equal" if instr.until == "equal" else "reach"
        what = f"semaphore '{semaphore.name}' to {verb} {wanted} (it is {semaphore.history[-1].value})"
    else:
        what = _HANDOVERS[type(instr)][2] if type(instr) in _HANDOVERS else "its writes to be acknowledged"
    done, total = _runs(thread, instr)
    return f"{thread.name} waits for {what}" + f", in iteration {done + 1:,} of {total:,}" * (total > 1)


def _why_never(thread: Thread, instr: ins.Instr, suppliers: Suppliers) -> str:
    names = " and ".join(other.name for other in list(suppliers)[:2]) + " and others" * (len(suppliers) > 2)
    if isinstance(instr, ins.BufferOp):
        buffer = thread.core.buffers[instr.cb.number]
        verb, done, count = (
            ("pushes to", "pushing", buffer.pushed)
            if isinstance(instr, ins.Wait)
            else ("pops", "popping", buffer.popped)
        )
        return f"{names} ended after {done} {count:,}" if suppliers else f"no kernel {verb} that buffer"
    if suppliers:
        return f"{names} ended without supplying it"
    if isinstance(instr, ins.SemaphoreWait):
        return "no kernel signals it"
    return f"the kernel has no tile_regs_{'release' if isinstance(instr, ins.Acquire) else 'commit'}"


def _fix(instr: ins.Instr, circle: bool) -> str | None:
    if circle:
        return _CYCLE_FIX
    if isinstance(instr, ins.SemaphoreWait):
        return "make the number of signals agree with the value that is waited for"
    if isinstance(instr, ins.Acquire | ins.DstWait):
        return "each section goes tile_regs_acquire, _commit, _wait, _release, once each"
    return None


def _runs(thread: Thread, instr: ins.Instr) -> tuple[int, int]:
    """How often the thread has run `instr`'s line, and how often it would in all, however it is looped."""

    def is_same(other: ins.Instr) -> bool:
        same_buffer = getattr(other, "cb", None) is getattr(instr, "cb", None)
        return other.site == instr.site and type(other) is type(instr) and same_buffer

    def count(block: Block, only_past: bool) -> int:
        total = 0
        for item in block:
            if not isinstance(item, Loop):
                total += sum(not only_past or each.index < instr.index for each in filter(is_same, item))
            elif only_past and any(item is loop for loop in thread.cursor.loops):
                return total + thread.variables[item.slot] * count(item.body, False) + count(item.body, True)
            else:
                total += item.count * count(item.body, only_past)
        return total

    body = thread.cursor.stream.body
    return count(body, True), count(body, False)
