"""Checks what a well-formed program means at given sizes, and makes its numbers concrete."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tensix_sim.isa import ops
from tensix_sim.isa.bound import Step
from tensix_sim.isa.draft import Draft, register_name
from tensix_sim.isa.expressions import nearest_whole
from tensix_sim.isa.kinds import Number, RowReduceKind, Rsqrt
from tensix_sim.isa.limits import MAX_RSQRT_FIELD
from tensix_sim.isa.ops import Statement, reads, writes
from tensix_sim.isa.problems import AlreadyReported, Problem, Report, SizeProblem, unknown
from tensix_sim.isa.program import RowProgram
from tensix_sim.isa.sizes import Scope, Shape, show_shape


def finish(draft: Draft) -> RowProgram:
    """The drafted program, or all of its errors.

    Errors of size wait for `bind` if they are the only ones, since -D or a file may yet change the sizes.
    """
    program, report = draft.program(), draft.report
    scope = Scope(program, {**program.dims, **program.params}, report, draft.excused)
    Checker(program, scope, report, draft.excused_before)
    adjustable = program.dims or program.params
    if not adjustable or not all(isinstance(problem, SizeProblem) for _, problem in report.problems):
        report.raise_any()
    return program


class Checker:
    """One walk over a program. If it adds nothing to `report`, `rows`, `shapes` and `steps` are complete.

    `excused` gives, by position in the body, the words of lines that could not be read.
    """

    def __init__(
        self, program: RowProgram, scope: Scope, report: Report, excused: dict[int, list[str]] | None = None
    ) -> None:
        self.rows = 0
        self.shapes: dict[str, Shape] = {}
        self.steps: list[Step] = []
        self._program, self._scope, self._report = program, scope, report
        self._inputs = {tensor.name: tensor for tensor in program.inputs}
        self._outputs = {tensor.name: tensor for tensor in program.outputs}
        self._excused = {word for words in (excused or {}).values() for word in words}
        self._lengths: dict[str, int | None] = {}  # None after an error
        self._stored: dict[str, int] = {}
        self._check_declarations()
        for index, (statement, line) in enumerate(zip(program.body, program.lines, strict=True)):
            words = (excused or {}).get(index, [])
            self._lengths.update(dict.fromkeys(filter(None, map(register_name, words))))
            self._check_statement(statement, line)
        self._check_outputs()

    def _declared_at(self, tensor: str) -> int:
        return self._program.declared_at.get(f"tensor {tensor}", 0)

    def _check_declarations(self) -> None:
        for name, tensor in (self._inputs | self._outputs).items():
            with self._report.at(self._declared_at(name)):
                shape = self.shapes[name] = self._scope.shape(tensor)
                if name in self._outputs:
                    self.rows = self.rows or shape[0]
                    if shape[0] != self.rows:
                        message = f"output '{name}' has {shape[0]} rows, but the first output has {self.rows}"
                        raise SizeProblem("row-mismatch", message, "give every output the same rows", "[")

    def _check_outputs(self) -> None:
        if not self._outputs and not self._report.problems:
            fix = "declare one, as in '.output y bf16 [rows, cols]', and store to it"
            self._report.add(0, Problem("no-output", "the program has no output", fix))
        for name in self._outputs:
            if name not in self._stored and name not in self._excused:
                problem = Problem(
                    "never-stored", f"output '{name}' is never stored", f"add 'store {name}, vN'", name
                )
                self._report.add(self._declared_at(name), problem)

    def _check_statement(self, statement: Statement, line: int) -> None:
        for name in reads(statement):
            if name not in self._lengths:
                self._lengths[name] = None
                fix = f"load or compute {name} on an earlier line"
                self._report.add(
                    line, Problem("unwritten-register", f"{name} is read before it is written", fix, name)
                )
        length = None
        with self._report.at(line):
            if isinstance(statement, ops.Store):
                self._note_store(statement.tensor, line)
            length = self._result_length(statement)
        with self._report.at(line):
            self.steps.append(Step(self._concrete(statement), line, length or 0))
        if written := writes(statement):
            self._lengths[written] = length

    def _note_store(self, tensor: str, line: int) -> None:
        if tensor in self._stored and tensor in self._outputs:
            message = f"output '{tensor}' is already stored on line {self._stored[tensor]}"
            raise Problem("stored-twice", message, "remove one store, or declare another output", tensor)
        self._stored[tensor] = line

    def _length(self, register: str) -> int:
        if (length := self._lengths[register]) is None:
            raise AlreadyReported
        return length

    def _common_length(self, registers: list[str]) -> int:
        length = self._length(first := registers[0])
        for other in registers[1:]:
            if self._length(other) != length:
                message = (
                    f"lengths differ: {first} has {length} elements and {other} has {self._length(other)}"
                )
                raise SizeProblem("length-mismatch", message, "check the shapes that they come from", other)
        return length

    def _result_length(self, statement: Statement) -> int:
        match statement:
            case ops.Load():
                return self._load_length(statement)
            case ops.Store():
                return self._store_length(statement)
            case ops.Matmul():
                return self._matmul_length(statement)
            case ops.Rotate():
                return self._rotate_length(statement)
        vectors = [name for name in reads(statement) if name.startswith("v")]
        length = self._common_length(vectors) if vectors else 1
        if isinstance(statement, ops.Hadamard) and length.bit_count() != 1:
            message = (
                f"hadamard needs a length that is a power of two, but {vectors[0]} has {length} elements"
            )
            fix = f"use {1 << length.bit_length() - 1} or {1 << length.bit_length()} elements"
            raise SizeProblem("hadamard-length", message, fix, vectors[0])
        return length if str(writes(statement)).startswith("v") else 1

    def _shape(self, name: str, role: str) -> Shape:
        """The shape of a tensor that is used as an input or as an output."""
        wanted, others = (self._inputs, self._outputs) if role == "input" else (self._outputs, self._inputs)
        if name in others:
            fix = "a program reads only its inputs and stores only to its outputs"
            raise Problem("wrong-tensor", f"'{name}' is not an {role}", fix, name)
        if name not in wanted and name not in self._excused:
            raise unknown("tensor", name, wanted)
        if name not in self.shapes:
            raise AlreadyReported
        return self.shapes[name]

    def _require_divides_rows(self, count: int, what: str, tensor: str) -> None:
        if self.rows % count:
            message = f"'{tensor}' has {count} {what}, which does not divide the outputs' {self.rows} rows"
            raise SizeProblem(
                "row-mismatch", message, f"give it a number of {what} that divides {self.rows}", tensor
            )

    def _load_length(self, load: ops.Load) -> int:
        shape = self._shape(load.tensor, "input")
        if len(shape) == 3:
            fix = "declare it with two, as in [heads*seq, d]; its file may still have three"
            raise Problem(
                "bad-shape",
                f"'{load.tensor}' has three dimensions, so only matmul can read it",
                fix,
                load.tensor,
            )
        if load.d.startswith("s") and shape[-1] != 1:
            message = f"{load.d} holds one number, but '{load.tensor}' is {show_shape(shape)}"
            raise SizeProblem(
                "length-mismatch", message, "load a vector register, or declare it [rows, 1]", load.d
            )
        self._require_divides_rows(math.prod(shape[:-1]), "rows", load.tensor)
        return shape[-1]

    def _store_length(self, store: ops.Store) -> int:
        shape, length = self._shape(store.tensor, "output"), self._length(store.a)
        if length != shape[-1]:
            message = f"{store.a} has length {length}, but '{store.tensor}' is {show_shape(shape)}"
            raise SizeProblem(
                "length-mismatch", message, f"declare it {show_shape((shape[0], length))}", store.a
            )
        return length

    def _matmul_length(self, matmul: ops.Matmul) -> int:
        shape, source = self._shape(matmul.w, "input"), f"v{matmul.a}"
        if len(shape) == 1:
            raise Problem(
                "bad-shape",
                f"matmul needs a matrix, but '{matmul.w}' has one dimension",
                "declare it [k, n]",
                matmul.w,
            )
        depth, width = shape[:-3:-1] if matmul.transpose else shape[-2:]
        if (length := self._length(source)) != depth:
            message = (
                f"{source} has {length} elements, but '{matmul.w}' is {show_shape(shape)} and takes {depth}"
            )
            flipped = f"use transpose={str(not matmul.transpose).lower()}"
            fix = flipped if length == width else "the matrix is [k, n], or [n, k] with transpose=true"
            raise SizeProblem("length-mismatch", message, fix, matmul.w)
        for held in reads(matmul)[1:]:
            if self._length(held) != width:
                message = f"{held} has {self._length(held)} elements, but the product to fold in has {width}"
                raise SizeProblem("length-mismatch", message, "use matmul.put to replace it", held)
        self._require_divides_rows(math.prod(shape[:-2]), "groups", matmul.w)
        return width

    def _rotate_length(self, rotate: ops.Rotate) -> int:
        source, *tables = reads(rotate)
        length, pairs = self._length(source), self._common_length(tables)
        if 2 * pairs > length:
            message = f"{pairs} angles rotate {2 * pairs} elements, but {source} has {length}"
            raise SizeProblem(
                "length-mismatch", message, "give cos and sin one angle for each pair", tables[0]
            )
        return length

    def _concrete(self, statement: Any) -> Any:
        match statement:
            case ops.Const(value=value):
                return replace(statement, value=self._constant(value))
            case ops.Scale(n=n):
                return replace(statement, n=self._scope.whole(n, "n", -128, 127))
            case ops.Map(f=Rsqrt() as f) | ops.ScalarMap(f=Rsqrt() as f):
                over = self._scope.whole(f.over, "over", 1, MAX_RSQRT_FIELD)
                return replace(statement, f=Rsqrt(self._nanos(f.eps_nano), over))
            case ops.RowReduce():
                _require_options_apply(statement)
                return replace(statement, eps_nano=self._nanos(statement.eps_nano or 0))
        return statement

    def _constant(self, number: Number) -> float:
        value = self._scope.value(number)
        with np.errstate(over="ignore"):
            if math.isfinite(value) and np.isinf(np.float32(value)):
                raise SizeProblem(
                    "bad-value", f"{value:g} is too large for float32", "write inf for infinity", str(number)
                )
        return value

    def _nanos(self, number: Number) -> int:
        value = self._scope.value(number)
        if value < 0 or nearest_whole(value) is None:
            message = (
                f"eps must be a whole number of nanos (1e-9) and not negative, but it is {value / 1e9:.12g}"
            )
            raise SizeProblem("bad-value", message, "round it to a multiple of 1e-9, such as 1e-6", "eps")
        return self._scope.whole(number, "eps_nano", 0, MAX_RSQRT_FIELD)


def _require_options_apply(reduce: ops.RowReduce) -> None:
    softmax = reduce.kind is RowReduceKind.Softmax
    misplaced = {
        "weight": softmax and reduce.weight is not None,
        "bias": reduce.kind is not RowReduceKind.LayerNorm and reduce.bias is not None,
        "eps": softmax and reduce.eps_nano != 0,
    }
    for option, is_misplaced in misplaced.items():
        if is_misplaced:
            raise Problem(
                "unknown-option", f"rowreduce.{reduce.kind.lower()} takes no {option}", "remove it", option
            )
