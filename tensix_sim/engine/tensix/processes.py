"""The five threads of a Tensix core, as SimPy processes. Each one waits, works and hands on.

    DRAM -> reader -> buffer -> unpacker -> Src -> math -> Dst -> packer -> buffer -> writer -> DRAM

A thread keeps its own time, `thread.now`, which `work` and stalls move on. In lock step it yields before
every instruction, until SimPy's clock has reached that time. Otherwise it yields only where another thread
could change what it finds. What it hands on is stamped with its time, and the taker stalls until then.
"""

from collections.abc import Generator

import simpy

from tensix_sim.engine.tensix.steps import TimedStep
from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.engine.tensix.transfers import NocInterface
from tensix_sim.machine.instructions import (
    Acquire,
    Barrier,
    Commit,
    DstWait,
    Fpu,
    MailboxRead,
    MailboxWrite,
    Pack,
    Pop,
    Probe,
    Push,
    Read,
    Release,
    Reserve,
    SemaphoreInc,
    SemaphoreSet,
    SemaphoreWait,
    Store,
    Unpack,
    Wait,
    Write,
)

Process = Generator[simpy.Event, None, None]

_ON_SHARED_WORDS = frozenset((SemaphoreWait, SemaphoreSet, Store, MailboxRead, MailboxWrite))


def mover(thread: Thread, noc: NocInterface) -> Process:
    """The reader or the writer: it starts transfers between L1 and the NoC, and waits for them."""
    rings = thread.core.rings
    for step in thread.program:
        if step.in_turn:
            yield thread.turn()
        kind = step.kind
        if kind is Read or kind is Write or kind is SemaphoreInc:
            while noc.is_full(step):
                yield thread.alarm
            thread.work(step)
            noc.start(step)
        elif kind is Barrier:
            while noc.is_busy(step):
                yield thread.alarm
            thread.work(step)
        elif kind is Reserve or kind is Wait:
            while thread.lacks(rings[step.cb].back if kind is Reserve else rings[step.cb].front, step):
                yield thread.alarm
            thread.work(step)
        elif kind is Push:
            thread.work(step)
            thread.push(step.cb, thread.pages(step), thread.stamp())
        elif kind is Pop:
            thread.work(step)
            thread.pop(step.cb, thread.pages(step), thread.stamp())
        elif kind is Probe:
            wait = step.instr.wait
            passes = noc.is_done(wait) if type(wait) is Barrier else thread.has_now(wait)
            thread.variables[step.instr.slot] = int(passes)
            thread.work(step)
        elif kind in _ON_SHARED_WORDS:
            yield from _on_shared_word(thread, step)
        else:
            thread.work(step)
    yield from _end(thread)


def unpacker(thread: Thread) -> Process:
    """Takes tiles from circular buffers into a free bank of SrcA and SrcB."""
    rings, src = thread.core.rings, thread.core.src
    for step in thread.program:
        if step.in_turn:
            yield thread.turn()
        kind = step.kind
        if kind is Unpack:
            while thread.lacks(src.back, step):
                yield thread.alarm
            thread.work(step)
            src.back.hand_over(step.pages, thread.stamp(step.handover))
        elif kind is Wait:
            while thread.lacks(rings[step.cb].front, step):
                yield thread.alarm
            thread.work(step)
        elif kind is Pop:
            thread.work(step)
            thread.pop(step.cb, thread.pages(step), thread.stamp())
        elif kind in _ON_SHARED_WORDS:
            yield from _on_shared_word(thread, step)
        else:
            thread.work(step)
    yield from _end(thread)


def math(thread: Thread) -> Process:
    """Drives the FPU from Src into Dst, and the SFPU from Dst into Dst. It never sees a buffer."""
    core, src, dst = thread.tensix, thread.core.src, thread.core.dst
    for step in thread.program:
        if step.in_turn:
            yield thread.turn()
        kind = step.kind
        if kind is Fpu:
            while thread.lacks(src.front, step):
                yield thread.alarm
            core.fpu_started = thread.now
            thread.work(step)
            if step.pages > 1:
                src.front.hand_over(1, thread.stamp(step.handover))
            src.front.hand_over(1, thread.stamp())
        elif kind is Acquire:
            while thread.lacks(dst.back, step):
                yield thread.alarm
            thread.work(step)
        elif kind is Commit:
            thread.work(step)
            thread.hand_over_dst(thread.stamp())
        elif kind in _ON_SHARED_WORDS:
            yield from _on_shared_word(thread, step)
        else:
            thread.work(step)
    yield from _end(thread)


def packer(thread: Thread) -> Process:
    """Takes a committed Dst section and writes its tiles to circular buffers."""
    rings, dst = thread.core.rings, thread.core.dst
    for step in thread.program:
        if step.in_turn:
            yield thread.turn()
        kind = step.kind
        if kind is Pack:
            thread.work((thread.accumulating and step.accumulating) or step)
        elif kind is DstWait or kind is Reserve:
            while thread.lacks(dst.front if kind is DstWait else rings[step.cb].back, step):
                yield thread.alarm
            thread.work(step)
        elif kind is Release:
            thread.work(step)
            thread.hand_over_dst(thread.stamp())
        elif kind is Push:
            thread.work(step)
            thread.push(step.cb, thread.pages(step), thread.stamp(step.handover))
        elif kind in _ON_SHARED_WORDS:
            yield from _on_shared_word(thread, step)
        else:
            thread.work(step)
    yield from _end(thread)


def _on_shared_word(thread: Thread, step: TimedStep) -> Process:
    """A word that others poll or change has no stamp: it is read and written at the very cycle."""
    if step.kind is SemaphoreWait:
        yield thread.turn()
        while thread.polls(step):
            yield thread.alarm
        thread.work(step)
    elif step.kind is MailboxRead or step.kind is MailboxWrite:
        mailbox = thread.core.mailboxes[step.instr.sender, step.instr.receiver]
        end = mailbox.front if step.kind is MailboxRead else mailbox.back
        while thread.lacks(end, step):
            yield thread.alarm
        thread.work(step)
        end.hand_over(1, thread.stamp())
    else:
        thread.work(step)
        yield thread.turn()
        step.instr.store(thread.tensix.l1, thread.variables)
        thread.tensix.changed(thread.now, thread.event)


def _end(thread: Thread) -> Process:
    thread.blocked_at = None
    yield thread.turn()
