"""The reader's and writer's steps: transfers, barriers and semaphores."""

import numpy as np

from tensix_sim.metal import instructions as ins
from tensix_sim.metal.checks.findings import plural
from tensix_sim.metal.checks.pages import (
    check_order,
    overlap,
    read_page,
    report_in_flight,
    report_past_end,
    write_page,
)
from tensix_sim.metal.checks.state import IN_FLIGHT, Act, Buffer, Change, CoreState, Page, Semaphore, Thread

_NOC_ALIGNMENT = 16


def _touch(
    thread: Thread, core: CoreState, instr: ins.Instr, address: int, size: int, writes: bool
) -> dict[Page, Act]:
    """Check an access to L1, and give its acts, which are in flight."""
    acts: dict[Page, Act] = {}
    access, start, end = write_page if writes else read_page, address, address + size
    while address < end:
        cb = thread.group.launch.buffer_at(address)
        if not cb:
            if not (core is thread.core and _overhangs(thread, instr, address, writes)):
                message = f"{instr.call} uses L1 address {address:#x}, which is in no buffer"
                thread.report("bad-address", instr.site, message)
            break
        buffer, page_bytes = core.buffers[cb.index], cb.page_bytes
        for index in range((address - cb.address) // page_bytes, cb.pages):
            page = buffer.pages[index]
            foreign = core is thread.core and not _holds(thread, page, writes)
            if foreign and _overhangs(thread, instr, address, writes):
                return acts
            if address == start:
                _check_page_format(thread, instr, buffer)
            stop = cb.address + (index + 1) * page_bytes
            act = acts[page] = Act(thread, IN_FLIGHT, instr, address, stop if stop < end else end)
            access(thread, buffer, index, act)
            address = stop
            if address >= end:
                break
    return acts


def _overwrite(thread: Thread, instr: ins.Instr, address: int, size: int) -> dict[Page, Act]:
    acts = _touch(thread, thread.core, instr, address, size, writes=True)
    if any(thread.leaving):
        for page, act in acts.items():
            _check_sent(page, act)
    return acts


def _check_sent(page: Page, act: Act) -> None:
    """`act` may change a write's source. A signal tells the receiver that it has left, not the sender."""
    thread = act.thread
    for leaving in thread.leaving:
        sent = leaving.get(page)
        if sent and thread.knows(sent) and not thread.has_heard_back(sent) and overlap(act, sent):
            report_in_flight(act.instr, sent, f"{act.instr.call} changes {page.name}")


def _holds(thread: Thread, page: Page, writes: bool) -> bool:
    if writes:
        return page.reservation is not None and page.reservation.thread is thread
    return thread in page.waits


def _check_page_format(thread: Thread, instr: ins.Instr, buffer: Buffer) -> None:
    if isinstance(instr, ins.Transfer) and instr.by_page and isinstance(instr.remote, ins.TensorPage):
        tensor, cb = instr.remote.tensor, buffer.cb
        if tensor.format is not cb.format:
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
        isinstance(remote, ins.DramBank)
        or (isinstance(remote, ins.TensorPage) and remote.tensor.memory == "dram")
    )
    alignment = thread.group.launch.chip["dram.alignment"] if from_dram else _NOC_ALIGNMENT
    if local % alignment or offset % alignment:
        what = f"L1 address {local:#x}" if local % alignment else f"remote offset {offset}"
        kind = "a read from DRAM" if from_dram else "the NoC"
        thread.report("misaligned", instr.site, f"{what} is not a multiple of {alignment}, as {kind} needs")
    if isinstance(remote, ins.TensorPage) and not 0 <= offset <= remote.tensor.format.tile_bytes - size:
        message = (
            f"bytes {offset} to {offset + size - 1} run out of a tile of '{remote.tensor.name}', which has "
            f"{remote.tensor.format.tile_bytes}; the next tile lies elsewhere"
        )
        thread.report("bad-address", instr.site, message, fix="move one tile with each call")
    return True


def _remote_cores(thread: Thread, instr: ins.Instr, remote: ins.CoreRange) -> list[CoreState]:
    width, height = thread.group.launch.program.grid
    for x, y in ((remote.x0, remote.y0), (remote.x1, remote.y1)):
        place = x.at(thread.variables), y.at(thread.variables)
        if place not in thread.group.cores:
            thread.report(
                "no-such-core", instr.site, f"there is no core {place} in the program's {width}x{height} grid"
            )
            return []
    return [thread.group.cores[place] for place in remote.cores(thread.variables)]


def _touch_tensor(thread: Thread, instr: ins.Transfer, remote: ins.TensorPage, size: int) -> dict[Page, Act]:
    name = remote.tensor.name
    if name not in thread.group.shared_tensors:
        return {}
    number, offset = remote.page.at(thread.variables), remote.offset.at(thread.variables)
    page = thread.group.tensor_pages.setdefault((name, number), Page(f"tile {number} of '{name}'"))
    act = Act(thread, IN_FLIGHT, instr, offset, offset + size)
    check_order(act, page.writes, page)
    if isinstance(instr, ins.Write):
        check_order(act, page.reads, page)
    (page.writes if isinstance(instr, ins.Write) else page.reads)[thread] = act
    return {page: act}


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
    if not instr.flag:
        thread.leaving[instr.noc] |= _touch(thread, thread.core, instr, local, size, writes=False)
    if isinstance(remote, ins.TensorPage):
        arriving.setdefault(None, {}).update(_touch_tensor(thread, instr, remote, size))
    elif isinstance(remote, ins.CoreRange):
        address, receivers = remote.offset.at(thread.variables), _receivers(thread, instr, remote)
        if instr.flag:
            source = thread.core.semaphores[local]
            thread.leaving[instr.noc][source.word] = Act(thread, IN_FLIGHT, instr, 0, size)
            _signal(thread, instr, receivers, address, source.history[-1].value, sets=True)
        else:
            for core in receivers:
                arriving.setdefault(core.place, {}).update(
                    _touch(thread, core, instr, address, size, writes=True)
                )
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


def _finish(thread: Thread, acts: dict[Page, Act]) -> None:
    for act in acts.values():
        if act.epoch == IN_FLIGHT:
            act.epoch = thread.epoch


def barrier(thread: Thread, instr: ins.Barrier) -> bool:
    noc = instr.noc
    if instr.until == "writes" and noc in thread.miscounted:
        return True
    finished = {
        "reads": [thread.landing[noc]],
        "flushed": [thread.leaving[noc]],
        "writes": [thread.leaving[noc], *thread.arriving[noc].values()],
        "atomics": [],
    }[instr.until]
    for acts in finished:
        _finish(thread, acts)
        acts.clear()
    thread.open_transfers.pop((instr.until, noc), None)
    thread.last_barrier = instr
    return False


def store_tile(thread: Thread, instr: ins.StoreTile) -> bool:
    address = instr.local.at(thread.variables)
    _finish(thread, _overwrite(thread, instr, address, instr.format.tile_bytes))
    return False


def at_exit(thread: Thread) -> None:
    for (kind, _), instr in thread.open_transfers.items():
        message = f"{thread.name} ends while this {kind[:-1]} may still be in flight"
        if not thread.group.findings.has(f"{kind[:-1]}-in-flight"):
            thread.report("exit-in-flight", instr.site, message)


def _signal(
    thread: Thread,
    instr: ins.Write | ins.SemaphoreInc,
    cores: list[CoreState],
    address: int,
    value: int,
    sets: bool,
) -> None:
    # Packets from one core to another on one NoC keep their order, so the signal follows earlier writes.
    _finish(thread, thread.leaving[instr.noc])
    for core in cores:
        _finish(thread, thread.arriving[instr.noc].pop(core.place, {}))
    for core in cores:
        _change(thread, instr, core.semaphores[address], value, sets)


def _change(thread: Thread, instr: ins.Instr, semaphore: Semaphore, operand: int, sets: bool) -> None:
    latest = semaphore.history[-1]
    value = (operand if sets else latest.value + operand) % 2**32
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
    change = Change(
        value, clock if sets or latest.clock is None else np.maximum(clock, latest.clock), act, sets
    )
    semaphore.changes[thread] = change
    semaphore.history.append(change)


def report_overshoot(semaphore: Semaphore, wait: Act, value: int, change: Act) -> None:
    wait.thread.report(
        "semaphore-overshoot",
        wait.instr.site,
        f"{wait.thread.name} waits for '{semaphore.name}' to equal {value}, but it can step past that",
        related=[(change.instr.site, f"{change.thread.name} changes it here")],
    )


def increment(thread: Thread, instr: ins.SemaphoreInc) -> bool:
    cores = _remote_cores(thread, instr, instr.remote)
    _signal(thread, instr, cores, instr.remote.offset.offset, instr.amount.at(thread.variables), sets=False)
    return False


def set_semaphore(thread: Thread, instr: ins.SemaphoreSet) -> bool:
    semaphore, value = thread.core.semaphores[instr.address], instr.value.at(thread.variables)
    if value != semaphore.history[-1].value:
        _check_sent(semaphore.word, Act(thread, thread.epoch, instr, 0, 1))
    _change(thread, instr, semaphore, value, sets=True)
    return False


def wait_semaphore(thread: Thread, instr: ins.SemaphoreWait) -> bool:
    semaphore, wanted = thread.core.semaphores[instr.address], instr.value.at(thread.variables)
    history = semaphore.history

    def satisfies(change: Change) -> bool:
        return change.value == wanted if instr.exact else change.value >= wanted

    # Drop the values that are sure to be gone, and those that would not end the wait.
    while len(history) > 1 and (
        not satisfies(history[0]) or (history[1].act and thread.knows(history[1].act))
    ):
        history.popleft()
    if not satisfies(history[0]):
        return True
    thread.learn(history[0].clock)
    if instr.exact:
        semaphore.last_wait = Change(wanted, None, thread.act(instr))
        if later := next((change.act for change in history if change.value != wanted), None):
            report_overshoot(semaphore, thread.act(instr), wanted, later)
    return False
