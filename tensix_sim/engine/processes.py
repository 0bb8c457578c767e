"""The five threads of a Tensix core, as SimPy processes. Each one waits, works and hands on.

    DRAM -> reader -> buffer -> unpacker -> Src -> math -> Dst -> packer -> buffer -> writer -> DRAM

To wait, a thread yields until the other side has been simulated, then stalls until the time at which that
side was really done. `data` moves the tile values, and is None when only timing is wanted.
"""

from collections.abc import Generator
from math import ceil

import simpy

from tensix_sim.engine.core import Thread
from tensix_sim.engine.interface import NocInterface
from tensix_sim.metal import instructions as ins
from tensix_sim.metal.launch import src_banks

Process = Generator[simpy.Event, None, None]


def mover(thread: Thread, noc: NocInterface) -> Process:
    """The reader or the writer: it starts transfers between L1 and the NoC, and waits for them."""
    variables, data = thread.cursor.variables, thread.data
    for instr in thread.cursor:
        if type(instr) is ins.Read or type(instr) is ins.Write or type(instr) is ins.SemaphoreInc:
            pending = (noc.reads if type(instr) is ins.Read else noc.unsent)[instr.noc]
            if pending.count >= noc.outstanding:  # no command slot is free
                yield pending.until_at_most(noc.outstanding - 1, thread.block(instr))
                thread.stall_until((ceil(thread.clock.now), -1), instr)
            thread.work(instr)
            noc.start(instr)
        elif type(instr) is ins.TakePointer:
            pages = thread.write_page if instr.write else thread.read_page
            variables[instr.slot] = instr.cb.address + pages[instr.cb.index] * instr.cb.page_bytes
        elif type(instr) is ins.Barrier:
            pending = noc.pending[instr.until][instr.noc]
            if pending.count:
                yield pending.until_at_most(0, thread.block(instr))
            thread.work_after(pending.last, instr)
        elif isinstance(instr, ins.BufferOp):
            while blocked := _buffer_call(thread, instr):
                yield blocked
        elif type(instr) is ins.SemaphoreWait:
            cell, wanted = thread.core.semaphores[instr.address], instr.value.at(variables)
            while cell.value != wanted if instr.exact else cell.value < wanted:
                cell.blocked.append(thread.wakeup)
                yield thread.block(instr)
            thread.work_after(cell.changed, instr)
        else:
            thread.work(instr)
            if isinstance(instr, ins.SemaphoreSet):
                thread.core.semaphores[instr.address].store(
                    instr.value.at(variables), (thread.now, thread.event)
                )
            elif data and isinstance(instr, ins.StoreTile):
                data.store_tile(instr, instr.local.at(variables))
    thread.blocked_at = None


def unpacker(thread: Thread) -> Process:
    """Takes tiles from circular buffers into a free bank of SrcA and SrcB."""
    variables, data, src = thread.cursor.variables, thread.data, thread.core.src
    head_starts = {
        instr.index: thread.costs.head_start(instr)
        for instr in thread.cursor.stream.instructions
        if isinstance(instr, ins.Unpack)
    }
    for instr in thread.cursor:
        if type(instr) is ins.Unpack:
            banks = src_banks(instr.operation)
            while not (stamp := src.room(banks)):
                yield src.until_room(banks, thread.block(instr))
            thread.work_after(stamp if banks == 1 else src.room(1) or stamp, instr)  # a block starts on one
            if data:
                a, b = instr.src_a, instr.src_b
                page_a = thread.read_page[a.cb.index] + a.first.at(variables) if a else 0
                page_b = thread.read_page[b.cb.index] + b.first.at(variables) if b else 0
                data.unpack(instr, page_a, page_b)
            src.push(banks, (thread.now - head_starts[instr.index], thread.event))
        elif isinstance(instr, ins.BufferOp):
            while blocked := _buffer_call(thread, instr):
                yield blocked
        else:
            thread.work(instr)
            if data:
                data.configure_unpacker(instr)
    thread.blocked_at = None


def math(thread: Thread) -> Process:
    """Drives the FPU from Src into Dst, and the SFPU from Dst into Dst. It never sees a buffer."""
    variables, data, src, dst = thread.cursor.variables, thread.data, thread.core.src, thread.core.dst
    for instr in thread.cursor:
        if type(instr) is ins.Fpu:
            banks = src_banks(instr.operation)
            while not (stamp := src.ready(banks)):
                yield src.until_ready(banks, thread.block(instr))
            thread.work_after(stamp, instr)
            if data:
                data.fpu(instr, instr.dst.at(variables))
            if banks > 1:  # a block's last product needs only one of the two
                last_product = thread.cycles[instr.index] // (instr.operation.rows * instr.operation.cols)
                src.pop(1, (thread.now - last_product, thread.event))
            src.pop(1, (thread.now, thread.event))
        elif type(instr) is ins.Sfpu:
            thread.work(instr)
            if data:
                data.sfpu(instr, variables)
        elif type(instr) is ins.Acquire:
            while not (stamp := dst.room(1)):
                yield dst.until_room(1, thread.block(instr))
            thread.work_after(stamp, instr)
        elif type(instr) is ins.Commit:
            thread.work(instr)
            if data:
                data.commit()
            dst.push(1, (thread.now, thread.event))
        else:
            thread.work(instr)
            if data:
                data.configure_math(instr)
    thread.blocked_at = None


def packer(thread: Thread) -> Process:
    """Takes a committed Dst section and writes its tiles to circular buffers."""
    variables, data, dst = thread.cursor.variables, thread.data, thread.core.dst
    packed, accumulating = thread.packed, 0
    for instr in thread.cursor:
        if type(instr) is ins.Pack:
            thread.work(instr, accumulating)
            cb = instr.cb.index
            if data:
                page = thread.write_page[cb] + (
                    packed[cb] if instr.page is None else instr.page.at(variables)
                )
                data.pack(instr, instr.dst.at(variables), page)
            packed[cb] += instr.page is None
        elif type(instr) is ins.DstWait:
            while not (stamp := dst.ready(1)):
                yield dst.until_ready(1, thread.block(instr))
            thread.work_after(stamp, instr)
        elif type(instr) is ins.Release:
            thread.work(instr)
            if data:
                data.release()
            dst.pop(1, (thread.now, thread.event))
        elif isinstance(instr, ins.BufferOp):
            while blocked := _buffer_call(thread, instr):
                yield blocked
        else:
            thread.work(instr)
            if isinstance(instr, ins.PackMode) and instr.setting == "l1_acc":
                accumulating = thread.costs.accumulating_pack if instr.value else 0
            if data:
                data.configure_packer(instr)
    thread.blocked_at = None


def _buffer_call(thread: Thread, instr: ins.BufferOp) -> simpy.Event | None:
    """Reserve, push, wait or pop. If the call has to block, give the event after which to try again."""
    cb, pages = instr.cb, instr.pages.at(thread.cursor.variables)
    ring, kind = thread.core.buffers[cb.index], type(instr)
    if kind is ins.Reserve:
        if not (stamp := ring.room(pages)):
            return ring.until_room(pages, thread.block(instr))
        thread.work_after(stamp, instr)
    elif kind is ins.Wait:
        if not (stamp := ring.ready(pages)):
            return ring.until_ready(pages, thread.block(instr))
        thread.work_after(stamp, instr)
    elif kind is ins.Push:
        thread.work(instr)
        ring.push(pages, (thread.now + thread.push_delay, thread.event))
        thread.write_page[cb.index] = (thread.write_page[cb.index] + pages) % cb.pages
        thread.packed[cb.index] = 0
    else:
        thread.work(instr)
        ring.pop(pages, (thread.now, thread.event))
        thread.read_page[cb.index] = (thread.read_page[cb.index] + pages) % cb.pages
    return None
