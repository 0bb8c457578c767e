"""Traces calls with no machine around them, and applies their code to tiles."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from tensix_sim import metal as tt
from tensix_sim.base.diagnostics import TensixError
from tensix_sim.chip import load_chip
from tensix_sim.cxx.sfpi.entry_points import instructions_of, kernel_of
from tensix_sim.machine.instructions import MATH, Init, Instr, Sfpu
from tensix_sim.machine.live import ThreadFault
from tensix_sim.numerics import Tiles


@dataclass(frozen=True)
class Tracer:
    vendor: str
    chip: str = "wormhole"
    fp32_dest: bool = False
    approx: bool = False
    role: int = MATH
    defines: dict[str, str] = field(default_factory=dict)

    def trace(self, cases: Sequence[str], headers: Iterable[str]) -> list[list[Instr] | str]:
        """Each case's instructions, or why it has none. One that does not compile spoils only itself."""
        headers, settings = list(headers), tt.Program(fp32_dest=self.fp32_dest, approx=self.approx).settings
        kernel = msgspec.structs.replace(kernel_of(cases, headers, self.vendor), defines=self.defines)
        traces: list[list[Instr] | str] = []
        for number in range(len(cases)):
            try:
                made = instructions_of(kernel, number, load_chip(self.chip), settings, self.role)
                traces.append([instr for instr in made if isinstance(instr, Init | Sfpu)])
            except ThreadFault as fault:
                traces.append(fault.diagnostic.message)
            except TensixError as error:
                if not number and len(cases) > 1:  # as it is when the build fails
                    half = len(cases) // 2
                    return self.trace(cases[:half], headers) + self.trace(cases[half:], headers)
                traces.append(error.diagnostics[0].message)
        return traces


def applied(instrs: Iterable[Instr], dst: Mapping[int, Tiles]) -> dict[int, Tiles]:
    """Dst after the instructions, by slot. A slot that is not given holds zeros."""
    places, zeros = dict(dst), np.zeros_like(dst[0])
    for code in (instr.code for instr in instrs if isinstance(instr, Sfpu) and instr.code):
        plans = {place: code.plan(place) for place in code.slots_written + code.registers_written}
        with np.errstate(all="ignore"):
            places |= {
                place: plan.evaluate([places.get(each, zeros) for each in operands] or [zeros])
                for place, (plan, operands) in plans.items()
            }
    return {place: tiles for place, tiles in places.items() if place >= 0}
