"""Counted loops, trace zones and source attribution."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import numpy as np

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.machine.expr import Expr, variable
from tensix_sim.machine.instructions import Zone
from tensix_sim.metal.buffers import CircularBuffer
from tensix_sim.metal.recorder import Recorder, any_kernel
from tensix_sim.metal.symbol import Index, Symbol, as_expr, as_int

MAX_LOOP_COUNT = 2**32 - 1
_CARRIABLE = (int, float, np.number, CircularBuffer)


def loop(count: Index) -> Iterator[Symbol]:
    """`for i in tt.loop(n):` runs its body `n` times on the chip but records it once.

    `i` is symbolic: it takes `+ - * // %` and may be any index or offset. The body may not branch on it,
    leave early, or carry a Python variable from one iteration to the next. `n` is a number, or is worked
    out from what `l1_read` gave.
    """
    recorder = any_kernel("loop")
    if isinstance(count, Symbol) and as_expr(count).slots() & recorder.loaded:
        return _recorded(recorder, 1, sys._getframe(1), recorder.expr(count, "a loop's count"))
    count = as_int(count, "a loop's count")
    if count > MAX_LOOP_COUNT:
        raise bad_input("recording-limit", f"a tt.loop runs at most {MAX_LOOP_COUNT:,} times, not {count:,}")
    return _recorded(recorder, count, sys._getframe(1)) if count > 0 else iter(())


def _recorded(
    recorder: Recorder, count: int, caller: FrameType, read: Expr | None = None
) -> Iterator[Symbol]:
    site = recorder.site()
    slot = recorder.open_loop(count, read)
    counter = Symbol(variable(slot))
    before = _numbers(caller)
    try:
        yield counter
        after = _numbers(caller)
        changed = [name for name, old in before.items() if after.get(name, old) != old]
        if (count > 1 or read) and any(after[name] != variable(slot) for name in changed):
            # `addr += size` would be recorded as if every iteration were the first. Only running the body
            # again tells that apart from a name that is merely used a second time.
            first = recorder.scopes.pop().items
            del recorder.first_values[slot:]
            recorder.loaded = {loaded for loaded in recorder.loaded if loaded < slot}
            recorder.ended_loops = {ended for ended in recorder.ended_loops if ended < slot}
            recorder.open_loop(count, read)
            yield counter
            again = _numbers(caller)
            carried = [name for name in changed if again.get(name) != after[name]]
            if carried or recorder.scopes[-1].items != first:
                raise bad_input(
                    "loop-carried",
                    f"`{(carried or changed)[0]}` is carried from one iteration to the next, but a tt.loop "
                    "records its body only once",
                    "work it out from the counter (`base + i * size`), or use a plain `range` loop",
                    site[0],
                )
    except GeneratorExit:
        recorder.deferred = recorder.deferred or bad_input(
            "loop-exit",
            f"the tt.loop of line {site[0].line} is left early, but its body is recorded only once",
            "give the loop the count that it needs, or use a plain `range` loop",
            recorder.site()[0],
        )
        raise
    recorder.close_loop(slot, site)


def _numbers(frame: FrameType) -> dict[str, object]:
    """The frame's variables that could differ from one iteration to the next, in a form that compares."""
    return {
        name: as_expr(value) if isinstance(value, Symbol) else value
        for name, value in frame.f_locals.items()
        if isinstance(value, Symbol) or (isinstance(value, _CARRIABLE) and value == value)
    }


@contextmanager
def zone(name: str) -> Iterator[None]:
    """`with tt.zone("name"):` marks a span on each of the kernel's threads in the trace, at no cost."""
    recorder = any_kernel("zone")
    recorder.emit(Zone("zone", str(name), begins=True))
    yield
    recorder.emit(Zone("zone", str(name), begins=False))


@contextmanager
def source(file: str, line: int) -> Iterator[None]:
    """`with tt.source(file, line):` blames that line for the calls inside, as `#line` does for a compiler."""
    recorder = any_kernel("source")
    outer, recorder.source = recorder.source, (Location(file, line),)
    try:
        yield
    finally:
        recorder.source = outer
