"""Collects the instructions of one kernel on one core while its Python function runs."""

import copy
import math
import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from types import FrameType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tensix_sim.base.diagnostics import Diagnostic, KernelFault, Location, TensixError, bad_input
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions import MATH, PACK, READER, UNPACK, WRITER, Fpu, Instr, Site, Unpack
from tensix_sim.machine.stream import Loop, Stream, as_block
from tensix_sim.metal.symbol import Index, as_expr

if TYPE_CHECKING:
    from tensix_sim.metal.program import Program

MAX_CALLS_PER_KERNEL = 250_000
MAX_CALLS_PER_PROGRAM = 1_500_000
MAX_LOOP_DEPTH = 32
MAX_OPERAND = 2**48
_MOST_DIVISORS = 2**22

Kind = Literal["reader", "compute", "writer"]
THREADS_OF: dict[Kind, tuple[int, ...]] = {
    "reader": (READER,),
    "compute": (UNPACK, MATH, PACK),
    "writer": (WRITER,),
}
_API_FOLDER = os.path.dirname(__file__) + os.sep
_active: ContextVar["Recorder"] = ContextVar("recorder")


@dataclass
class Scope:
    """The kernel's top level, or the body of a loop that is being recorded."""

    items: dict[int, list[Instr | Loop]]
    slot: int = -1
    count: int = 1
    count_read: Expr | None = None


class Recorder:
    def __init__(self, program: "Program", kind: Kind, noc: int, calls_left: int) -> None:
        self.program = program
        self.kind = kind
        self.noc = noc
        self.threads = THREADS_OF[kind]
        self.scopes = [Scope({thread: [] for thread in self.threads})]
        self.first_values: list[int] = []  # of each variable, on its first iteration
        self.ended_loops: set[int] = set()  # their counters, and what was read in one that may never run
        self.loaded: set[int] = set()  # the variables whose values come from L1
        self.pointer_pages: dict[tuple[int, bool], int | None] = {}  # None once a loop has moved it
        self.noc_registers: dict[tuple[str, int], Any] = {}  # what set_state and set_trid leave, by NoC
        self.source: Site | None = None
        self.deferred: TensixError | None = None  # found where raising is impossible
        self.calls = 0
        self._call_limit = min(calls_left, MAX_CALLS_PER_KERNEL)

    def record(self, kernel: Callable[[], None]) -> dict[int, Stream]:
        token = _active.set(self)
        try:
            kernel()
        finally:
            _active.reset(token)
        if self.deferred:
            raise self.deferred
        if len(self.scopes) > 1:
            raise bad_input("loop-exit", "a tt.loop was left before its end", "let its body run to the end")
        return {
            thread: Stream(as_block(items), len(self.first_values))
            for thread, items in self.scopes[0].items.items()
        }

    def count_call(self) -> None:
        self.calls += 1
        if self.deferred:
            raise self.deferred
        if self.calls > self._call_limit:
            raise bad_input(
                "recording-limit",
                f"the {self.kind} kernel is too long or never stops: the limit is {MAX_CALLS_PER_KERNEL:,} "
                f"recorded calls for one kernel and {MAX_CALLS_PER_PROGRAM:,} for a program",
                "plain Python loops are unrolled; write long ones as `for i in tt.loop(n)`",
            )

    def emit(self, instr: Instr, *threads: int) -> None:
        """Append `instr` to `threads`, by default to all of this kernel's."""
        instr.site = self.site()
        items = self.scopes[-1].items
        first, *others = threads or self.threads
        items[first].append(instr)
        for thread in others:
            items[thread].append(copy.copy(instr))

    def emit_fpu(self, unpack: Unpack, dst: Index) -> None:
        """Append both halves of an FPU call: the unpacker's and the math thread's."""
        self.emit(unpack, UNPACK)
        self.emit(Fpu(unpack.call, unpack.operation, self.expr(dst, "the Dst slot"), unpack), MATH)

    def site(self) -> Site:
        if self.source:
            return self.source
        lines = []
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code is not Recorder.record.__code__:
            if not frame.f_code.co_filename.startswith(_API_FOLDER):
                lines.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        return _site(tuple(line for line in lines if not line[0].endswith("contextlib.py")))

    def expr(self, value: Index, what: str) -> Expr:
        """An operand, checked to have a value in every iteration."""
        expr = as_expr(value, what)
        if not expr.terms and abs(expr.offset) <= MAX_OPERAND:
            return expr
        if max(abs(expr.offset), *(abs(factor) for _, factor in expr.terms), 0) > MAX_OPERAND:
            raise bad_input("bad-argument", f"{what} is past the limit of 2^48")
        if any(slot in self.ended_loops or slot >= len(self.first_values) for slot in expr.slots()):
            raise bad_input(
                "loop-symbol",
                f"{what} uses the counter of a tt.loop outside that loop",
                "work the value out from the loop's count instead",
            )
        if any(map(self._may_be_zero, expr.divisors())):
            fix = "divide by a constant, or by the counter of a short loop plus one"
            raise bad_input("loop-symbol", f"{what} may divide by zero in some iteration", fix)
        return expr

    def _may_be_zero(self, divisor: Expr) -> bool:
        loops = [scope for scope in self.scopes if scope.slot in divisor.slots()]
        if divisor.slots() & self.loaded or math.prod(loop.count for loop in loops) > _MOST_DIVISORS:
            return True
        variables: list[Any] = list(self.first_values)
        for loop, counter in zip(loops, np.ix_(*(range(loop.count) for loop in loops)), strict=True):
            variables[loop.slot] = counter
        return not np.all(divisor.at(variables))

    def new_variable(self, first_value: int) -> int:
        self.first_values.append(first_value)
        return len(self.first_values) - 1

    def open_loop(self, count: int, count_read: Expr | None = None) -> int:
        if len(self.scopes) > MAX_LOOP_DEPTH:
            raise bad_input("recording-limit", f"tt.loop nests at most {MAX_LOOP_DEPTH} deep")
        slot = self.new_variable(0)
        self.scopes.append(Scope({thread: [] for thread in self.threads}, slot, count, count_read))
        (self.loaded.add if count_read else self.loaded.discard)(slot)
        return slot

    def close_loop(self, slot: int, site: Site) -> None:
        scope = self.scopes.pop()
        if scope.slot != slot:
            raise bad_input("loop-exit", "two tt.loops overlap", "put one wholly inside the other", site[0])
        self.ended_loops.update(range(slot, len(self.first_values)) if scope.count_read else [slot])
        for thread, items in scope.items.items():
            if items:
                self.scopes[-1].items[thread].append(
                    Loop(scope.count, slot, as_block(items), site, scope.count_read)
                )


@lru_cache(maxsize=65536)
def _site(lines: tuple[tuple[str, int], ...]) -> Site:
    return tuple(Location(file, line) for file, line in lines) or (Location("<kernel>"),)


def any_kernel(call: str) -> Recorder:
    """The recorder of the running kernel, for the API call named `call`."""
    recorder = _active.get(None)
    if recorder is None:
        raise bad_input(
            "outside-kernel",
            f"{call} was called outside a kernel",
            "call it from a function decorated with @p.reader, @p.compute or @p.writer",
        )
    recorder.count_call()
    return recorder


def compute_kernel(call: str) -> Recorder:
    recorder = any_kernel(call)
    if recorder.kind != "compute":
        raise _wrong_kernel(recorder, call, "the compute kernel")
    return recorder


def movement_kernel(call: str) -> Recorder:
    recorder = any_kernel(call)
    if recorder.kind == "compute":
        raise _wrong_kernel(recorder, call, "the reader or the writer")
    return recorder


def _wrong_kernel(recorder: Recorder, call: str, home: str) -> KernelFault:
    at = recorder.site()[0]
    message = f"{call} cannot run in the {recorder.kind} kernel: only {home} has it"
    return KernelFault([Diagnostic("error", "wrong-kernel", message, at.file, at.line, f"move it to {home}")])
