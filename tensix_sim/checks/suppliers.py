"""For a blocked thread: who should have ended its wait, and whether that one is blocked or has gone past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tensix_sim.checks.findings import plural
from tensix_sim.checks.semaphores import adders
from tensix_sim.checks.state import Thread, Word
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.live import Transcript
from tensix_sim.machine.stream import Block, Loop

HANDOVERS: dict[type[ins.Instr], tuple[int, type[ins.Instr], str]] = {
    ins.Unpack: (ins.MATH, ins.Fpu, "a free Src bank"),
    ins.Fpu: (ins.UNPACK, ins.Unpack, "its operands in Src"),
    ins.Acquire: (ins.PACK, ins.Release, "a free Dst section"),
    ins.DstWait: (ins.MATH, ins.Commit, "a committed Dst section"),
}
_SIGNALS_FIX = "make the number of signals agree with the value that is waited for"
_SECTION_FIX = "each section goes tile_regs_acquire, _commit, _wait, _release, once each"


@dataclass
class Cause:
    """Either the blocked thread that it is behind, or why nothing will come."""

    ahead: Thread | None = None
    why: str = ""
    related: Sequence[tuple[ins.Site | None, str]] = ()
    fix: str | None = None
    is_guess: bool = False  # a live thread that hung before its first push is not known to be the supplier


def word_of(thread: Thread, instr: ins.SemaphoreWait) -> Word:
    return thread.tensix.word(instr.address.at(thread.variables))


def cause_of(thread: Thread, instr: ins.Instr) -> Cause:
    if isinstance(instr, ins.BufferOp):
        return _of_buffer(thread, instr)
    if isinstance(instr, ins.SemaphoreWait):
        return _of_word(thread, word_of(thread, instr))
    if type(instr) not in HANDOVERS:
        return Cause(why="nothing supplies it", is_guess=not isinstance(instr, ins.Barrier))
    number, kind, _ = HANDOVERS[type(instr)]
    other, fix = (
        thread.tensix.threads.get(number),
        _SECTION_FIX if isinstance(instr, ins.Acquire | ins.DstWait) else None,
    )
    supplies = [each for each in other.listing if isinstance(each, kind)] if other else []
    if other and other.blocked_at and (supplies or other.hung):
        return Cause(other)
    if other and supplies:
        return Cause(None, f"{other.name} ended without supplying it", [_ran(other, supplies[-1:])], fix)
    return Cause(why=f"the kernel has no tile_regs_{'release' if kind is ins.Release else 'commit'}", fix=fix)


def _of_buffer(thread: Thread, instr: ins.BufferOp) -> Cause:
    if instr.pages.at(thread.variables) > instr.cb.pages:
        return Cause()
    buffer, waits = thread.tensix.buffers[instr.cb.number], isinstance(instr, ins.Wait)
    suppliers = buffer.producers if waits else buffer.consumers
    if blocked := next((other for other in suppliers if other.blocked_at and other is not thread), None):
        return Cause(blocked)
    done = f"pushing {buffer.ring.pushed:,}" if waits else f"popping {buffer.ring.popped:,}"
    if thread in suppliers:
        return Cause(why=f"only it {'pushes to' if waits else 'pops'} that buffer, and it waits first")
    if suppliers:
        related = [_ran(other, [supply]) for other, supply in suppliers.items()]
        return Cause(None, f"{_names(list(suppliers))} ended after {done}", related)
    hung = [
        other
        for other in thread.tensix.threads.values()
        if other.hung and other.blocked_at and other is not thread
    ]
    opening = ins.Reserve if waits else ins.Wait
    for other in hung:
        if any(isinstance(each, opening) and each.cb is instr.cb for each in other.listing):
            return Cause(other)
    if hung:
        return Cause(why=f"no kernel has {'pushed to' if waits else 'popped'} that buffer", is_guess=True)
    return Cause(why=f"no kernel {'pushes to' if waits else 'pops'} that buffer")


def shortfall(thread: Thread) -> Cause | None:
    """The cause, if even to the very end its buffer would be pushed to, or popped, too few times."""
    instr = thread.blocked_at
    if not isinstance(instr, ins.BufferOp):
        return None
    buffer = thread.tensix.buffers[instr.cb.number]
    totals = []
    for kind, owners in ((ins.Push, buffer.producers), (ins.Pop, buffer.consumers)):
        calls = {
            owner: [each for each in owner.listing if isinstance(each, kind) and each.cb is instr.cb]
            for owner in owners
        }
        if not calls or any(owner.hung or each.pages.terms for owner, own in calls.items() for each in own):
            return None
        totals.append(sum(_pages(owner, own) for owner, own in calls.items()))
    (pushes, pops), waits = totals, isinstance(instr, ins.Wait)
    if not (pushes < pops if waits else pops + instr.cb.pages < pushes):
        return None
    other, supply = next(iter((buffer.producers if waits else buffer.consumers).items()))
    why = f"{other.name} {'pushes' if waits else 'pops'} only {plural(min(totals), 'page')} of it in all, "
    why += f"and {max(totals):,} are {'popped' if waits else 'pushed'}"
    return Cause(None, why, [(supply.site, f"{other.name} calls {supply.call} here")])


def _pages(thread: Thread, calls: Sequence[ins.BufferOp]) -> int:
    sizes = {id(each): each.pages.offset for each in calls}
    return _count(thread, lambda instr: sizes.get(id(instr), 0))[1]


def _of_word(waiter: Thread, word: Word) -> Cause:
    """Senders that are level with the others, and wait for the answer, have done their part."""
    senders = {other: instrs for other, instrs in word.changers.items() if other is not waiter}
    given = {other: runs(other, instrs) for other, instrs in senders.items()}
    fewest = min((done for done, _ in given.values()), default=0)
    behind = [other for other, (done, _) in given.items() if done == fewest]
    counts, owing = bool(adders(word)), []
    is_level = len(behind) == len(senders)
    for other in behind if counts else senders:
        done, total = given[other]
        passed, waits = runs(other, [other.blocked_at]) if other.blocked_at else (0, 0)
        if counts and _awaits_answer(other, waiter):
            if total < waits and done <= passed:
                why = (
                    f"{other.name} waits for its answer without having signalled, in iteration {passed + 1:,}"
                )
                return Cause(None, why, [_ran(other, senders[other])], _SIGNALS_FIX)
            owing += [other] * (done <= passed)
        elif other.blocked_at and (done < total or other.hung):
            owing.insert(0, other)
    if owing:
        return Cause(owing[0])
    silent = _silent(waiter, word) if is_level else []
    if hung := [
        other for other in silent if other.hung and other.blocked_at and not _awaits_answer(other, waiter)
    ]:
        return Cause(hung[0])
    if silent and (senders or any(_awaits_answer(other, waiter) for other in silent)):
        related = [
            (other.blocked_at.site, f"{other.name} waits for the answer here")
            for other in silent
            if _awaits_answer(other, waiter) and other.blocked_at
        ]
        related += [_ran(other, instrs) for other, instrs in senders.items()]
        return Cause(
            None, f"{_names(silent)} never signal{'s' * (len(silent) == 1)} it", related, _SIGNALS_FIX
        )
    if not senders:
        return Cause(why="no kernel signals it", fix=_SIGNALS_FIX)
    behind = behind if counts else list(senders)
    if all(other.ended for other in behind):
        why = f"{_names(behind)} ended without supplying it"
    else:
        why = f"{_names(behind)} {'has' if len(behind) == 1 else 'have'} no more to send before the answer"
    return Cause(None, why, [_ran(other, senders[other]) for other in behind], _SIGNALS_FIX)


def _awaits_answer(other: Thread, waiter: Thread) -> bool:
    """A live waiter that hung in its first round has no answer on record, so any wait may be for it."""
    instr = other.blocked_at
    if not isinstance(instr, ins.SemaphoreWait):
        return False
    changers = word_of(other, instr).changers.keys() - {other}
    return waiter in changers or (waiter.hung and not changers)


def _silent(waiter: Thread, word: Word) -> list[Thread]:
    """The threads that would be senders like the others, but change this word on no core, nor wait on it."""
    group, roles = waiter.group, {other.number for other in word.changers if other is not waiter}
    involved = {
        place
        for (place, _), uses in group.sharing.signals.items()
        if any(
            use[2] == word.address and (use[1] != place or isinstance(use[0], ins.SemaphoreWait))
            for use in uses
        )
    }
    involved |= {other.core.place for other in word.changers}
    others = [other for other in group.threads if other.core.place not in involved]
    if listening := [
        other for other in others if _awaits_answer(other, waiter) and (not roles or other.number in roles)
    ]:
        return listening
    return [other for other in others if other.number in roles or (not roles and other.hung)]


def _names(threads: Sequence[Thread]) -> str:
    return " and ".join(other.name for other in threads[:2]) + " and others" * (len(threads) > 2)


def _ran(thread: Thread, supplies: Sequence[ins.Instr]) -> tuple[ins.Site, str]:
    times = plural(runs(thread, supplies)[0], "time")
    return supplies[
        -1
    ].site, f"{thread.name} ran this {supplies[-1].call} {times}" + " and ended" * thread.ended


def runs(thread: Thread, like: Sequence[ins.Instr]) -> tuple[int, int]:
    """How often the thread has run these lines, and how often it would in all, however they are looped."""
    lines = {_line(instr) for instr in like}
    return _count(thread, lambda instr: _line(instr) in lines)


def _line(instr: ins.Instr) -> tuple[object, ...]:
    return instr.site, type(instr), getattr(instr, "cb", None)


def _count(thread: Thread, weight: Callable[[ins.Instr], int]) -> tuple[int, int]:
    stream, at = thread.cursor.stream, thread.blocked_at
    if isinstance(stream, Transcript):
        total = sum(
            each * stream.order.count(instr.index) for instr in thread.listing if (each := weight(instr))
        )
        return total - (weight(at) if at else 0), total

    def count(block: Block, only_past: bool) -> int:
        total = 0
        for item in block:
            if not isinstance(item, Loop):
                total += sum(
                    weight(each) for each in item if not (only_past and at and each.index >= at.index)
                )
            elif only_past and any(item is loop for loop in thread.cursor.loops):
                return total + thread.variables[item.slot] * count(item.body, False) + count(item.body, True)
            else:
                total += item.count * count(item.body, only_past)
        return total

    return count(stream.body, True), count(stream.body, False)
