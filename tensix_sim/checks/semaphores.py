"""Semaphores: the order that a wait guarantees, and changes that race or step past a wait."""

from collections import defaultdict
from itertools import product

import numpy as np

from tensix_sim.checks.arrivals import Arrivals
from tensix_sim.checks.order import check_sent
from tensix_sim.checks.state import Act, Change, CoreState, Group, Semaphore, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr

_VALUES = 2**32


def find_changers(group: Group) -> None:
    """Note who may change each semaphore, and who waits for a minimum on one that several threads add to."""
    adders: dict[Semaphore, set[Thread]] = defaultdict(set)
    waiters: set[tuple[Semaphore, Thread]] = set()
    for thread in group.threads:
        for instr in thread.cursor.stream.instructions if thread.number in (ins.READER, ins.WRITER) else ():
            if isinstance(instr, ins.SemaphoreWait) and instr.until == "at_least":
                waiters.add((thread.core.semaphores[instr.address.offset], thread))
            for semaphore in _may_change(thread, instr):
                semaphore.changers[thread] = instr
                if isinstance(instr, ins.SemaphoreInc):
                    adders[semaphore].add(thread)
    for semaphore, waiter in waiters:
        if len(adders[semaphore]) > 1:
            semaphore.arrivals[waiter] = Arrivals()


def _may_change(thread: Thread, instr: ins.Instr) -> list[Semaphore]:
    if isinstance(instr, ins.SemaphoreSet):
        return [thread.core.semaphores[instr.address.offset]]
    if not (isinstance(instr, ins.SemaphoreInc) or (isinstance(instr, ins.Write) and instr.flag)):
        return []
    remote = instr.remote
    assert isinstance(remote, ins.CoreRange)
    width, height = thread.group.launch.grid
    places = product(_between(remote.x0, remote.x1, width), _between(remote.y0, remote.y1, height))
    return [thread.group.cores[place].semaphores[remote.offset.offset] for place in places]


def _between(one: Expr, other: Expr, size: int) -> range:
    """A coordinate that depends on a loop may be any in the grid."""
    low, high = sorted((one.offset, other.offset))
    return range(size) if one.terms or other.terms else range(max(low, 0), min(high + 1, size))


def signal(
    thread: Thread,
    instr: ins.Write | ins.SemaphoreInc,
    cores: list[CoreState],
    address: int,
    value: int,
    sets: bool,
) -> None:
    # Packets from one core to another on one NoC keep their order, so the signal follows earlier writes.
    thread.finish(thread.leaving[instr.noc])
    for core in cores:
        thread.finish(thread.arriving[instr.noc].pop(core.place, {}))
    for core in cores:
        _change(thread, instr, core.semaphores[address], value, sets)


def _change(thread: Thread, instr: ins.Instr, semaphore: Semaphore, operand: int, sets: bool) -> None:
    latest = semaphore.history[-1]
    value = (operand if sets else latest.value + operand) % _VALUES
    waited = semaphore.last_wait
    if waited and waited.act and value != waited.value and not thread.knows(waited.act):
        report_overshoot(semaphore, waited.act, waited.value, thread.act(instr))
    for other in semaphore.changes.values():
        commute = not (sets or other.sets) or (sets and other.sets and other.value == value)
        if other.act and not commute and not thread.knows(other.act):
            message = f"{thread.name} and {other.act.thread.name} race on semaphore '{semaphore.name}'"
            related = [(other.act.instr.site, f"the other is {other.act.instr.call}")]
            thread.report(
                "race",
                instr.site,
                message,
                related=related,
                fix="reset a semaphore before inviting the next signal",
            )
    act, clock = thread.act(instr), thread.hand_on()
    so_far = clock if sets or latest.clock is None else np.maximum(clock, latest.clock)
    change = Change(value, so_far, act, sets, latest.number + 1)
    semaphore.changes[thread] = change
    semaphore.history.append(change)
    if sets:
        semaphore.last_set = semaphore.last_fall = change
        semaphore.arrivals = {waiter: Arrivals() for waiter in semaphore.arrivals}
    elif value < latest.value:
        semaphore.last_fall = change
    else:
        for arrivals in semaphore.arrivals.values():
            arrivals.add(thread, value - latest.value, clock)


def report_overshoot(semaphore: Semaphore, wait: Act, value: int, change: Act) -> None:
    wait.thread.report(
        "semaphore-overshoot",
        wait.instr.site,
        f"{wait.thread.name} waits for '{semaphore.name}' to equal {value}, but it can step past that",
        related=[(change.instr.site, f"{change.thread.name} changes it here")],
    )


def store(thread: Thread, instr: ins.SemaphoreSet) -> bool:
    semaphore, value = thread.core.semaphores[instr.address.offset], instr.value.at(thread.variables)
    if value != semaphore.history[-1].value:
        check_sent(semaphore.word, thread.act(instr))
    _change(thread, instr, semaphore, value, sets=True)
    return False


def wait(thread: Thread, instr: ins.SemaphoreWait) -> bool:
    """A wait for a minimum that several senders can meet is held until all that can run have run.

    Every signal that might end it has then been seen, and not only those that the walk came to first.
    """
    semaphore, wanted = thread.core.semaphores[instr.address.offset], instr.value.at(thread.variables)
    history, group = semaphore.history, thread.group

    def satisfies(change: Change) -> bool:
        return instr.passes(change.value, thread.variables)

    # Drop the values that are sure to be gone, and those that would not end the wait.
    fall = semaphore.last_fall
    oldest = fall.number if fall.act and thread.knows(fall.act) else 0
    while len(history) > 1 and (
        history[0].number < oldest
        or not satisfies(history[0])
        or (history[1].act and thread.knows(history[1].act))
    ):
        history.popleft()
    if not satisfies(history[0]):
        return True
    if instr.until == "equal":
        thread.learn(history[0].clock)
        semaphore.last_wait = Change(wanted, None, thread.act(instr))
        if later := next((change.act for change in history if change.value != wanted), None):
            report_overshoot(semaphore, thread.act(instr), wanted, later)
    elif thread not in semaphore.arrivals or history[0].number < fall.number:
        thread.learn(history[0].clock)
    elif group.let_go is thread:
        group.let_go = None
        thread.learn(semaphore.last_set.clock)
        semaphore.arrivals[thread].teach(thread, spare=history[-1].value - wanted)
    else:
        if thread not in group.held:
            group.held.append(thread)
        return True
    return False
