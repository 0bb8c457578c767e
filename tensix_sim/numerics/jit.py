"""Turns a lane routine into a loop of vector instructions for this processor.

It uses llvmlite, numba's back end, directly. Numba would widen the int32 arithmetic to 64 bits, and is
slower to import than a routine is to compile this way. So nothing is cached on disk.
"""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
import numpy as np

from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import FACE
from tensix_sim.numerics.tracing import Listing, Traced

_FUNCTION = """
{declarations}
define void @loop(i64 %steps, {pointers}) {{
entry:
  br label %body
body:
  %step = phi i64 [0, %entry], [%next, %body]
  {body}
  %next = add i64 %step, 1
  %more = icmp ult i64 %next, %steps
  br i1 %more, label %body, label %done
done:
  ret void
}}
"""


class _Loop:
    """The code of a loop whose every step computes one vector of the results."""

    def __init__(self, plane: tuple[int, ...]) -> None:
        rows, lanes = plane
        self.listing = Listing(math.gcd(lanes, FACE))
        self.pointers: list[str] = []
        vectors = lanes // self.listing.width
        self.steps_per_item = rows * vectors
        define = self.listing.define
        self._item = define(f"udiv i64 %step, {self.steps_per_item}")
        self._row = define(f"urem i64 {define(f'udiv i64 %step, {vectors}')}, {rows}")
        self._vector = define(f"urem i64 %step, {vectors}")

    def operand(self, shape: tuple[int, ...]) -> Traced | list[Traced]:
        """Take one more array, and load this step's part of it."""
        *stack, rows, lanes = shape
        address = self._address(shape)
        if stack:
            return [self._load(self._advance(address, k * rows * lanes), lanes) for k in range(stack[0])]
        return self._load(address, lanes)

    def store(self, value: Any, plane: tuple[int, ...]) -> None:
        """Take one more array, and store this step's part of it."""
        address = self._address(plane)
        self.listing.lines.append(f"store {self.listing.lift(value)}, ptr {address}, align 4")

    def text(self) -> str:
        return _FUNCTION.format(
            declarations="\n".join(sorted(self.listing.declarations)),
            pointers=", ".join(f"ptr noalias {pointer}" for pointer in self.pointers),
            body="\n  ".join(self.listing.lines),
        )

    def _address(self, shape: tuple[int, ...]) -> str:
        *_, rows, lanes = shape
        address = f"%array{len(self.pointers)}"
        self.pointers.append(address)
        for index, stride in (
            (self._item, math.prod(shape)),
            (self._row, lanes if rows > 1 else 0),
            (self._vector, self.listing.width if lanes > 1 else 0),
        ):
            address = self._advance(address, self.listing.define(f"mul i64 {index}, {stride}"))
        return address

    def _advance(self, address: str, words: str | int) -> str:
        return self.listing.define(f"getelementptr i32, ptr {address}, i64 {words}")

    def _load(self, address: str, lanes: int) -> Traced:
        if lanes == 1:
            return self.listing.splat(self.listing.define(f"load i32, ptr {address}, align 4"))
        return self.listing.emit(f"load {self.listing.vector_of('i32')}, ptr {address}, align 4")


def _link(text: str) -> Any:
    """An execution engine that holds the compiled module."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )
    module = llvm.parse_assembly(text, llvm.create_context())
    module.verify()
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


class MachineCode:
    """A lane routine compiled for operands of these shapes, which leave out the length of the batch."""

    def __init__(
        self, routine: Callable[..., Sequence[Any]], shapes: Sequence[tuple[int, ...]], plane: tuple[int, ...]
    ) -> None:
        loop = _Loop(plane)
        with np.errstate(all="ignore"):
            results = routine(*map(loop.operand, shapes))
        for result in results:
            loop.store(result, plane)
        self._plane = plane
        self._result_count = len(results)
        self._steps_per_item = loop.steps_per_item
        self._engine = _link(loop.text())  # the code lives as long as its engine
        signature = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(loop.pointers))
        self._function = signature(self._engine.get_function_address("loop"))

    def __call__(self, operands: Sequence[Words]) -> Sequence[Words]:
        count = len(operands[0])
        results = [np.empty((count, *self._plane), np.int32) for _ in range(self._result_count)]
        arrays = [np.ascontiguousarray(operand, np.int32) for operand in operands] + results
        if count:
            self._function(count * self._steps_per_item, *[array.ctypes.data for array in arrays])
        return results
