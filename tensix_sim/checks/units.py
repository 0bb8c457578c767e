"""The compute threads' steps: the Src banks and the Dst sections."""

from tensix_sim.checks import data_types, row_major
from tensix_sim.checks.findings import plural
from tensix_sim.checks.pages import read_page, report_past_end, report_unwaited, write_page
from tensix_sim.checks.set_up import check_format, check_init, check_layout, check_mask_is_on, registers
from tensix_sim.checks.state import Act, Slot, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.numerics import ROUTINES


def unpack(thread: Thread, instr: ins.Unpack) -> bool:
    src, banks = thread.core.src, instr.operation.src_banks
    if not src.back.has(banks):
        return True
    thread.learn(src.back.token(banks))
    act = Act(thread, thread.epoch, instr)
    for unit, operand in zip(registers(thread, instr), (instr.src_a, instr.src_b), strict=True):
        if operand:
            check_format(thread, instr, unit, operand.cb.name, operand.cb.format)
            check_layout(thread, instr, "tilize", bool(operand.rows))
            data_types.check_operand(thread, instr, operand)
            if operand.rows:
                row_major.read_rows(thread, instr, operand.cb, operand.rows)
            else:
                _read_operand(thread, operand, act)
    src.back.hand_over(banks, thread.hand_on())
    return False


def _read_operand(thread: Thread, operand: ins.Operand, act: Act) -> None:
    cb, first = operand.cb, operand.first.at(thread.variables)
    buffer, front = thread.tensix.buffers[cb.number], thread.read_page[cb.number]
    pages, room = buffer.pages, cb.pages - front
    for offset in operand.offsets:
        tile = first + offset
        if 0 <= tile < room:
            page = pages[front + tile]
            if page.settled_for is thread:  # a matmul reads each page many times
                page.unpacked = act
            else:
                read_page(thread, buffer, front + tile, act)
        elif 0 <= tile < thread.waited[cb.number]:
            report_past_end(thread, buffer, front + tile, act.instr)
        else:
            report_unwaited(thread, buffer, tile, act.instr)


def _check_slot(thread: Thread, instr: ins.Instr, slot: int) -> None:
    launch = thread.group.launch
    if not thread.holding:
        needed = "tile_regs_acquire" if thread.number == ins.MATH else "tile_regs_wait"
        thread.report("dst-order", instr.site, f"{instr.call} uses Dst without a {needed} before it")
    if not 0 <= slot < launch.dst_slots:
        wide, full = launch.settings.fp32_dest, launch.settings.full_sync
        mode = f"{'fp32' if wide else '16-bit'} Dst, {'full' if full else 'half'} sync"
        ways = " or ".join(["fp32_dest=False"] * wide + ["full_sync=True"] * (not full))
        thread.report(
            "dst-overflow",
            instr.site,
            f"{instr.call} uses Dst slot {slot}, but a section's capacity is {launch.dst_slots} ({mode})",
            fix="use fewer slots in one section" + f"; {ways} would give {2 * launch.dst_slots}" * bool(ways),
            fallback=thread.number == ins.PACK,
        )


def _read_slot(thread: Thread, instr: ins.Instr, slot: int, adds_to_it: bool = False) -> Slot | None:
    written = thread.slots.get(slot)
    if not (thread.holding and 0 <= slot < thread.group.launch.dst_slots):
        _check_slot(thread, instr, slot)
    elif not written:
        lost = slot in thread.slots_ever
        message = f"{instr.call} reads Dst slot {slot}, which nothing wrote in this section, so it is zero"
        if adds_to_it and not lost:
            thread.sums_from_zero.add(instr.site)
        # A sum may mean to start from a clear slot, and packing an empty section may be a way to make zeros.
        makes_zeros = not lost and not thread.slots and isinstance(instr, ins.Pack)
        meant = makes_zeros or (adds_to_it and instr.site in thread.sums_from_zero)
        thread.report("dst-unwritten", instr.site, message, severity="warning" if meant else "error")
    return written


def _builds_by_mistake(operation: ins.Operation, old: Slot) -> bool:
    """A sum of products is meant, and so is building on partial results that were reloaded or rescaled."""
    earlier = old.instr
    if operation.name == "mul":
        return not (operation.reuse or earlier.call.startswith("mul_tiles"))
    if operation.name not in ("sum", "max", "matmul"):
        return False
    if isinstance(earlier, ins.Fpu):
        if operation.name == "matmul":
            return bool(old.reduced)
        return earlier.operation.init not in (operation.init, "copy_init")
    return isinstance(earlier, ins.Sfpu) and earlier.has_constants and not earlier.code


def fpu(thread: Thread, instr: ins.Fpu) -> bool:
    src, operation = thread.core.src, instr.operation
    if not src.front.has(1):
        return True
    thread.learn(src.front.token(1))
    check_init(thread, instr, "fpu", operation.init)
    slot, count = instr.dst.at(thread.variables), operation.rows * operation.cols
    if operation.reuse:
        old = _read_slot(thread, instr, slot, adds_to_it=operation.name == "add")
    else:
        _check_slot(thread, instr, slot + count - 1 if slot >= 0 else slot)
        old = thread.slots.get(slot)
    if old and old.instr is not instr and _builds_by_mistake(operation, old):
        message = f"{instr.call} does not overwrite Dst slot {slot}: it builds on what is already there"
        related = [(old.instr.site, f"{old.instr.call} wrote it here")]
        thread.report("dst-accumulates", instr.site, message, related=related, severity="warning")
    reduced = old.reduced if old and operation.reuse else None
    if operation.name == "transpose":
        reduced = {"row": "col", "col": "row"}.get(reduced or "", reduced)
    if operation.name in ("sum", "max"):
        reduced = operation.dim
        check_mask_is_on(thread, instr)
    if count == 1:
        thread.slots[slot] = Slot(instr, reduced)
    else:
        thread.slots.update(dict.fromkeys(range(slot, slot + count), Slot(instr, reduced)))
    src.front.hand_over(operation.src_banks, thread.hand_on())
    return False


def sfpu(thread: Thread, instr: ins.Sfpu) -> bool:
    if instr.init:
        check_init(thread, instr, "sfpu", instr.init)
    slots = [operand.at(thread.variables) for operand in instr.operands]
    if instr.named_mask and (named := instr.named_mask.at(thread.variables)) != slots[1]:
        message = f"{instr.call} takes its mask from slot {slots[1]}, next to the data, and not from {named}"
        thread.report("ignored-argument", instr.site, message, severity="warning")
    out, reduced, routine = instr.dst.at(thread.variables), None, ROUTINES.get(instr.routine)
    for slot in slots:
        if operand := _read_slot(thread, instr, slot, adds_to_it=slot == out and instr.routine == "add"):
            reduced = reduced or operand.reduced
            data_types.check_taken_as(thread, instr, slot, operand, routine.takes if routine else "any")
    for written in [slot.at(thread.variables) for slot in instr.written] if instr.code else (out,):
        if written not in slots:
            _check_slot(thread, instr, written)
        thread.slots[written] = Slot(instr, reduced)
    return False


def _take_section(thread: Thread, instr: ins.Instr, closing: str) -> None:
    """Waiting again for a section that has not been used yet changes nothing."""
    is_used = thread.has_packed if thread.number == ins.PACK else thread.slots
    if thread.holding and (is_used or not thread.group.launch.strict):
        message = f"{instr.call} comes again with no {closing} in between"
        earlier = thread.holding.site
        related = [(earlier, "the earlier one is here")] if earlier != instr.site else []
        thread.report("dst-order", instr.site, message, related=related)
    thread.holding = instr


def _give_section(thread: Thread, instr: ins.Instr, opening: str) -> None:
    if not thread.holding:
        thread.report("dst-order", instr.site, f"{instr.call} has no {opening} before it")
    thread.slots_ever.update(thread.slots)
    thread.holding, thread.slots = None, {}


def acquire(thread: Thread, instr: ins.Acquire) -> bool:
    dst = thread.core.dst
    if not dst.back.has(1):
        return True
    thread.learn(dst.back.token(1))
    _take_section(thread, instr, "tile_regs_commit")
    return False


def commit(thread: Thread, instr: ins.Commit) -> bool:
    thread.tensix.committed[thread.dst_base] = thread.slots, instr
    thread.hand_over_dst(thread.hand_on())
    _give_section(thread, instr, "tile_regs_acquire")
    return False


def dst_wait(thread: Thread, instr: ins.DstWait) -> bool:
    dst = thread.core.dst
    if not dst.front.has(1):
        return True
    thread.slots = thread.tensix.committed[thread.dst_base][0]
    thread.learn(dst.front.token(1))
    _take_section(thread, instr, "tile_regs_release")
    return False


def release(thread: Thread, instr: ins.Release) -> bool:
    thread.hand_over_dst(thread.hand_on())
    if thread.slots and not thread.has_packed:
        message = f"{instr.call} zeroes a Dst section from which nothing was packed, so its work is lost"
        related = [(next(iter(thread.slots.values())).instr.site, "it was computed here")]
        thread.report("dst-discarded", instr.site, message, related=related, severity="warning")
    thread.has_packed = False
    _give_section(thread, instr, "tile_regs_wait")
    return False


def pack(thread: Thread, instr: ins.Pack) -> bool:
    cb, modes = instr.cb, thread.pack_modes
    thread.has_packed = True
    check_format(thread, instr, "pack", cb.name, cb.format)
    if not (instr.rows and instr.page is None):  # the older untilize is the unpacker's work
        check_layout(thread, instr, "untilize", instr.rows and (instr.rows.width, instr.rows.pitch))
    first, mask = instr.dst.at(thread.variables), modes.get("mask")
    for number in range(first, first + instr.tiles):
        if slot := _read_slot(thread, instr, number):
            data_types.check_packed(thread, instr, number, slot)
    may_be_reduced = slot and isinstance(slot.instr, ins.Sfpu) and slot.instr.code and not slot.instr.routine
    if slot and mask and mask.value and slot.reduced not in (mask.value, "scalar") and not may_be_reduced:
        message = f"the packer still has the mask of a {mask.value} reduction, so it zeroes most of this tile"
        thread.report("reduce-mask", instr.site, message, related=[(mask.site, "reduce_init set it here")])
    offset = instr.offset(thread)
    instr.apply(thread)
    if instr.named_page and (named := instr.named_page.at(thread.variables)) != offset:
        message = f"{instr.call} writes the next page in order, which is {offset}, and not page {named}"
        fix = "to choose the page, use pack_tile(True, dst, cb, page)"
        thread.report("ignored-argument", instr.site, message, severity="warning", fix=fix)
    buffer, index = thread.tensix.buffers[cb.number], thread.write_page[cb.number] + offset
    if instr.rows:
        data_types.check_has_rows(thread, instr, cb)
        row_major.write_rows(thread, instr, instr.rows, offset)
    elif offset >= 0 and index < cb.pages:
        write_page(thread, buffer, index, Act(thread, thread.epoch, instr), accumulates=thread.accumulating)
    elif 0 <= offset < thread.reserved[cb.number]:
        report_past_end(thread, buffer, index, instr)
    else:
        reserved = plural(thread.reserved[cb.number], "page")
        message = (
            f"{instr.call} writes tile {offset} of its block, outside '{cb.name}', with {reserved} reserved"
        )
        thread.report("write-unreserved", instr.site, message)
    return False


def at_exit(thread: Thread) -> None:
    """Called once every thread has ended."""
    core = thread.tensix
    if thread.holding:
        closing = "tile_regs_commit" if thread.number == ins.MATH else "tile_regs_release"
        thread.report("dst-order", thread.holding.site, f"the kernel ends with no {closing} after this")
    elif thread.number == ins.MATH and core.dst.front.has(1):
        message = "the kernel ends with this section committed but never released"
        _, commit = core.committed[(core.dst.pushed - 1) % core.launch.dst_sections * core.launch.dst_slots]
        thread.report("dst-order", commit.site, message, fallback=True)
