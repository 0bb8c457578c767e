"""Settles a program's sizes, formats and numbers for one run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

from tensix_sim.base.files import read_text
from tensix_sim.isa.assembler import assemble
from tensix_sim.isa.bound import Bound, BoundTensor
from tensix_sim.isa.checker import Checker
from tensix_sim.isa.draft import parse_format, well_formed
from tensix_sim.isa.expressions import as_number, names_in
from tensix_sim.isa.indices import with_index_defaults
from tensix_sim.isa.inference import Inference
from tensix_sim.isa.json_form import from_json
from tensix_sim.isa.kinds import Number, ReductionSpec
from tensix_sim.isa.limits import MAX_PROGRAM_BYTES
from tensix_sim.isa.printer import to_tasm
from tensix_sim.isa.problems import Problem, Report, unknown
from tensix_sim.isa.program import RowProgram, Tensor
from tensix_sim.isa.reductions import expand, recognise_steps
from tensix_sim.isa.sizes import Scope, Shape, flattened, show_shape
from tensix_sim.numerics import Format


def load_program(path: str | PathLike[str]) -> RowProgram:
    """The program in a `.json` file, or else in an assembly file."""
    read = from_json if Path(path).suffix.lower() == ".json" else assemble
    return read(read_text(path, MAX_PROGRAM_BYTES), str(path))


def bind(
    program: RowProgram,
    defines: Mapping[str, Number] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    formats: Mapping[str, str | Format] | None = None,
) -> Bound:
    """`program` with its dims from `defines`, else from the shapes of the given inputs, else its defaults.

    `formats` replaces declared formats. Raises `BadInput` with every error. A program built in Python gets
    its printed form as its source.
    """
    program = well_formed(program)
    if not program.lines:
        program = assemble(to_tasm(program), program.file)
    report = Report(program.file, program.source)
    overrides = dict(_defines(program, defines or {}, report))
    chosen = dict(_formats(program, formats or {}, report))
    shapes = dict(_input_shapes(program, input_shapes or {}, report))
    report.raise_any()
    scope = _settled_scope(program, overrides, shapes, report)
    checked = Checker(program, scope, report)
    report.raise_any()
    written = tuple(expand(checked.steps))
    steps, reductions = recognise_steps(written)
    tensors = {tensor.name: tensor for tensor in _tensors(program, checked.shapes, chosen)}
    tensors |= with_index_defaults(tensors, steps)
    values = {name: scope.values[name] for name in (*program.dims, *program.params)}
    return Bound(checked.rows, tensors, steps, written, reductions, values, program.file, program.source)


def recognise(program: RowProgram) -> list[ReductionSpec]:
    """The RMSNorms and softmaxes in `program`, at its default sizes."""
    return list(bind(program).reductions)


def _defines(
    program: RowProgram, defines: Mapping[str, Number], report: Report
) -> Iterator[tuple[str, Number]]:
    known = [*program.dims, *program.params]
    for name, value in defines.items():
        try:
            number = as_number(value)
            for mentioned in (name, *names_in(number)):
                if mentioned not in known:
                    raise unknown("dim or param", mentioned, known)
            yield name, number
        except Problem as problem:
            problem.message = f"-D {name}: {problem.message}"
            report.add(0, problem)


def _formats(program: RowProgram, formats: Mapping[str, str], report: Report) -> Iterator[tuple[str, Format]]:
    known = [tensor.name for tensor in (*program.inputs, *program.outputs, *program.scratch)]
    for name, spelling in formats.items():
        with report.at(0):
            if name not in known:
                raise unknown("tensor", name, known)
            yield name, parse_format(spelling)


def _input_shapes(
    program: RowProgram, shapes: Mapping[str, Sequence[int]], report: Report
) -> Iterator[tuple[str, Shape]]:
    known = [tensor.name for tensor in program.inputs]
    for name, shape in shapes.items():
        if name in known:
            yield name, tuple(map(int, shape))
        else:
            report.add(0, unknown("input", name, known))


def _settled_scope(
    program: RowProgram, overrides: dict[str, Number], shapes: dict[str, Shape], report: Report
) -> Scope:
    """The final dims and params. Raises if an input's array does not fit them."""
    with report.at(0):
        inference = Inference(program, {**program.dims, **program.params, **overrides}, overrides, shapes)
    report.raise_any()
    # A value from -D is not on its declaration's line, so an error in it must not point there.
    lines = {
        key: line for key, line in program.declared_at.items() if key.removeprefix("number ") not in overrides
    }
    scope = Scope(replace(program, declared_at=lines), inference.definitions, report)
    for tensor in program.inputs:
        if (found := shapes.get(tensor.name)) is None:
            continue
        with report.at(program.declared_at.get(f"tensor {tensor.name}", 0)):
            if flattened(found, wanted := scope.shape(tensor)) != wanted:
                origins = {name: f"'{by}'" for name, by in inference.set_by.items() if by != tensor.name}
                raise _misfit(tensor, wanted, found, origins | dict.fromkeys(overrides, "-D"))
    report.raise_any()
    return scope


def _misfit(tensor: Tensor, wanted: Shape, found: Shape, origins: dict[str, str]) -> Problem:
    declared = " = ".join(dict.fromkeys(map(show_shape, (tensor.shape, wanted))))
    message = f"'{tensor.name}' is declared {declared}, but its array is {show_shape(found)}"
    used = {name for axis in tensor.shape for name in names_in(axis)}
    causes = [f"; {name} comes from {origin}" for name, origin in origins.items() if name in used]
    fix = f"give an array of shape {show_shape(wanted)}{''.join(causes)}"
    if len(found) == 1 and len(wanted) == 2 and used:
        fix = f"give an array with two dimensions; a single row is {show_shape((1, *found))}"
    return Problem("shape-mismatch", message, fix, "[")


def _tensors(
    program: RowProgram, shapes: dict[str, Shape], formats: dict[str, Format]
) -> Iterator[BoundTensor]:
    by_role: dict[Literal["input", "output", "scratch"], Sequence[Tensor]]
    by_role = {"input": program.inputs, "output": program.outputs, "scratch": program.scratch}
    for role, tensors in by_role.items():
        for tensor in tensors:
            name, declared = tensor.name, Format(tensor.format)
            yield BoundTensor(name, formats.get(name, declared), declared, shapes[name], role, tensor.default)
