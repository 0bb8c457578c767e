"""The fp32 buffers of a hand-written kernel that should unpack straight to Dst, found by trying them."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

import msgspec

from tensix_sim.base.diagnostics import TensixError
from tensix_sim.metal import Program
from tensix_sim.numerics import Format
from tensix_sim.run.kernel_files import as_programs
from tensix_sim.run.result import Result

Build = Callable[..., Any]


def with_direct_buffers(
    build: Build, run: Callable[[Build], Result], defines: dict[str, Any]
) -> tuple[str, Result] | None:
    """The edit that helps, and its run. A buffer is left out if it feeds the FPU or makes no difference."""
    programs = as_programs(build(**defines))
    names = sorted({cb.name for each in programs for cb in each.buffers if _goes_through_src(cb)})

    def attempt(direct: Collection[str]) -> Result | None:
        try:
            result = run(_edited(build, direct))
        except TensixError:  # a 32-bit Dst has half the slots
            return None
        return None if any(found.code == "dst-only-buffer" for found in result.diagnostics) else result

    direct = [name for name in names if attempt([name])]
    if not (direct and (best := attempt(direct))):
        return None
    for name in direct.copy():
        fewer = [other for other in direct if other != name]
        if (result := attempt(fewer)) and result.accuracy == best.accuracy:
            direct, best = fewer, result
    if not direct:
        return None
    label = "unpack_to_dest=True for " + " and ".join(f"'{name}'" for name in direct)
    is_narrow = not all(each.settings.fp32_dest for each in programs)
    return label + ", with fp32_dest=True" * is_narrow, best


def _goes_through_src(cb: Any) -> bool:
    return cb.format is Format.FP32 and not cb.unpack_to_dest


def _edited(build: Build, direct: Collection[str]) -> Build:
    @wraps(build)
    def edited(**defines: Any) -> list[Program]:
        programs = as_programs(build(**defines))
        for program in programs:
            if any(map(_goes_through_src, program.buffers)):
                program.settings = msgspec.structs.replace(program.settings, fp32_dest=True)
            for cb in program.buffers:
                if cb.name in direct:  # in place, since the kernels hold this very object
                    object.__setattr__(cb, "unpack_to_dest", True)
        return programs

    return edited
