"""Accesses by address: which buffer, tensor or plain memory they meet, and whether they stay inside it."""

from bisect import bisect_right
from itertools import permutations

from tensix_sim.checks.order import check_read, check_write, note_read, note_write
from tensix_sim.checks.pages import is_data, read_page, report_past_end, write_page
from tensix_sim.checks.spans import WHOLE, Span, span
from tensix_sim.checks.state import Act, Page, Thread, WatchedBuffer, WatchedCore
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.placement import Home
from tensix_sim.numerics import Format

_BLOCK_BYTES = 1024  # of memory that is neither a buffer's nor a tensor's
_FIRMWARE_END = 0x8000  # kernels in C++ read its block of zeros
_LARGEST_GAP = 64  # that aligning leaves between two buffers


def find_aliases(core: WatchedCore) -> None:
    for one, other in {pair for buffers in core.covering for pair in permutations(buffers, 2)}:
        size = other.cb.page_bytes
        for page in one.pages:
            start = page.address - other.cb.address
            page.aliases += other.pages[max(start // size, 0) : max((start + page.size - 1) // size + 1, 0)]


def touch_l1(core: WatchedCore, act: Act, where: Expr | None, address: int, size: int, writes: bool) -> None:
    """Check and record an access. `where` is the address as the kernel made it, unless it named a tile.

    A transfer keeps the rules of the buffer that it is in. A word, or a tensor's tile, is plain memory.
    """
    thread, instr, end = act.thread, act.instr, address + size
    ruled = where is not None and type(instr) is not ins.Load and type(instr) is not ins.Store
    previous: WatchedBuffer | None = None
    while address < end:
        stretch = bisect_right(core.bounds, address)
        buffers = core.covering[stretch]
        buffer = buffers[0] if len(buffers) == 1 else _meant(thread, buffers, where, address, writes)
        if where is not None:
            origin = previous or _origin(thread, core, instr, where, address)
            if (
                origin
                and origin is not buffer
                and _overruns(act, core, origin, buffer, address, writes, previous)
            ):
                return
        if buffer is None:
            stop = min(end, core.bounds[stretch]) if stretch < len(core.bounds) else end
            if where is not None and not _may_use(thread, core, instr, address, writes):
                return
            touch_memory(act, core.place, address, stop - address, writes)
        else:
            cb = buffer.cb
            stop = min(end, cb.address + cb.size)
            if ruled and previous is None:
                _check_page_format(thread, instr, buffer, size)
            if not _touch_buffer(act, core, buffer, address, stop, writes, ruled and not buffer.is_plain):
                return
            if stop == end == cb.address + cb.size:
                thread.reached_end[id(instr)] = buffer
        address, previous = stop, buffer


def _touch_buffer(
    act: Act, core: WatchedCore, buffer: WatchedBuffer, start: int, stop: int, writes: bool, ruled: bool
) -> bool:
    thread, size = act.thread, buffer.cb.page_bytes
    for index in range((start - buffer.cb.address) // size, (stop - 1 - buffer.cb.address) // size + 1):
        page = buffer.pages[index]
        first = start - page.address
        part = WHOLE if first <= 0 and stop >= page.address + size else _part(page, start, stop)
        if not ruled:
            tensor = buffer.cb.tensor
            if tensor and not (writes or page.written):
                _note_if_early(act, page, core.place)
            _touch_page(page, act, part, writes)
            continue
        foreign = core is thread.tensix and buffer.producers and not _holds(thread, page, writes)
        if foreign and _overhangs(thread, act.instr, max(start, page.address), writes):
            return False
        if writes:
            write_page(thread, buffer, index, act, part)
        else:
            read_page(thread, buffer, index, act, part)
    return True


def _part(page: Page, start: int, stop: int) -> Span:
    first = max(start - page.address, 0)
    return span(first, min(stop - page.address, page.size) - first, page.size)


def touch_memory(act: Act, home: Home, address: int, size: int, writes: bool) -> None:
    """An access to DRAM, or to L1 that no buffer covers."""
    group, stop = act.thread.group, address + size
    while address < stop:
        if found := group.launch.tensor_page_at(home, address):
            tensor, number, offset = found
            key, owner = (
                (home, address - offset, group.launch.placements[tensor.name].stride),
                f"tile {{}} of '{tensor.name}'",
            )
        else:
            number = address - address % _BLOCK_BYTES
            where = f"DRAM bank {home}" if isinstance(home, int) else f"the L1 of core {home}"
            key, owner = (home, number, _BLOCK_BYTES), f"the memory near {number:#x} in {where}"
        page = group.loose_pages.get(key)
        if page is None:
            page = group.loose_pages[key] = Page(owner, number, key[1], key[2], WHOLE)
        if found and not (writes or page.written):
            _note_if_early(act, page, home)
        _touch_page(page, act, _part(page, address, stop), writes)
        address = page.address + page.size


def _note_if_early(act: Act, page: Page, home: Home) -> None:
    group = act.thread.group
    if (found := group.launch.tensor_page_at(home, page.address)) and group.is_empty(found[0].name, found[1]):
        page.early_read = act


def _touch_page(page: Page, act: Act, part: Span, writes: bool) -> None:
    if writes:
        check_write(page, act, part)
        note_write(page, act, part, is_data(act))
    else:
        check_read(page, act, part)
        note_read(page, act, part)


def _meant(
    thread: Thread, buffers: list[WatchedBuffer], where: Expr | None, address: int, writes: bool
) -> WatchedBuffer | None:
    """Of buffers that lie on one another, the one whose rules the thread is most likely keeping."""

    def fit(buffer: WatchedBuffer) -> tuple[bool, ...]:
        page = buffer.pages[(address - buffer.cb.address) // buffer.cb.page_bytes]
        return (
            where is not None and where.within is buffer.cb,
            _holds(thread, page, writes),
            writes and page.reservation is not None,
            not buffer.producers,
            thread in (buffer.producers if writes else buffer.consumers),
        )

    return max(buffers, key=fit, default=None)


def _origin(
    thread: Thread, core: WatchedCore, instr: ins.Instr, where: Expr, address: int
) -> WatchedBuffer | None:
    """The buffer whose pointer gave the address. In C++, the one whose end this line last came to."""
    if where.within is not None:
        return core.buffers[where.within.number]
    last = thread.reached_end.pop(id(instr), None)
    if last and thread.group.launch.strict and core is thread.tensix and last is core.buffers[last.cb.number]:
        return last if 0 <= address - last.cb.address - last.cb.size < _LARGEST_GAP else None
    return None


def _overruns(
    act: Act,
    core: WatchedCore,
    origin: WatchedBuffer,
    neighbour: WatchedBuffer | None,
    address: int,
    writes: bool,
    crossing: WatchedBuffer | None,
) -> bool:
    """Report an access that has left its buffer, and say whether that is the end of it."""
    thread, instr, cb = act.thread, act.instr, origin.cb
    if core is thread.tensix and _overhangs(thread, instr, address, writes):
        return True
    shard = cb.tensor and thread.group.launch.tensor_page_at(core.place, address)
    if (shard and shard[0] is cb.tensor) or cb.borrowed:  # the tensor goes on where its buffer ends
        return False
    harms = True
    if neighbour:
        page = neighbour.pages[(address - neighbour.cb.address) // neighbour.cb.page_bytes]
        harms = bool(writes and (page.fresh or page.unread))
        is_guess = thread.group.launch.strict and not crossing
        if is_guess and not harms and neighbour.cb.number in thread.pointed_at:
            return False
        harms = harms or bool(
            neighbour.producers and not _holds(thread, page, writes) and core is thread.tensix
        )
    into = f"into '{neighbour.cb.name}'" if neighbour else "which is in no buffer"
    thread.report(
        "bad-address",
        instr.site,
        f"{instr.call} runs out of '{cb.name}', which has {cb.size:,} bytes, to {address:#x}, {into}",
        severity="error" if harms else thread.group.newer_rule,
    )
    return harms


def _may_use(thread: Thread, core: WatchedCore, instr: ins.Instr, address: int, writes: bool) -> bool:
    """Whether a kernel has any business at an address that no buffer covers."""
    group, launch = thread.group, thread.group.launch
    if core is thread.tensix and _overhangs(thread, instr, address, writes):
        return False
    if 0 <= address < group.l1_bytes and (
        isinstance(instr, ins.Load | ins.Store)
        or launch.tensor_page_at(core.place, address)
        # Where ttnn is the host, its tensors may lie anywhere.
        or (launch.strict and (not launch.placements or (0 < address < _FIRMWARE_END and not writes)))
        or address - address % 16 in core.words
    ):
        return True
    thread.report(
        "bad-address", instr.site, f"{instr.call} uses L1 address {address:#x}, which is in no buffer"
    )
    return False


def _holds(thread: Thread, page: Page, writes: bool) -> bool:
    if writes:
        return page.reservation is not None and page.reservation.thread is thread
    return thread in page.waits


def _overhangs(thread: Thread, instr: ins.Instr, address: int, writes: bool) -> bool:
    """Report an address that is inside a reserved or awaited block, but past its buffer's end."""
    counts = thread.reserved if writes else thread.waited
    for buffer, first, count in zip(thread.tensix.buffers, thread.pointers(writes), counts, strict=True):
        index = (address - buffer.cb.address) // buffer.cb.page_bytes
        if buffer.cb.pages <= index < first + count and not buffer.is_plain:
            report_past_end(thread, buffer, index, instr)
            return True
    return False


def _check_page_format(thread: Thread, instr: ins.Instr, buffer: WatchedBuffer, size: int) -> None:
    if isinstance(instr, ins.Transfer) and type(instr.remote) is ins.TensorPage:
        tensor, cb = instr.remote.tensor, buffer.cb
        if tensor.format is cb.format:
            return
        carries_raw_bytes = tensor.format is Format.FP32
        if instr.by_page or (size in (tensor.page_bytes, cb.page_bytes) and not carries_raw_bytes):
            message = f"'{tensor.name}' is {tensor.format}, but the pages of '{cb.name}' are {cb.format}"
            thread.report("format-mismatch", instr.site, message)
