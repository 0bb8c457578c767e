"""Whether each unit can take the data that it is given, and takes its bits for what they are."""

from tensix_sim.base.diagnostics import Severity
from tensix_sim.checks.state import Slot, Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.buffers import Buffer
from tensix_sim.numerics import ROUTINES

_PLURAL = {"float": "floats", "integer": "integers"}


def check_operand(thread: Thread, instr: ins.Unpack, operand: ins.Operand) -> None:
    cb, operation = operand.cb, instr.operation
    if operand.rows:
        check_has_rows(thread, instr, cb)
    if cb.format.is_integer and not operation.only_moves:
        why = (
            "whose arithmetic is not modelled" if cb.format.element_bits == 8 else "which the FPU cannot take"
        )
        fix = "bring integers into Dst with copy_tile, and use the SFPU's calls, such as add_int_tile"
        thread.report(
            "data-type", instr.site, f"{instr.call} is given '{cb.name}', of {cb.format}, {why}", fix=fix
        )
    elif cb.bypasses_src and not operation.direct:
        is_error = thread.group.launch.strict or cb.format.is_integer
        severity: Severity = "error" if is_error else "warning"
        message = f"'{cb.name}' unpacks straight to Dst, so it cannot feed {instr.call} through SrcA or SrcB"
        thread.report("dst-only-buffer", instr.site, message, severity=severity)
    elif cb.format.is_integer:
        _check_width(thread, instr, cb)


def check_has_rows(thread: Thread, instr: ins.Instr, cb: Buffer) -> None:
    if cb.format.is_block:
        message = f"{instr.call} takes '{cb.name}' as rows, but {cb.format} exists only as whole tiles"
        thread.report("data-type", instr.site, message, fix="keep row-major data in bf16, fp32 or integers")


def _check_width(thread: Thread, instr: ins.Instr, cb: Buffer) -> None:
    if cb.format.element_bits == 32 and not thread.group.launch.settings.fp32_dest:
        message = f"'{cb.name}' is {cb.format}, which a 16-bit Dst cannot hold"
        thread.report("data-type", instr.site, message, fix="give the program fp32_dest=True")


def _held(slot: Slot) -> str | None:
    """The kind of number in a slot, if its last writer tells."""
    instr = slot.instr
    if isinstance(instr, ins.Fpu):
        if not instr.operation.only_moves:
            return "float"
        source = instr.unpack.src_a or instr.unpack.src_b
        return None if source is None else "integer" if source.cb.format.is_integer else "float"
    routine = ROUTINES.get(instr.routine) if isinstance(instr, ins.Sfpu) else None
    return routine.gives if routine and routine.takes != "nothing" else None


def check_taken_as(thread: Thread, instr: ins.Instr, number: int, slot: Slot, kind: str) -> None:
    if kind in _PLURAL and (held := _held(slot)) in _PLURAL and held != kind:
        thread.report(
            "data-type",
            instr.site,
            f"{instr.call} takes the bits in Dst slot {number} as {_PLURAL[kind]}, but they are {held}s",
            related=[(slot.instr.site, f"{slot.instr.call} wrote them here")],
            severity="warning",
        )


def check_packed(thread: Thread, instr: ins.Pack, number: int, slot: Slot) -> None:
    if instr.cb.format.is_integer:
        _check_width(thread, instr, instr.cb)
    check_taken_as(thread, instr, number, slot, "integer" if instr.cb.format.is_integer else "float")
