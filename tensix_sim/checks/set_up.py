"""The compute threads' set-up: start-up, formats and inits, and whether each call has the one it needs."""

from tensix_sim.base.diagnostics import Severity
from tensix_sim.checks.state import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.numerics import TILE, Format

_UNITS = {
    "src_a": ("SrcA", "reconfig_data_format_srca"),
    "src_b": ("SrcB", "reconfig_data_format_srcb"),
    "pack": ("the packer", "pack_reconfig_data_format"),
}
_OPERAND_ORDER = {
    "matmul": "; a matmul takes its left operand in SrcB",
    **dict.fromkeys(
        ("sum", "max"),
        "; a reduction takes its data in SrcA and its scaler in SrcB, but a sum of rows the reverse",
    ),
}
_LAYOUTS = {
    "tilize": ("unpacker", "tilize_init", "tilize_uninit"),
    "untilize": ("packer", "pack_untilize_dest_init", "pack_untilize_uninit"),
}


def startup(thread: Thread, instr: ins.Startup) -> bool:
    if thread.number == ins.MATH:
        _check_moment(thread, instr)
    thread.started = True
    for setting in _LAYOUTS:
        thread.pack_modes.pop(setting, None)
    return False


def _check_moment(thread: Thread, instr: ins.Startup) -> None:
    """It may run again before any tile work. The older start-ups may run between any two sections."""
    severity: Severity = "error" if thread.holding or not instr.repeatable else "warning"
    if thread.holding:
        when = "after tile_regs_acquire"
    elif not thread.started and thread.inits:
        when = "after an init"
    elif thread.slots_ever and not instr.repeatable:
        when, severity = "again while the units may be at work", "warning"
    else:
        return
    message = f"{instr.call} runs {when}, and resets the Dst handshake"
    thread.report("startup-order", instr.site, message, severity=severity)


def configure(thread: Thread, instr: ins.SetFormats | ins.PackMode) -> bool:
    instr.apply(thread)
    return False


def init(thread: Thread, instr: ins.Init) -> bool:
    instr.apply(thread)
    if instr.unit == "fpu" and thread.number == ins.MATH:
        thread.pack_modes.pop("mask", None)  # all that math keeps there is a reduce_uninit since its init
    return False


def registers(thread: Thread, instr: ins.Unpack) -> tuple[str, str]:
    """Where the instruction's two operands go."""
    if instr.operation.name != "sum":
        return "src_a", "src_b"
    launch = thread.group.launch
    src_a, src_b = (thread.formats.get(unit, (None, instr)) for unit in ("src_a", "src_b"))
    crosses = instr.crosses(launch, (src_a[0], src_b[0]))
    if not crosses and instr.operation.multiplies_rows(launch.settings):
        thread.report(
            "format-mismatch",
            instr.site,
            "a sum of rows takes its scaler in SrcA and its data in SrcB, but their formats are the reverse",
            related=[(src_a[1].site, f"{src_a[1].call} latched {src_a[0]} for SrcA here")],
            severity="warning",
            fix="call reconfig_data_format(cb_scaler, cb) before reduce_init",
        )
    return ("src_b", "src_a") if crosses else ("src_a", "src_b")


def check_layout(thread: Thread, instr: ins.Instr, setting: str, needed: object) -> None:
    """The unpacker and the packer work on rows from one call to another, whatever inits come between."""
    mode = thread.pack_modes.get(setting)
    in_force = mode.value if mode else None
    if (in_force or None) == (needed or None):
        return
    unit, init, uninit = _LAYOUTS[setting]
    state = "tiles" if not in_force else "rows of another shape" if needed else "rows"
    thread.report(
        "wrong-init",
        instr.site,
        f"{instr.call} runs while the {unit} is set up for {state}",
        related=[(mode.site, f"{mode.call} is here")] if mode else [],
        fix=f"call {init} first, with the same sizes" if needed else f"call {uninit} first",
    )


def check_format(thread: Thread, instr: ins.Instr, unit: str, name: str, fmt: Format) -> None:
    latched, by = thread.formats.get(unit, (fmt, instr))
    if latched is not fmt:
        order = _OPERAND_ORDER.get(instr.operation.name, "") if isinstance(instr, ins.Unpack) else ""
        thread.report(
            "format-mismatch",
            instr.site,
            f"'{name}' is {fmt}, but {_UNITS[unit][0]} is set up for {latched}: inits do not change formats",
            related=[(by.site, f"{by.call} latched {latched} here")],
            fix=f"call {_UNITS[unit][1]} first{order}",
        )


def check_init(thread: Thread, instr: ins.Fpu | ins.Sfpu, unit: str, needed: str) -> None:
    current = thread.inits.get(unit)
    if current and current.name == needed:
        in_doubt = current.stated or (
            type(instr) is ins.Fpu and instr.operation.transpose != current.transpose
        )
        if in_doubt and (current.index, instr.index) not in thread.agreed:
            _check_arguments(thread, instr, current)
        if thread.started:
            return
    in_force = f"{current.name} is in force" if current else f"no {unit.upper()} init has run"
    related = [(current.site, f"{current.name} is here")] if current else []
    if not (thread.started or thread.told_to_start):
        message = f"{instr.call} needs compute_kernel_hw_startup, which has not run ({in_force})"
        thread.report("missing-startup", instr.site, message, related=related)
        thread.told_to_start = True
    if not current or current.name != needed:
        fix = f"call {needed} first, and again after any other {unit.upper()} init"
        harmless = isinstance(instr, ins.Sfpu) and not instr.has_constants
        message = f"{instr.call} needs {needed}, but {in_force}"
        severity: Severity = "warning" if harmless else "error"
        thread.report("wrong-init", instr.site, message, related=related, fix=fix, severity=severity)


def _check_arguments(thread: Thread, instr: ins.Fpu | ins.Sfpu, init: ins.Init) -> None:
    expected, given = dict[str, object](init.stated), _arguments(instr, thread.group.launch.settings.approx)
    expected["transpose"] = init.transpose
    if name := next((name for name, value in given.items() if expected.get(name, value) != value), None):
        thread.report(
            "wrong-init",
            instr.site,
            f"{instr.call} runs with {name}={given[name]}, but its init was given "
            f"{name}={bool(expected[name]) if isinstance(given[name], bool) else expected[name]}",
            related=[(init.site, "the init is here")],
            severity="warning",
            fix="give the init and the call the same arguments, and run the init again when they change",
        )
    else:
        thread.agreed.add((init.index, instr.index))


def _arguments(instr: ins.Fpu | ins.Sfpu, approx: bool) -> dict[str, object]:
    """Those that the call shares with its init. `matmul_tiles` may leave `transpose` to the init."""
    if isinstance(instr, ins.Sfpu):
        return {
            "approx": approx if instr.approx is None else bool(instr.approx),
            "legacy": bool(instr.legacy),
        }
    operation, left = instr.operation, instr.unpack.src_b
    given: dict[str, object] = {"ct": operation.cols, "rt": operation.rows}
    given |= {"is_32bit": operation.direct, "transpose_of_faces": not operation.keeps_faces}
    if (source := instr.unpack.src_a) and source.rows:
        given["block"] = source.rows.pitch // TILE
    if left and operation.rows > 1:
        given["kt"] = left.offsets[1]
    if operation.transpose or instr.call == "matmul_block":
        given["transpose"] = operation.transpose
    return given


def check_mask_is_on(thread: Thread, instr: ins.Fpu) -> None:
    init, uninit = thread.inits.get("fpu"), thread.pack_modes.get("mask")
    if uninit and init and init.name == instr.operation.init:
        message = f"{instr.call} needs {init.name}, which reduce_uninit has undone"
        related = [(uninit.site, "reduce_uninit is here")]
        fix = "call reduce_init again, or keep reduce_uninit until after the last reduction"
        thread.report("wrong-init", instr.site, message, related=related, fix=fix, severity="warning")
