"""Explains a hang: the wait that can never end comes first, and the threads stuck behind it follow."""

from tensix_sim.checks.findings import plural
from tensix_sim.checks.semaphores import report_undone
from tensix_sim.checks.state import Group, Thread
from tensix_sim.checks.suppliers import HANDOVERS, Cause, cause_of, runs, shortfall, word_of
from tensix_sim.machine import instructions as ins

_MOST_CONSEQUENCES = 8
_CIRCLE_FIX = (
    "break the circle: give a buffer more pages, pop before reserving, or use one order in all kernels"
)
_SIGNAL_CIRCLE_FIX = "break the circle: one of them must signal before it waits"


def report_deadlock(group: Group) -> None:
    causes = {thread: cause_of(thread, thread.blocked_at) for thread in group.threads if thread.blocked_at}
    for circle in {root for thread in causes if len(root := _root(thread, causes)) > 1}:
        for (
            thread
        ) in circle:  # counts that can never agree are a deeper cause than the circle that they close
            causes[thread] = shortfall(thread) or causes[thread]
    behind: dict[tuple[Thread, ...], list[Thread]] = {}
    for thread in causes:
        behind.setdefault(_root(thread, causes), []).append(thread)
    roots = sorted(behind, key=lambda root: causes[root[0]].is_guess)
    for root in roots[1:]:
        if causes[root[0]].is_guess:
            behind[roots[0]] += behind.pop(root)
    for root in roots:
        if root in behind and not _explained_already(root[0]):
            _report(root, [thread for thread in behind[root] if thread not in root], causes[root[0]])


def _report(root: tuple[Thread, ...], others: list[Thread], cause: Cause) -> None:
    first, why, fix, related = root[0], cause.why, cause.fix, cause.related[:_MOST_CONSEQUENCES]
    if len(root) > 1:
        why = "that can only come from " + ", which is waiting for ".join(t.name for t in (*root[1:], first))
        related = [(_site(other), _waiting(other)) for other in root[1:]]
        on_signals = all(isinstance(thread.blocked_at, ins.SemaphoreWait) for thread in root)
        fix = _SIGNAL_CIRCLE_FIX if on_signals else _CIRCLE_FIX
    related = [*related] + [
        (_site(t), f"as a consequence, {_waiting(t)}") for t in others[:_MOST_CONSEQUENCES]
    ]
    if len(others) > _MOST_CONSEQUENCES:
        related.append((None, f"and {plural(len(others) - _MOST_CONSEQUENCES, 'more thread')} behind it"))
    first.report("deadlock", _site(first), f"{_waiting(first)}; {why}", related=related, fix=fix)


def _site(thread: Thread) -> ins.Site:
    assert thread.blocked_at
    return thread.blocked_at.site


def _root(thread: Thread, causes: dict[Thread, Cause]) -> tuple[Thread, ...]:
    """Follow the waits to one that nobody is left to end, or to a circle of them."""
    path = [thread]
    while ahead := causes[path[-1]].ahead:
        if ahead in path:
            circle = path[path.index(ahead) :]
            # Start from a wait that the user wrote, and always from the same one.
            first = min(
                circle,
                key=lambda t: (
                    not _reserves_from_itself(t, causes[t].ahead),
                    type(t.blocked_at) in HANDOVERS,
                    not isinstance(t.blocked_at, ins.Wait),
                    t.id,
                ),
            )
            return (*circle[circle.index(first) :], *circle[: circle.index(first)])
        path.append(ahead)
    return (path[-1],)


def _reserves_from_itself(thread: Thread, ahead: Thread | None) -> bool:
    """Whether the compute kernel wants room in a buffer that only it can empty."""
    emptied_by_compute = ahead is not None and ahead.number == ins.UNPACK
    return thread.number == ins.PACK and isinstance(thread.blocked_at, ins.Reserve) and emptied_by_compute


def _explained_already(thread: Thread) -> bool:
    instr = thread.blocked_at
    if isinstance(instr, ins.SemaphoreWait) and instr.until == "equal":
        word, wanted = word_of(thread, instr), instr.value.at(thread.variables)
        latest = word.history[-1]
        if latest.value > wanted and latest.act and not latest.sets:
            report_undone(word, thread.act(instr), wanted, latest.act)
            return True
    too_large = isinstance(instr, ins.BufferOp) and instr.pages.at(thread.variables) > instr.cb.pages
    return too_large or isinstance(instr, ins.Barrier)


def _waiting(thread: Thread) -> str:
    instr = thread.blocked_at
    assert instr
    if isinstance(instr, ins.BufferOp):
        ring, count = thread.core.rings[instr.cb.number], instr.pages.at(thread.variables)
        pages = plural(count, "page" if isinstance(instr, ins.Wait) else "free page")
        tally = f"{ring.pushed:,} pushed, {ring.popped:,} popped, capacity {instr.cb.pages}"
        what = f"{pages} of '{instr.cb.name}' ({tally})"
    elif isinstance(instr, ins.SemaphoreWait):
        word, wanted = word_of(thread, instr), instr.value.at(thread.variables)
        verb = {"equal": "equal", "at_least": "reach", "differs": "change from"}[instr.until]
        value = word.history[-1].value
        what = f"semaphore {word.name} to {verb} {wanted}" + f" (it is {value})" * (value >= 0)
    elif isinstance(instr, ins.Barrier):
        what = f"its {'increments' if instr.until == 'atomics' else 'writes'} to be acknowledged"
    else:
        what = HANDOVERS[type(instr)][2] if type(instr) in HANDOVERS else f"a {instr.waits_for()}"
    done, total = runs(thread, [instr])
    if thread.hung:  # a live thread's record ends here
        return f"{thread.name} waits for {what}" + f", in iteration {total:,}" * (total > 1)
    return f"{thread.name} waits for {what}" + f", in iteration {done + 1:,} of {total:,}" * (total > 1)
