"""From the operations of a piece of SFPU code to the machine's instruction."""

from functools import lru_cache
from typing import NamedTuple

from tensix_sim.cxx.sfpi.compiler import Operation, compiled
from tensix_sim.cxx.sfpi.decode import NAMES
from tensix_sim.cxx.sfpi.issue import Issuer
from tensix_sim.cxx.sfpi.state import Held, State, shared_state
from tensix_sim.cxx.sfpi.unit import Unit
from tensix_sim.machine.expr import constant
from tensix_sim.machine.instructions import Init, Instr, Sfpu
from tensix_sim.numerics import ROUTINES
from tensix_sim.numerics.vector_code import VectorCode

# The checks and the padding's rules go by the routine. A typecast's would depend on its formats.
_ROUTINE_OF = {routine.call: name for name, routine in reversed(ROUTINES.items())} | {"typecast_tile": ""}
_INITS = {routine.init_call for routine in ROUTINES.values()}


class Trace(NamedTuple):
    code: VectorCode
    state: State
    relied_on: frozenset[str | None]  # the calls whose constants it read; None for constants that nobody set
    uses_unit: bool


@lru_cache(maxsize=2048)
def traced(
    operations: tuple[Operation, ...], state: State, call: str, arch: str, wide: bool, older: bool
) -> Trace:
    unit = Unit(state, arch, wide)
    issuer = Issuer(unit, dict(state.recorded))
    issuer.run(compiled(operations, unit.dialect, older))
    registers, carried = unit.left(call)
    # Who left a free register matters to nobody, and would only make states differ.
    held = tuple(
        (number, each if number >= 8 else Held(each.value)) for number, each in sorted(registers.items())
    )
    settings = tuple(sorted(((key, value) for key, value in unit.settings.items() if value), key=str))
    code = VectorCode(unit.graph.nodes, {**unit.stored, **carried}, issuer.cycles, arch)
    uses_unit = any(
        name != "word" or NAMES.get(word >> 24, "SFP").startswith("SFP") for name, word, *_ in operations
    )
    after = shared_state(held, settings, tuple(sorted(issuer.recorded.items())))
    return Trace(code, after, frozenset(unit.relied_on), uses_unit)


def as_instruction(trace: Trace, call: str) -> tuple[Instr, ...]:
    """Code that only sets the unit up is an init, and code that only moves the counters is nothing."""
    code = trace.code
    if not (code.read or code.slots_written or code.registers_written):
        return (Init(call, "sfpu", call),) if trace.uses_unit or "init" in call else ()
    routine = _ROUTINE_OF.get(call, "")
    init = ROUTINES[routine].init_call if routine else "an init that sets its constants"
    lacks_init = None in trace.relied_on or bool(routine and trace.relied_on & _INITS - {init})
    read, written = (tuple(map(constant, slots)) for slots in (code.slots_read, code.slots_written))
    first = next(iter(written + read), constant(0))
    return (Sfpu(call, routine, init if lacks_init else "", read, first, code=code, written=written),)
