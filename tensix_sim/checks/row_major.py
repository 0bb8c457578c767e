"""The pages that a tilize reads and an untilize writes: each row may lie in a different one."""

from functools import lru_cache

from tensix_sim.checks.pages import read_page, report_past_end, report_unwaited, write_page
from tensix_sim.checks.spans import Span, joined, span
from tensix_sim.checks.state import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.buffers import Buffer


@lru_cache(maxsize=1024)
def _parts(starts: range, size: int, page_bytes: int) -> tuple[tuple[int, Span], ...]:
    parts: dict[int, Span] = {}
    for start in starts:
        for page in range(start // page_bytes, (start + size - 1) // page_bytes + 1):
            first, stop = max(start - page * page_bytes, 0), min(start + size - page * page_bytes, page_bytes)
            parts[page] = joined(parts.get(page, 0), span(first, stop - first, page_bytes), page_bytes)
    return tuple(parts.items())


def _pages(thread: Thread, cb: Buffer, rows: ins.Rows) -> tuple[tuple[int, Span], ...]:
    return _parts(*rows.in_bytes(cb.format, thread.variables), cb.page_bytes)


def read_rows(thread: Thread, instr: ins.Unpack, cb: Buffer, rows: ins.Rows) -> None:
    """Rows below the first may be padding, which need not be written."""
    buffer, front = thread.tensix.buffers[cb.number], thread.read_page[cb.number]
    for order, (offset, part) in enumerate(_pages(thread, cb, rows)):
        index = front + offset
        if offset < 0 or index >= cb.pages:
            if 0 <= offset < thread.waited[cb.number]:
                report_past_end(thread, buffer, index, instr)
            elif order == 0:
                report_unwaited(thread, buffer, offset, instr)
            return
        page = buffer.pages[index]
        if order == 0 or (page.last_write and not page.stale):
            used = (part & page.filled or part) if order else part & -part
            read_page(thread, buffer, index, thread.act(instr), used)
        else:
            page.unread = False


def write_rows(thread: Thread, instr: ins.Pack, rows: ins.Rows, first: int) -> None:
    cb = instr.cb
    buffer = thread.tensix.buffers[cb.number]
    for offset, part in _pages(thread, cb, rows):
        index = thread.write_page[cb.number] + first + offset
        if first + offset < 0 or index >= cb.pages:
            report_past_end(thread, buffer, index, instr)
            return
        write_page(thread, buffer, index, thread.act(instr), part)
