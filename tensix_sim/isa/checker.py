"""Checks what a well-formed program means at given sizes, and makes its numbers concrete."""

import math

from tensix_sim.isa import ops
from tensix_sim.isa.bound import Step
from tensix_sim.isa.concrete import with_numbers
from tensix_sim.isa.draft import Draft, register_name
from tensix_sim.isa.lengths import Sizes
from tensix_sim.isa.ops import Statement, reads, writes
from tensix_sim.isa.problems import Problem, Report, SizeProblem
from tensix_sim.isa.program import RowProgram
from tensix_sim.isa.sizes import Scope, Shape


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
        self._outputs = {tensor.name: tensor for tensor in (*program.outputs, *program.scratch)}
        self._excused = {word for words in (excused or {}).values() for word in words}
        self._stored: dict[str, int] = {}
        self._check_declarations()
        self._sizes = Sizes(program, scope, self.rows, self.shapes, self._stored, self._excused)
        self._lengths = self._sizes.lengths
        for index, (statement, line) in enumerate(zip(program.body, program.lines, strict=True)):
            words = (excused or {}).get(index, [])
            self._lengths.update(dict.fromkeys(filter(None, map(register_name, words))))
            self._check_statement(statement, line)
        self._check_outputs()

    def _declared_at(self, tensor: str) -> int:
        return self._program.declared_at.get(f"tensor {tensor}", 0)

    def _check_declarations(self) -> None:
        program = self._program
        for tensor in (*program.inputs, *program.outputs, *program.scratch):
            with self._report.at(self._declared_at(name := tensor.name)):
                shape = self.shapes[name] = self._scope.shape(tensor)
                if name in self._outputs:
                    rows, role = math.prod(shape[:-1]), self._role(name)
                    self.rows = self.rows or rows
                    if rows != self.rows:
                        message = f"{role} '{name}' has {rows} rows, but the first output has {self.rows}"
                        raise SizeProblem("row-mismatch", message, f"give every {role} the same rows", "[")

    def _role(self, stored: str) -> str:
        return "scratch" if self._outputs[stored] in self._program.scratch else "output"

    def _check_outputs(self) -> None:
        if not self._program.outputs and not self._report.problems:
            fix = "declare one, as in '.output y bf16 [rows, cols]', and store to it"
            self._report.add(0, Problem("no-output", "the program has no output", fix))
        for name in self._outputs:
            if name not in self._stored and name not in self._excused:
                problem = Problem(
                    "never-stored",
                    f"{self._role(name)} '{name}' is never stored",
                    f"add 'store {name}, vN'",
                    name,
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
            length = self._sizes.result_length(statement)
        with self._report.at(line):
            settled = self._sizes.settled(statement) if length else statement
            self.steps.append(Step(with_numbers(settled, self._scope), line, length or 0))
        if written := writes(statement):
            self._lengths[written] = length

    def _note_store(self, tensor: str, line: int) -> None:
        if tensor in self._stored and tensor in self._outputs:
            message = f"{self._role(tensor)} '{tensor}' is already stored on line {self._stored[tensor]}"
            raise Problem("stored-twice", message, "remove one store, or declare another output", tensor)
        self._stored[tensor] = line
