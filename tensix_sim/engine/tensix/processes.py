"""The five threads of a Tensix core, as SimPy processes. Each one waits, works and hands on.

    DRAM -> reader -> buffer -> unpacker -> Src -> math -> Dst -> packer -> buffer -> writer -> DRAM

To wait, a thread yields until the other side has been simulated, then stalls until the time at which that
side was really done. `data` moves the tile values, and is None when only timing is wanted.
"""

from collections.abc import Generator

import simpy

from tensix_sim.engine.tensix.threads import Thread
from tensix_sim.engine.tensix.transfers import NocInterface
from tensix_sim.machine.instructions import (
    Acquire,
    Barrier,
    Commit,
    DstWait,
    Fpu,
    Init,
    Pack,
    PackMode,
    Pop,
    Push,
    Read,
    Release,
    Reserve,
    SemaphoreInc,
    SemaphoreSet,
    SemaphoreWait,
    Sfpu,
    StoreTile,
    TakePointer,
    Unpack,
    Wait,
    Write,
)

Process = Generator[simpy.Event, None, None]


def mover(thread: Thread, noc: NocInterface) -> Process:
    """The reader or the writer: it starts transfers between L1 and the NoC, and waits for them."""
    variables, data, buffers = thread.cursor.variables, thread.data, thread.core.buffers
    for step in thread:
        kind = step.kind
        if kind is Read:
            while not noc.read(step):
                yield thread.wakeup
        elif kind is Write or kind is SemaphoreInc:
            while not noc.write(step):
                yield thread.wakeup
        elif kind is TakePointer:
            instr = step.instr
            pages = thread.write_page if instr.write else thread.read_page
            variables[instr.slot] = instr.cb.address + pages[instr.cb.number] * instr.cb.page_bytes
        elif kind is Barrier:
            while not noc.barrier(step):
                yield thread.wakeup
        elif kind is Reserve:
            while not thread.wait_for(buffers[step.cb].back, step):
                yield thread.wakeup
        elif kind is Push:
            thread.hand_over(buffers[step.cb].back, thread.write_page, step)
        elif kind is Wait:
            while not thread.wait_for(buffers[step.cb].front, step):
                yield thread.wakeup
        elif kind is Pop:
            thread.hand_over(buffers[step.cb].front, thread.read_page, step)
        elif kind is SemaphoreWait:
            while not thread.wait_for_semaphore(step):
                yield thread.wakeup
        else:
            thread.work(step)
            if kind is SemaphoreSet:
                cell = thread.core.semaphores[step.instr.address.offset]
                cell.store(step.instr.value.at(variables), (thread.now, thread.event))
            elif kind is StoreTile and data:
                data.store_tile(step.instr, step.instr.local.at(variables))
    thread.blocked_at = None


def unpacker(thread: Thread) -> Process:
    """Takes tiles from circular buffers into a free bank of SrcA and SrcB."""
    variables, data, buffers, src = thread.cursor.variables, thread.data, thread.core.buffers, thread.core.src
    for step in thread:
        kind = step.kind
        if kind is Unpack:
            while not thread.wait_for(src.back, step, starts_on_one=True):
                yield thread.wakeup
            if data:
                data.unpack(step.instr, variables, thread.read_page)
            src.back.hand_over(step.pages, (thread.now + step.handover, thread.event))
        elif kind is Wait:
            while not thread.wait_for(buffers[step.cb].front, step):
                yield thread.wakeup
        elif kind is Pop:
            thread.hand_over(buffers[step.cb].front, thread.read_page, step)
        else:
            thread.work(step)
            if data:
                data.configure_unpacker(step.instr)
    thread.blocked_at = None


def math(thread: Thread) -> Process:
    """Drives the FPU from Src into Dst, and the SFPU from Dst into Dst. It never sees a buffer."""
    variables, data, src, dst = thread.cursor.variables, thread.data, thread.core.src, thread.core.dst
    for step in thread:
        kind = step.kind
        if kind is Fpu:
            while not thread.wait_for(src.front, step):
                yield thread.wakeup
            if data:
                data.fpu(step.instr, variables)
            if step.pages > 1:
                src.front.hand_over(1, (thread.now + step.handover, thread.event))
            src.front.hand_over(1, (thread.now, thread.event))
        elif kind is Sfpu:
            thread.work(step)
            if data:
                data.sfpu(step.instr, variables)
        elif kind is Acquire:
            while not thread.wait_for(dst.back, step):
                yield thread.wakeup
        elif kind is Commit:
            thread.work(step)
            if data:
                data.commit()
            dst.back.hand_over(1, (thread.now, thread.event))
        else:
            thread.work(step)
            if kind is Init and data:
                data.init(step.instr)
    thread.blocked_at = None


def packer(thread: Thread) -> Process:
    """Takes a committed Dst section and writes its tiles to circular buffers."""
    variables, data, buffers, dst = thread.cursor.variables, thread.data, thread.core.buffers, thread.core.dst
    packed, accumulating = thread.packed, False
    for step in thread:
        kind = step.kind
        if kind is Pack:
            thread.work((accumulating and step.accumulating) or step)
            instr, cb = step.instr, step.cb
            if data:
                page = packed[cb] if instr.page is None else instr.page.at(variables)
                data.pack(instr, variables, thread.write_page[cb] + page)
            packed[cb] += instr.page is None
        elif kind is DstWait:
            while not thread.wait_for(dst.front, step):
                yield thread.wakeup
        elif kind is Release:
            thread.work(step)
            if data:
                data.release()
            dst.front.hand_over(1, (thread.now, thread.event))
        elif kind is Reserve:
            while not thread.wait_for(buffers[step.cb].back, step):
                yield thread.wakeup
        elif kind is Push:
            thread.hand_over(buffers[step.cb].back, thread.write_page, step)
            packed[step.cb] = 0
        else:
            thread.work(step)
            if kind is PackMode and step.instr.setting == "l1_acc":
                accumulating = step.instr.value
            if data:
                data.configure_packer(step.instr)
    thread.blocked_at = None
