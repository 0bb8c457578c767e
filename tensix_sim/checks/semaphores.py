"""Words that threads signal through: what a wait guarantees, and changes that race or undo a wait."""

import numpy as np

from tensix_sim.checks.arrivals import Arrivals
from tensix_sim.checks.order import report_in_flight
from tensix_sim.checks.state import UNKNOWN, Act, Change, Group, Thread, Word
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.instructions.risc import WORD_VALUES
from tensix_sim.machine.live import Transcript


def find_changers(group: Group) -> None:
    """Note who may change each word, and who waits for a minimum on one that several threads add to."""
    waiters: list[tuple[Word, Thread]] = []
    for thread in group.threads:
        for instr, place, address in group.sharing.signals.get((thread.core.place, thread.number), ()):
            word = group.core(place).word(address)
            if not isinstance(instr, ins.SemaphoreWait):
                word.changers.setdefault(thread, []).append(instr)
            elif instr.until == "at_least":
                waiters.append((word, thread))
    for word, waiter in waiters:
        if waiter not in word.arrivals and len(adders(word)) > 1:
            word.arrivals[waiter] = Arrivals()


def adders(word: Word) -> list[Thread]:
    return [thread for thread, instrs in word.changers.items() if ins.SemaphoreInc in map(type, instrs)]


def _ends(wait: Act, wanted: int, value: int) -> bool:
    assert isinstance(wait.instr, ins.SemaphoreWait)
    until = wait.instr.until
    return value != UNKNOWN and (
        value >= wanted if until == "at_least" else (value == wanted) == (until == "equal")
    )


def change(thread: Thread, instr: ins.Instr, word: Word, operand: int, sets: bool) -> None:
    latest, act = word.history[-1], thread.act(instr)
    if sets and operand == UNKNOWN and not isinstance(instr, ins.SemaphoreSet):
        value, word.uncertain, word.has_data = UNKNOWN, True, True
    else:
        value = (operand if sets else max(latest.value, 0) + operand) % WORD_VALUES
        for wait, wanted in word.waits.values():
            if not _ends(wait, wanted, value) and not thread.knows(wait):
                report_undone(word, wait, wanted, act)
    for read in word.loads.values():
        if not thread.knows(read):
            _report_load(word, read, act)
    for other in word.changes.values():
        commute = (
            other.sets and sets and other.value == value if sets or other.sets else _both_atomic(instr, other)
        )
        if other.act and not commute and not thread.knows(other.act):
            message = f"{thread.name} and {other.act.thread.name} race on semaphore {word.name}"
            related = [(other.act.instr.site, f"the other is {other.act.instr.call}")]
            fix = "reset a semaphore before inviting the next signal"
            thread.report("race", instr.site, message, related=related, fix=fix)
    clock = thread.hand_on()
    so_far = clock if sets or latest.clock is None else np.maximum(clock, latest.clock)
    made = word.changes[thread] = Change(value, so_far, act, sets, latest.number + 1)
    word.history.append(made)
    if sets:
        word.last_set = word.last_fall = made
        word.arrivals = {waiter: Arrivals() for waiter in word.arrivals}
    elif value < latest.value:
        word.last_fall = made
    else:
        for arrivals in word.arrivals.values():
            arrivals.add(thread, value - max(latest.value, 0), clock)


def _both_atomic(instr: ins.Instr, other: Change) -> bool:
    """A core's own addition is a load and a store, between which another's is lost."""
    return isinstance(instr, ins.SemaphoreInc) and bool(
        other.act and isinstance(other.act.instr, ins.SemaphoreInc)
    )


def fill(thread: Thread, instr: ins.Instr, word: Word) -> None:
    """Data is moved over the word."""
    change(thread, instr, word, UNKNOWN, sets=True)


def report_undone(word: Word, wait: Act, wanted: int, by: Act) -> None:
    """The value that ends a wait may be gone again before the waiter looks."""
    assert isinstance(wait.instr, ins.SemaphoreWait)
    waiter, related = wait.thread, [(by.instr.site, f"{by.thread.name} changes it here")]
    if wait.instr.until == "equal":
        message = f"{waiter.name} waits for {word.name} to equal {wanted}, but it can step past that"
        waiter.report("semaphore-overshoot", wait.instr.site, message, related=related)
    else:
        message = (
            f"{waiter.name} can miss the value that it waits for in semaphore {word.name}, and hang: "
            f"{by.thread.name} takes it back without knowing that the wait is over"
        )
        fix = "let the waiter reset the semaphore, or answer before it is reset"
        waiter.report("race", wait.instr.site, message, related=related, fix=fix)


def set_own(thread: Thread, instr: ins.SemaphoreSet) -> bool:
    word = thread.tensix.word(instr.address.at(thread.variables))
    _change_own(thread, instr, word, instr.value.at(thread.variables), sets=not instr.adds)
    return False


def store(thread: Thread, instr: ins.Store, word: Word) -> None:
    value = instr.value.at(thread.variables) % WORD_VALUES if instr.size == 4 else UNKNOWN
    _change_own(thread, instr, word, value, sets=True)


def _change_own(thread: Thread, instr: ins.Instr, word: Word, operand: int, sets: bool) -> None:
    for sent in word.sent if not sets or operand != word.history[-1].value else ():
        if thread.may_be_sending(sent):
            report_in_flight(instr, sent, f"{instr.call} changes semaphore {word.name}")
    change(thread, instr, word, operand, sets)


def load(thread: Thread, instr: ins.Load, word: Word) -> bool:
    """In C++ a load may be one lap of a polling loop, and tells its thread of the change that it saw.

    A Python kernel cannot poll, so its load must be ordered with every change.
    """
    if not thread.group.launch.strict:
        word.loads[thread] = act = thread.act(instr)
        for each in word.changes.values():
            if each.act and not thread.knows(each.act):
                _report_load(word, act, each.act)
        return False
    seen = None
    for each in reversed(word.history):
        seen = each if each.value == thread.cursor.answer % WORD_VALUES else seen
        if each.act and thread.knows(each.act):
            break
    if seen is None and thread.group.let_go is not thread:
        return True
    thread.group.let_go = None
    seen = seen or word.history[-1]
    thread.learn(seen.clock)
    word.awaited = max(word.awaited, seen.number)
    return False


def _report_load(word: Word, load: Act, by: Act) -> None:
    message = f"{load.thread.name} reads semaphore {word.name} while {by.thread.name} may be changing it"
    related = [(by.instr.site, f"the change is {by.instr.call}")]
    load.thread.report("race", load.instr.site, message, related=related, fix="wait for the value first")


def wait(thread: Thread, instr: ins.SemaphoreWait) -> bool:
    """A wait for a minimum that several senders can meet is held until all that can run have run.

    Every signal that might end it has then been seen, and not only those that the walk came to first.
    """
    word, wanted = thread.tensix.word(instr.address.at(thread.variables)), instr.value.at(thread.variables)
    history, group, act = word.history, thread.group, thread.act(instr)
    # Drop the values that are sure to be gone, and those that would not end the wait.
    fall = word.last_fall
    oldest = fall.number if fall.act and thread.knows(fall.act) else 0
    while len(history) > 1 and (
        history[0].number < oldest
        or not _ends(act, wanted, history[0].value)
        or (history[1].act and thread.knows(history[1].act))
    ):
        history.popleft()
    seen = history[0]
    if not _ends(act, wanted, seen.value):
        if group.let_go is not thread or not word.uncertain:
            return True
        thread.learn(seen.clock)
    elif instr.until != "at_least" or thread not in word.arrivals or seen.number < fall.number:
        thread.learn(seen.clock)
    elif group.let_go is thread:
        thread.learn(word.last_set.clock)
        word.arrivals[thread].teach(thread, spare=history[-1].value - wanted)
    else:
        if thread not in group.held:
            group.held.append(thread)
        return True
    if group.let_go is thread:
        group.let_go = None
    if instr.until == "equal" or fall.number > seen.number:
        undoing = (
            each.act for each in history if each.value != UNKNOWN and not _ends(act, wanted, each.value)
        )
        if _ends(act, wanted, seen.value) and (later := next(undoing, None)):
            report_undone(word, act, wanted, later)
    word.waits[thread], word.awaited = (act, wanted), max(word.awaited, seen.number)
    thread.waits_passed[instr.index] += 1
    return False


def waiting_on_data(group: Group) -> Thread | None:
    """A thread that is blocked only because the checks cannot tell a word's value. Best is one with news."""
    found = None
    for thread in group.threads:
        instr = thread.blocked_at
        if isinstance(instr, ins.Load | ins.SemaphoreWait):
            word = thread.tensix.word(instr.address.at(thread.variables) // 4 * 4)
            if isinstance(instr, ins.Load) or (word.uncertain and _may_pass(thread, instr, word)):
                latest = word.history[-1].act
                if latest and not thread.knows(latest):
                    return thread
                found = found or thread
    return found


def _may_pass(thread: Thread, instr: ins.SemaphoreWait, word: Word) -> bool:
    stream = thread.cursor.stream
    if isinstance(stream, Transcript):
        is_last = stream.order[-1] == instr.index and thread.hung
        return not (is_last and thread.waits_passed[instr.index] + 1 == stream.order.count(instr.index))
    return word.has_data or thread.group.launch.tensor_page_at(thread.core.place, word.address) is not None
