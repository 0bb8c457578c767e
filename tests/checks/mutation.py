"""Deletes, duplicates or miscounts one synchronisation call of a correct kernel.

`python -m tests.checks.mutation` prints the counts, for every mutant.
"""

import random
import runpy
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from unittest.mock import patch

from tensix_sim import Diagnostic, check, simulate
from tensix_sim import metal as tt
from tensix_sim.checks import Verdict
from tensix_sim.metal import buffers
from tensix_sim.metal.launching import recorded_streams
from tensix_sim.run import simulator
from tensix_sim.run.bundled import bundled_programs
from tests.metal.kit import TIMINGS, bits

KERNELS = {
    "relu_stream": {"tiles": 6},
    "binary_add": {"tiles": 11, "block": 2},
    "blocked_matmul": {"m": 64, "k": 96, "n": 384, "k_block": 1},
    "softmax": {"rows": 96, "cols": 70},
    "matmul_multicast_1d": {"k": 128, "k_block": 1, "width": 1, "grid": (3, 1)},
    "matmul_multicast_2d": {"k": 128, "k_block": 1, "rt": 1, "ct": 1, "grid": (2, 2)},
}
_BUFFER_CALLS = ("cb_reserve_back", "cb_push_back", "cb_wait_front", "cb_pop_front")
_COUNTED = (*_BUFFER_CALLS, *(f"noc_semaphore_{what}" for what in ("wait", "set", "inc", "set_multicast")))
_ON_THE_NOC = {"get_noc_multicast_addr": "swap corners", "noc_async_write_multicast": "unlink"}
"""Changes whose harm the engine does not show, so that they must be reported. Blackhole has both rules."""
_CALLS = (
    *_COUNTED,
    *(f"tile_regs_{step}" for step in ("acquire", "commit", "wait", "release")),
    *(f"noc_async_{what}" for what in ("read_barrier", "write_barrier", "writes_flushed")),
    *_ON_THE_NOC,
)


@dataclass(frozen=True)
class Mutant:
    """`change` is made at every execution of the call at `place`, or only at the one numbered `only`."""

    kernel: str
    call: str
    place: tuple[int, ...]
    change: str
    only: int | None


@contextmanager
def _intercepted(action, unrolled):
    """Send each synchronisation call to `action(name, place, real, arguments)`."""

    def intercept(name, real, *arguments, **keywords):
        frame, place = sys._getframe(1), []
        while frame:
            place += [frame.f_lineno] * (frame.f_globals.get("__name__") == "kernel")
            frame = frame.f_back
        return action(name, tuple(place), partial(real, **keywords), arguments)

    with ExitStack() as stack:
        for name in _CALLS:
            stand_in = partial(intercept, name, getattr(tt, name))
            for module in (tt, buffers) if name in _BUFFER_CALLS else (tt,):  # `buffers` for the methods
                stack.enter_context(patch.object(module, name, stand_in))
        if unrolled:
            stack.enter_context(patch.object(tt, "loop", range))
        yield


def _recorded(kernel, action, unrolled):
    build = runpy.run_path(str(bundled_programs()[f"kernels/{kernel}"]), run_name="kernel")["build"]
    program = build(**KERNELS[kernel])
    with _intercepted(action, unrolled):
        recorded_streams(program)
    return program


def _changes(call):
    if call in _ON_THE_NOC:
        return (_ON_THE_NOC[call],)
    return "delete", "duplicate", *(("one more", "one less") if call in _COUNTED else ())


def mutants(kernel):
    """Every change at every call: once for all its executions, and once for a seeded one of them."""
    executions, rng = Counter(), random.Random(0)

    def count(name, place, real, arguments):
        executions[name, place] += 1
        return real(*arguments) if name == "get_noc_multicast_addr" else None

    _recorded(kernel, count, unrolled=True)
    return [
        Mutant(kernel, name, place, change, only)
        for (name, place), count in executions.items()
        for change in _changes(name)
        for only in ([None, rng.randrange(count)] if count > 1 else [None])
    ]


def program_of(mutant):
    seen = Counter()

    def mutate(name, place, real, arguments):
        hit = (name, place) == (mutant.call, mutant.place) and mutant.only in (None, seen[name, place])
        seen[name, place] += 1
        if name in _ON_THE_NOC:
            if hit and mutant.change == "unlink":
                return real(*arguments, linked=False)
            return real(*((*arguments[2:4], *arguments[:2], arguments[4]) if hit else arguments))
        if step := hit and {"one more": 1, "one less": -1}.get(mutant.change):
            arguments = (*arguments[:-1], arguments[-1] + step)
        for _ in range({"delete": 0, "duplicate": 2}.get(mutant.change, 1) if hit else 1):
            real(*arguments)
        return None

    return _recorded(mutant.kernel, mutate, unrolled=mutant.only is not None)


def outputs_in_time_order(program, overrides):
    """The output's bits, or None on a hang. A finding makes values move in simulated time, so add one."""

    def with_a_finding(launches):
        return [Verdict(launch, [Diagnostic("note", "ordered", "")]) for launch in launches]

    with patch.object(simulator, "check_launches", with_a_finding):
        result = simulate(program, overrides=overrides, keep_going=True, trace=True)
    return None if result.trace.hung else bits(result)


@cache
def _right_outputs(kernel):
    return bits(simulate(f"kernels/{kernel}", defines=KERNELS[kernel]))


def changes_outputs(mutant):
    program = program_of(mutant)
    return any(outputs_in_time_order(program, chip) != _right_outputs(mutant.kernel) for chip in TIMINGS)


def verdict(mutant):
    if mutant.call in _ON_THE_NOC:
        findings = check(program_of(mutant), chip="blackhole")
        return findings[0].severity if findings else "missed"
    if findings := check(program_of(mutant)):
        return findings[0].severity
    return "missed" if changes_outputs(mutant) else "harmless"


if __name__ == "__main__":
    print("| Kernel | Mutants | Error | Warning | Harmless | Missed |\n|---|---|---|---|---|---|")
    for name in KERNELS:
        counts = Counter(map(verdict, mutants(name)))
        row = [name, counts.total(), *(counts[kind] for kind in ("error", "warning", "harmless", "missed"))]
        print("|", " | ".join(map(str, row)), "|")
