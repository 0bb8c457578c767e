"""The reader's and writer's steps: transfers and barriers."""

from tensix_sim.checks.findings import plural
from tensix_sim.checks.order import check_order, check_sent
from tensix_sim.checks.pages import read_page, report_past_end, write_page
from tensix_sim.checks.semaphores import signal
from tensix_sim.checks.spans import WHOLE, span
from tensix_sim.checks.state import IN_FLIGHT, Act, Buffer, CoreState, Flying, Page, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.numerics import Format

_NOC_ALIGNMENT = 16
_Access = ins.Transfer | ins.StoreTile


def _touch(thread: Thread, core: CoreState, instr: _Access, address: int, size: int, writes: bool) -> Flying:
    """Check an access to L1, and give its acts, which are in flight."""
    acts: Flying = {}
    access, start, end = write_page if writes else read_page, address, address + size
    noc = 0 if isinstance(instr, ins.StoreTile) else instr.noc
    while address < end:
        cb = thread.group.launch.buffer_at(address)
        if not cb:
            if not (core is thread.core and _overhangs(thread, instr, address, writes)):
                message = f"{instr.call} uses L1 address {address:#x}, which is in no buffer"
                thread.report("bad-address", instr.site, message)
            break
        buffer, page_bytes = core.buffers[cb.number], cb.page_bytes
        first, offset = divmod(address - cb.address, page_bytes)
        for index in range(first, cb.pages):
            page = buffer.pages[index]
            foreign = core is thread.core and buffer.producers and not _holds(thread, page, writes)
            if foreign and _overhangs(thread, instr, address, writes):
                return acts
            if address == start:
                _check_page_format(thread, instr, buffer, size)
            if offset or end - address < page_bytes:
                part = span(offset, min(end - address, page_bytes - offset), page_bytes)
            else:
                part = WHOLE
            act = acts[page, part, writes] = Act(thread, IN_FLIGHT, instr, part, writes)
            access(thread, buffer, index, act, (thread, type(instr), noc, part))
            address, offset = address + page_bytes - offset, 0
            if address >= end:
                break
    return acts


def _overwrite(thread: Thread, instr: _Access, address: int, size: int) -> Flying:
    acts = _touch(thread, thread.core, instr, address, size, writes=True)
    if any(thread.leaving):
        for (page, _, _), act in acts.items():
            check_sent(page, act)
    return acts


def _holds(thread: Thread, page: Page, writes: bool) -> bool:
    if writes:
        return page.reservation is not None and page.reservation.thread is thread
    return thread in page.waits


def _check_page_format(thread: Thread, instr: _Access, buffer: Buffer, size: int) -> None:
    if isinstance(instr, ins.Transfer) and isinstance(instr.remote, ins.TensorPage):
        tensor, cb = instr.remote.tensor, buffer.cb
        if tensor.format is cb.format:
            return
        carries_raw_bytes = tensor.format is Format.FP32
        if instr.by_page or (size in (tensor.page_bytes, cb.page_bytes) and not carries_raw_bytes):
            message = f"'{tensor.name}' is {tensor.format}, but the pages of '{cb.name}' are {cb.format}"
            thread.report("format-mismatch", instr.site, message)


def _overhangs(thread: Thread, instr: ins.Instr, address: int, writes: bool) -> bool:
    """Report an address that is inside a reserved or awaited block, but past its buffer's end."""
    firsts, counts = (thread.write_page, thread.reserved) if writes else (thread.read_page, thread.waited)
    for buffer, first, count in zip(thread.core.buffers, firsts, counts, strict=True):
        index = (address - buffer.cb.address) // buffer.cb.page_bytes
        if buffer.cb.pages <= index < first + count:
            report_past_end(thread, buffer, index, instr)
            return True
    return False


def _operands_valid(thread: Thread, instr: ins.Transfer, local: int, size: int) -> bool:
    remote, offset = instr.remote, instr.remote.offset.at(thread.variables)
    if not 0 < size <= thread.group.launch.chip["l1.bytes"]:
        thread.report("bad-count", instr.site, f"{instr.call} is given a size of {size:,} bytes")
        return False
    from_dram = isinstance(instr, ins.Read) and (
        isinstance(remote, ins.DramBank) or (isinstance(remote, ins.TensorPage) and remote.tensor.in_dram)
    )
    alignment = thread.group.launch.chip["dram.alignment"] if from_dram else _NOC_ALIGNMENT
    if local % alignment or offset % alignment:
        what = f"L1 address {local:#x}" if local % alignment else f"remote offset {offset}"
        kind = "a read from DRAM" if from_dram else "the NoC"
        thread.report("misaligned", instr.site, f"{what} is not a multiple of {alignment}, as {kind} needs")
    if isinstance(remote, ins.TensorPage) and not 0 <= offset <= _adjoining(thread, remote) - size:
        message = (
            f"bytes {offset} to {offset + size - 1} run out of a tile of '{remote.tensor.name}', which has "
            f"{remote.tensor.page_bytes}; the next tile lies elsewhere"
        )
        thread.report("bad-address", instr.site, message, fix="move one tile with each call")
    return True


def _adjoining(thread: Thread, remote: ins.TensorPage) -> int:
    """The bytes from a page's start that follow on: to the end of its row, in a bank's shard of an input."""
    tensor = remote.tensor
    if tensor.memory != "dram_sharded" or tensor.name in thread.group.shared_tensors:
        return tensor.page_bytes
    placement = thread.group.launch.placements[tensor.name]
    if not placement.shard or placement.stride != tensor.page_bytes:
        return tensor.page_bytes
    column, width = remote.page.at(thread.variables) % placement.page_grid[1], placement.shard[1]
    return min(width - column % width, placement.page_grid[1] - column) * tensor.page_bytes


def _remote_cores(thread: Thread, instr: ins.Instr, remote: ins.CoreRange) -> list[CoreState]:
    width, height = thread.group.launch.grid
    for x, y in ((remote.x0, remote.y0), (remote.x1, remote.y1)):
        place = x.at(thread.variables), y.at(thread.variables)
        if place not in thread.group.cores:
            thread.report(
                "no-such-core", instr.site, f"there is no core {place} in the program's {width}x{height} grid"
            )
            return []
    return [thread.group.cores[place] for place in remote.cores(thread.variables)]


def _touch_tensor(thread: Thread, instr: ins.Transfer, remote: ins.TensorPage, size: int) -> Flying:
    name, group = remote.tensor.name, thread.group
    if name not in group.shared_tensors:
        return {}
    number, offset = remote.page.at(thread.variables), remote.offset.at(thread.variables)
    page = group.tensor_pages.setdefault((name, number), Page(f"tile {number} of '{name}'"))
    part, writes = span(max(offset, 0), size, remote.tensor.page_bytes), isinstance(instr, ins.Write)
    act = Act(thread, IN_FLIGHT, instr, part, writes)
    check_order(act, page.writes, page)
    if writes and check_order(act, page.reads, page) and not page.writes and group.is_empty(name, number):
        for early in page.reads.values():
            message, related = (
                f"{page.name} is read before it is written",
                [(instr.site, "it is written here")],
            )
            thread.report("read-unwritten", early.instr.site, message, related=related)
    (page.writes if writes else page.reads)[thread, instr.noc, part] = act
    return {(page, part, writes): act}


def read(thread: Thread, instr: ins.Read) -> bool:
    remote, local, size = instr.remote, instr.local.at(thread.variables), instr.size.at(thread.variables)
    if _operands_valid(thread, instr, local, size):
        landing = thread.landing[instr.noc]
        if isinstance(remote, ins.TensorPage):
            landing |= _touch_tensor(thread, instr, remote, size)
        elif isinstance(remote, ins.CoreRange):
            for core in _remote_cores(thread, instr, remote):
                landing |= _touch(thread, core, instr, remote.offset.at(thread.variables), size, writes=False)
        landing |= _overwrite(thread, instr, local, size)
        thread.open_transfers["reads", instr.noc] = instr
    return False


def write(thread: Thread, instr: ins.Write) -> bool:
    remote, local, size = instr.remote, instr.local.at(thread.variables), instr.size.at(thread.variables)
    if not _operands_valid(thread, instr, local, size):
        return False
    thread.open_transfers["writes", instr.noc] = instr
    arriving = thread.arriving[instr.noc]
    if instr.flag:
        word = thread.core.semaphores[local].word
        sources = {(word, WHOLE, False): Act(thread, IN_FLIGHT, instr)}
        word.reads[thread, instr.noc] = sources[word, WHOLE, False]
    else:
        sources = _touch(thread, thread.core, instr, local, size, writes=False)
    for act in sources.values():
        act.unflushed = True
    thread.leaving[instr.noc] |= sources
    if isinstance(remote, ins.TensorPage):
        arriving.setdefault(None, {}).update(_touch_tensor(thread, instr, remote, size))
    elif isinstance(remote, ins.CoreRange):
        address, receivers = remote.offset.at(thread.variables), _receivers(thread, instr, remote)
        if instr.flag:
            signal(
                thread, instr, receivers, address, thread.core.semaphores[local].history[-1].value, sets=True
            )
        else:
            for core in receivers:
                if core is not thread.core or address != local:  # a copy onto itself changes nothing
                    acts = _touch(thread, core, instr, address, size, writes=True)
                    arriving.setdefault(core.place, {}).update(acts)
    return False


def _receivers(thread: Thread, instr: ins.Write, remote: ins.CoreRange) -> list[CoreState]:
    cores = _remote_cores(thread, instr, remote)
    if instr.num_dests is None or not cores:
        return cores
    receivers = [core for core in cores if instr.loopback or core is not thread.core]
    if (declared := instr.num_dests.at(thread.variables)) != len(receivers):
        sender = " (the sender is left out)" if len(receivers) < len(cores) else ""
        message = (
            f"num_dests is {declared}, but the rectangle has {plural(len(receivers), 'receiver')}{sender}, "
            "so the next write barrier never returns"
        )
        thread.report("multicast-count", instr.site, message)
        thread.miscounted[instr.noc] = instr
    return receivers


def barrier(thread: Thread, instr: ins.Barrier) -> bool:
    noc = instr.noc
    if instr.until == "reads":
        thread.finish(thread.landing[noc])
        thread.landing[noc].clear()
    elif instr.until != "atomics":
        if instr.until == "writes":
            if noc in thread.miscounted:
                return True
            for acts in thread.arriving[noc].values():
                thread.finish(acts)
            thread.arriving[noc].clear()
        thread.flush(thread.leaving[noc].values())
        thread.leaving[noc].clear()
    thread.open_transfers.pop((instr.until, noc), None)
    thread.last_barrier = instr
    return False


def store_tile(thread: Thread, instr: ins.StoreTile) -> bool:
    address = instr.local.at(thread.variables)
    thread.finish(_overwrite(thread, instr, address, instr.format.tile_bytes))
    return False


def at_exit(thread: Thread) -> None:
    for (kind, _), instr in thread.open_transfers.items():
        message = f"{thread.name} ends while this {kind[:-1]} may still be in flight"
        if kind not in thread.reported_open:
            thread.report("exit-in-flight", instr.site, message)


def increment(thread: Thread, instr: ins.SemaphoreInc) -> bool:
    cores, amount = _remote_cores(thread, instr, instr.remote), instr.amount.at(thread.variables)
    signal(thread, instr, cores, instr.remote.offset.offset, amount, sets=False)
    return False
