"""`sfpu_library="installed"`: gives a Python kernel's SFPU calls the code of the vendor's own functions."""

from collections import defaultdict
from typing import NamedTuple

import msgspec

from tensix_sim.base.diagnostics import BadInput, bad_input
from tensix_sim.cxx.headers import VENDOR_ROUTINES
from tensix_sim.cxx.sfpi.entry_points import EntryPoint, Parameter, entry_points, instructions_of, kernel_of
from tensix_sim.cxx.vendor import find_vendor
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions import MATH, Sfpu
from tensix_sim.machine.launch import Launch
from tensix_sim.numerics import ROUTINES, Format, Routine, bits
from tensix_sim.numerics.functions.elementary import ELEMENTARY
from tensix_sim.numerics.vector_code import VectorCode

_APPROXIMATION = ("approx", "fast_and_approx")
_VECTOR_MODES = {"all": "RC", "row": "R", "col": "C"}
_CASTS = ("typecast_bf16", "cast_to_integer", "cast_from_integer", "cast_integer")
_ALSO = (
    "div_scalar",
    "copy",
    "add_nearest",
    "sub_nearest",
    "rsub_nearest",
    *_CASTS,
)  # calls that are not made from their routine alone
_ROUND_ON_REQUEST = ("add", "sub", "rsub")


class _Case(NamedTuple):
    statements: str
    header: str


def use_installed_functions(launch: Launch) -> None:
    """A call that the vendor has no function for is the kernel's own code, and stays as it is."""
    vendor = find_vendor()
    if vendor is None:
        fix = "install ttnn, or set TT_METAL_HOME to its folder or to a checkout of tt-metal"
        raise bad_input("missing-package", 'the SFPU library "installed" needs the vendor\'s headers', fix)
    streams = {id(streams[MATH]): streams[MATH] for streams in launch.cores.values()}
    by_approx = defaultdict[bool, defaultdict[_Case, list[Sfpu]]](lambda: defaultdict(list))
    for instr in (each for stream in streams.values() for each in stream.instructions):
        if isinstance(instr, Sfpu) and not instr.code and _is_vendors(instr):
            approx = launch.settings.approx if instr.approx is None else instr.approx
            by_approx[approx][_case(instr, approx, entry_points(vendor))].append(instr)
    for approx, cases in by_approx.items():
        kernel = kernel_of([case.statements for case in cases], (case.header for case in cases), vendor)
        settings = msgspec.structs.replace(launch.settings, approx=approx)
        for number, instrs in enumerate(cases.values()):
            try:
                made = instructions_of(kernel, number, launch.chip, settings)
            except BadInput as error:
                raise _refusal(instrs[0], f"cannot be traced: {error.diagnostics[0].message}") from None
            codes = [each.code for each in made if isinstance(each, Sfpu) and each.code]
            if len(codes) > 1:
                raise _refusal(instrs[0], "is more than one piece of code")
            for instr in instrs if codes else ():
                _give(instr, codes[0])


def _is_vendors(instr: Sfpu) -> bool:
    """The vendor's elementary functions round for themselves, and few of its others can be asked to."""
    routine = ROUTINES[instr.routine]
    can_round = instr.routine in (*ELEMENTARY, *_ROUND_ON_REQUEST, "mul")
    is_called_so = instr.routine in _ALSO or any(routine is each for each in VENDOR_ROUTINES)
    return is_called_so and instr.routine not in ("mad", "f16") and (can_round or not instr.rounds)


def _refusal(instr: Sfpu, why: str) -> BadInput:
    fix = 'choose the SFPU library "current"'
    return bad_input("unsupported-call", f"the installed {instr.call} {why}", fix, instr.site[0])


def _slots(instr: Sfpu) -> list[Expr]:
    """The call's distinct slots. It is traced with their positions here in place of them."""
    return list(dict.fromkeys((*instr.operands, instr.dst)))


def _give(instr: Sfpu, code: VectorCode) -> None:
    slots = _slots(instr)
    if max(code.slots_read + code.slots_written) >= len(slots):
        raise _refusal(instr, "uses other Dst slots than those that it is given")
    instr.code = code
    instr.operands, instr.written = (
        tuple(slots[at] for at in side) for side in (code.slots_read, code.slots_written)
    )


def _case(instr: Sfpu, approx: bool, declared: dict[str, EntryPoint]) -> _Case:
    routine = ROUTINES[instr.routine]
    call, init = declared.get(routine.call), declared.get(routine.init_call)
    if not (call and init) or instr.legacy:
        raise _refusal(instr, "has no legacy form" if instr.legacy else "is not in this release")
    params = [param for param in instr.params if not isinstance(param, Expr)]
    if len(params) < len(instr.params):
        raise _refusal(instr, "cannot take a number that changes in a tt.loop")
    if instr.faces != "all" and not any(
        "VectorMode" in each.type for each in call.template + call.parameters
    ):
        instr.faces = "all"  # the vendor's function does the whole tile, and costs that
    named = (*instr.operands, instr.dst) if len(routine.slot_names) > 1 else (instr.dst,)
    positional = iter(
        [*(str(_slots(instr).index(slot)) for slot in named), *_scalars(instr, routine, params)]
    )
    formats = [Format.FP32.code, Format.BF16.code] if instr.routine == "typecast_bf16" else params[-2:]

    def option(parameter: Parameter) -> str | None:
        if "VectorMode" in parameter.type:
            return f"VectorMode::{_VECTOR_MODES[instr.faces]}"
        if "DstRoundingMode" in parameter.type and (instr.rounds or instr.routine.endswith("_nearest")):
            return "DstRoundingMode::NearestEven"
        if parameter.type == "DataFormat":
            return f"static_cast<DataFormat>({int(params[-1]) if routine.formats else Format.INT32.code})"
        if parameter.name in ("IN_DTYPE", "OUT_DTYPE"):
            return str(int(formats[parameter.name == "OUT_DTYPE"]))
        return str(approx).lower() if parameter.name in _APPROXIMATION else None

    def argument(parameter: Parameter) -> str | None:
        return option(parameter) or (next(positional, None) if parameter in call.parameters else None)

    return _Case(f"{init.spelt(option)} {call.spelt(argument)}", call.header)


def _scalars(instr: Sfpu, routine: Routine, params: list[float]) -> list[str]:
    if instr.routine == "div_scalar":  # the vendor's multiplies by what it is given
        params = [1 / params[0] if params[0] else float("inf")]
    texts = []
    for scalar, value in zip(routine.scalars, params, strict=False):
        word = f"{int(value if scalar.kind == 'word' else bits.pattern(value)) & 0xFFFFFFFF:#x}u"
        texts.append(f"__builtin_bit_cast(float, {word})" if scalar.kind == "float" else word)
    return texts
