"""Makes a call site's instructions, by running the Python kernel API with symbols for what changes."""

from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, Any, cast

from tensix_sim.base.diagnostics import TensixError
from tensix_sim.cxx.calls import Meaning, as_float, meanings
from tensix_sim.cxx.places import FIRST_OPERAND, VARIABLES
from tensix_sim.machine.expr import variable
from tensix_sim.machine.instructions import Instr
from tensix_sim.metal.buffers import CircularBuffer
from tensix_sim.metal.program import Program
from tensix_sim.metal.recorder import MAX_CALLS_PER_KERNEL, THREADS_OF, Recorder
from tensix_sim.metal.symbol import Symbol

if TYPE_CHECKING:
    from tensix_sim.cxx.thread import Thread

_KIND_OF = {thread: kind for kind, threads in THREADS_OF.items() for thread in threads}


def record(
    thread: "Thread", function: Callable[..., None], changing: tuple[bool, ...], fixed: tuple[Any, ...]
) -> tuple[Instr, ...]:
    slots, values = count(FIRST_OPERAND), iter(fixed)
    arguments = [
        Symbol(variable(next(slots))) if changes else _converted(thread, meaning, next(values))
        for changes, meaning in zip(changing, meanings(function, len(changing)), strict=True)
    ]
    host = Program()
    host.buffers = cast(list[CircularBuffer], list(thread.setting.buffers.values()))
    host.settings = thread.settings
    recorder = Recorder(host, _KIND_OF[thread.role], thread.setting.noc, MAX_CALLS_PER_KERNEL)
    recorder.source, recorder.first_values = thread.place.site, [0] * VARIABLES
    try:
        made = recorder.record(lambda: function(*arguments))
    except TensixError as error:
        found = error.diagnostics[0]
        if found.code in ("not-modelled", "unsupported-call"):
            raise thread.refusal(found.message, found.fix or "") from None
        raise thread.fault(found.code, found.message, found.fix) from None
    return tuple(map(thread.place.listed, made[thread.role].instructions))


def _converted(thread: "Thread", meaning: Meaning, value: Any) -> Any:
    if type(value) is not int:  # a live handler's own object
        return value
    match meaning:
        case Meaning.BUFFER:
            return thread.buffer(value)
        case Meaning.FLOAT:
            return as_float(value)
        case Meaning.FLAG:
            return bool(value)
        case Meaning.TEXT:
            return thread.text(value)
    return value
