"""A row program's error, statement by statement, from values that come out of the pipeline.

Each value is tapped in a run of its own: the whole program, with one more `store` after that statement. So
all that leads up to the value is fused and rounded as it is in the real run.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import msgspec
import numpy as np

from tensix_sim import isa
from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.run.plan import Arrays
from tensix_sim.run.result import Result
from tensix_sim.run.tensors import Array
from tensix_sim.studies.precision_errors import Error, output_error, relative_error

MAX_STATEMENTS = 256
MAX_ELEMENTS = 1 << 27  # in the results of all statements together


class LineError(msgspec.Struct, frozen=True):
    line: int
    source: str
    added: Error  # against the reference's instruction on the pipeline's own operands
    so_far: Error  # against the reference's value at this line
    in_outputs: Error  # of the worst output, were this line the only one to err


@dataclass(frozen=True, eq=False)
class WrittenStatement:
    """One statement as written: one step, or all those of a `rowreduce`."""

    index: int
    statement: isa.Statement
    steps: tuple[isa.Step, ...]
    sources: tuple[int, ...]  # the index of the part that made each register that it reads

    @property
    def line(self) -> int:
        return self.steps[0].line

    def operands(self, values: Sequence[Array]) -> list[Array]:
        return [values[source] for source in self.sources]


class Dissection:
    """A program on given inputs. `values` lists hold a `[rows, length]` array for each part."""

    def __init__(self, program: isa.RowProgram, bound: isa.Bound, given: Arrays) -> None:
        self.bound = bound
        self.given = given
        self.stored = isa.stored_inputs(bound, given)
        self.parts = list(_parts(bound))
        self.reference = self.values(self.stored)
        self._program = program

    @staticmethod
    def require_within_limits(bound: isa.Bound) -> None:
        parts = list(_parts(bound))
        elements = bound.rows * sum(part.steps[-1].length for part in parts)
        for count, limit, what, fix in (
            (len(parts), MAX_STATEMENTS, "statements", "study a part of it"),
            (elements, MAX_ELEMENTS, "elements in its statements' results", "use fewer rows"),
        ):
            if count > limit:
                message = f"the program has {count:,} {what}; the limit for `precision` is {limit:,}"
                raise bad_input("limit", message, fix, Location(bound.file))

    def evaluate(self, part: WrittenStatement, operands: Sequence[Array], inputs: Arrays) -> Array:
        """The reference's value of one part."""
        held: dict[str | None, Array] = dict(zip(isa.reads(part.statement), operands, strict=True))
        for step in part.steps:
            read = [held[name] for name in isa.reads(step.statement)]
            value = held[isa.writes(step.statement)] = isa.evaluate_step(self.bound, step, read, inputs)
        return value

    def values(self, inputs: Arrays, known: Sequence[Array] = ()) -> list[Array]:
        """The reference's values on `inputs` just as they are, going on from the first few."""
        values = list(known)
        for part in self.parts:
            if part.index == len(values):
                values.append(self.evaluate(part, part.operands(values), inputs))
            inputs = dict(isa.with_scratch(self.bound, inputs, part.statement, values[part.index]))
        return values

    def _readable(self, values: Sequence[Array]) -> Arrays:
        """The inputs, and the scratch tensors as `values` leave them."""
        tensors = self.stored
        for part in self.parts:
            tensors = dict(isa.with_scratch(self.bound, tensors, part.statement, values[part.index]))
        return tensors

    def outputs(self, inputs: Arrays, known: Sequence[Array] = ()) -> Arrays:
        return self._stores(self.values(inputs, known))

    def probe(self, part: WrittenStatement, result: Result, run: Callable[[isa.RowProgram], Arrays]) -> Array:
        """The pipeline's value of `part`. `result` is the real run, and `run` makes another."""
        match part.statement:
            case isa.Load() | isa.Const():
                return self.reference[part.index]
            case isa.Store(tensor=name) if name in result.outputs:
                return result.outputs[name]
        name = "tap"
        while name in self.bound.tensors:
            name += "_"
        program, after = self._program, part.index + 1
        store = isa.Store(name, isa.writes(part.statement) or isa.reads(part.statement)[0])
        tapped = replace(
            program,
            outputs=(*program.outputs, isa.Tensor(name, "fp32", self.reference[part.index].shape)),
            body=(*program.body[:after], store, *program.body[after:]),
            lines=(*program.lines[:after], part.line, *program.lines[after:]),
        )
        return run(tapped)[name]

    def line_errors(self, pipeline: Sequence[Array]) -> list[LineError]:
        return [self._line_error(part, pipeline) for part in self.parts]

    def _line_error(self, part: WrittenStatement, pipeline: Sequence[Array]) -> LineError:
        actual, expected = pipeline[part.index], self.reference[part.index]
        exact = self.evaluate(part, part.operands(pipeline), self._readable(pipeline))
        added = in_outputs = relative_error(actual, exact)
        if added != 0:
            known = [*self.reference[: part.index], _with_error(expected, actual, exact)]
            in_outputs = output_error(self.outputs(self.stored, known), self._stores(self.reference))
        text = isa.format_statement(self._program.body[part.index])
        return LineError(part.line, text, added, relative_error(actual, expected), in_outputs)

    def _stores(self, values: Sequence[Array]) -> Arrays:
        return {
            part.statement.tensor: values[part.index]
            for part in self.parts
            if isinstance(part.statement, isa.Store) and part.statement.tensor in self.bound.outputs
        }


def _parts(bound: isa.Bound) -> Iterator[WrittenStatement]:
    made_by: dict[str | None, int] = {}
    for index, (_, group) in enumerate(groupby(bound.written_steps, key=lambda s: id(s.origin or s))):
        steps = tuple(group)
        statement = steps[0].origin or steps[0].statement
        yield WrittenStatement(index, statement, steps, tuple(made_by[name] for name in isa.reads(statement)))
        made_by[isa.writes(statement)] = index


def _with_error(value: Array, actual: Array, exact: Array) -> Array:
    """`value` with the error that `actual` has against `exact`. An infinity or a NaN goes in as it is."""
    with np.errstate(all="ignore"):
        agrees = (actual == exact) | (np.isnan(actual) & np.isnan(exact))
        erring = value + (actual - exact)
    return np.where(agrees, value, np.where(np.isfinite(erring), erring, actual))
