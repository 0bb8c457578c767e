"""Records the reads and writes that all the spellings of a transfer come down to."""

from dataclasses import dataclass, field
from typing import Any

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions import Read, Remote, Write
from tensix_sim.metal.movement.addresses import noc_number
from tensix_sim.metal.recorder import Recorder
from tensix_sim.metal.symbol import Index


@dataclass
class _Register:
    """What a NoC's command buffer keeps from one call to the next."""

    value: Any = None
    set_in: set[int] = field(default_factory=set)  # loops, by their counters
    used_in: set[int] = field(default_factory=set)


def _register(recorder: Recorder, name: str, noc: int | None) -> tuple[_Register, set[int]]:
    register = recorder.noc_registers.setdefault((name, noc_number(recorder, noc)), _Register())
    return register, {scope.slot for scope in recorder.scopes[1:]}


def latched(recorder: Recorder, name: str, noc: int | None) -> Any:
    register, loops = _register(recorder, name, noc)
    register.used_in |= loops - register.set_in
    return register.value


def latch(recorder: Recorder, name: str, noc: int | None, value: Any) -> None:
    register, loops = _register(recorder, name, noc)
    if register.used_in & loops and value != register.value:
        raise bad_input(
            "loop-carried",
            f"this changes the {name} that an earlier call in the same tt.loop would use next time",
            "set it at the top of the loop's body, or use a plain `range` loop",
        )
    register.value, register.set_in = value, loops


def optional(recorder: Recorder, value: Index | Expr | None, what: str) -> Expr | None:
    return value if value is None or isinstance(value, Expr) else recorder.expr(value, what)


def transfer(
    kind: type[Read] | type[Write],
    recorder: Recorder,
    call: str,
    remote: Remote,
    l1: Index,
    size: Index,
    noc: int | None,
    *,
    by_page: bool = False,
    trid: Index | None = None,
    vc: Index | None = None,
    keeps_state: bool = False,
    **options: Any,
) -> None:
    """Without a `trid` it has the one that was last set for its kind, as on the chip."""
    if not (keeps_state or options.get("flag")):  # it takes the registers that a set_state has filled
        latch(recorder, f"{kind.__name__.lower()} state", noc, None)
    local, count = recorder.expr(l1, "the L1 address"), recorder.expr(size, "the size")
    register = f"{kind.__name__.lower()} transaction id"
    if trid is not None:
        latch(recorder, register, noc, trid_of(recorder, trid))
    options["trid"] = None if options.get("flag") else latched(recorder, register, noc)
    options["vc"] = optional(recorder, vc, "the virtual channel")
    recorder.emit(kind(call, remote, local, count, noc_number(recorder, noc), by_page, **options))


def trid_of(recorder: Recorder, trid: Index) -> Expr:
    return recorder.expr(trid, "the transaction id")
