"""Where a program loses its accuracy, and what would win it back."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from tensix_sim import isa
from tensix_sim.base.diagnostics import Diagnostic, Location, TensixError, bad_input
from tensix_sim.engine.simulation import Progress
from tensix_sim.run.default_inputs import default_input
from tensix_sim.run.kernel_files import load_kernel_file
from tensix_sim.run.plan import Arrays, find_program
from tensix_sim.run.result import Result
from tensix_sim.run.simulator import Simulator, read_arrays, shapes_of, simulate
from tensix_sim.run.tensors import fit_shape
from tensix_sim.studies.precision_buffers import Build, with_direct_buffers
from tensix_sim.studies.precision_errors import Error, largest, output_error, relative_error, size
from tensix_sim.studies.precision_hazards import numeric_hazards
from tensix_sim.studies.precision_lines import Dissection, LineError
from tensix_sim.studies.precision_remedies import kernel_changes, label_of, row_changes
from tensix_sim.studies.subject import Settings, flags_of, merged

_WORTH_WHILE = 0.5  # of the error: the most that a recommended remedy may leave
_Item = TypeVar("_Item")


class InputError(msgspec.Struct, frozen=True):
    """What converting an input to its format changes: in the input, and through it in the outputs."""

    name: str
    format: str
    added: Error
    in_outputs: Error


class MeasuredRun(msgspec.Struct, frozen=True):
    """A run with the change in `label`, which `flags` repeat unless it is an edit to a kernel.

    Errors are those of its worst output.
    `error` is what `run` reports: against the reference, which reads the inputs as stored. `total_error` also
    counts their conversion; for a hand-written kernel the two are the same.
    """

    label: str
    flags: list[str]
    error: Error
    total_error: Error
    cycles: int


@dataclass
class PrecisionStudy:
    """`lines` and `inputs` are empty for a hand-written kernel."""

    result: Result
    baseline: MeasuredRun
    remedies: list[MeasuredRun]
    diagnostics: list[Diagnostic]
    lines: list[LineError] = field(default_factory=list)
    inputs: list[InputError] = field(default_factory=list)

    @property
    def worst_line(self) -> LineError | None:
        """The line whose own error does most harm to the outputs, if any does."""
        worst = max(self.lines, key=lambda line: size(line.in_outputs), default=None)
        return worst if worst and size(worst.in_outputs) else None

    @property
    def worst_input(self) -> InputError | None:
        """An input whose conversion does more harm than any line."""
        worst = max(self.inputs, key=lambda tensor: size(tensor.in_outputs), default=None)
        of_lines = size(self.worst_line.in_outputs) if self.worst_line else 0
        return worst if worst and size(worst.in_outputs) > of_lines else None

    @property
    def recommended(self) -> MeasuredRun | None:
        """The cheapest remedy that at least halves the total error."""
        goal = _WORTH_WHILE * size(self.baseline.total_error)
        helpful = [each for each in self.remedies if size(each.total_error) < goal]
        return min(helpful, key=lambda each: (each.cycles, size(each.total_error)), default=None)

    def to_json(self) -> dict[str, Any]:
        return self.result.to_json() | {
            "error": self.baseline.error,
            "total_error": self.baseline.total_error,
            "lines": self.lines,
            "worst_line": self.worst_line and self.worst_line.line,
            "inputs": self.inputs,
            "worst_input": self.worst_input and self.worst_input.name,
            "remedies": self.remedies,
            "recommended": self.recommended,
            "diagnostics": self.diagnostics,
        }


def study_precision(
    program: str | os.PathLike[str],
    inputs: Mapping[str, Any],
    options: Settings,
    progress: Progress | None = None,
) -> PrecisionStudy:
    """The study of a program's file or bundled name, run with the `options` of `simulate`."""
    path, given, asked = find_program(program), read_arrays(inputs), merged({"inputs": inputs}, options)
    if path.suffix.lower() != ".py":
        return _row_study(isa.load_program(path), given, options, asked, progress)
    build, reference = load_kernel_file(path)
    if reference is None:
        message = "a hand-written kernel needs a reference to measure its error against"
        fix = "define reference(inputs) in the file, or compare with a tensor: `run --expect NAME=FILE`"
        raise bad_input("no-reference", message, fix, Location(str(path)))

    def run(change: Settings) -> Result:
        return simulate(path, given, **merged(options, change))

    result = run({})
    if not result.accuracy:
        message = "reference() returns no output, so there is nothing to measure"
        raise bad_input("no-reference", message, "return the outputs by name", Location(str(path)))
    remedies = _remedies(_counted(kernel_changes(result, options), progress, 0, 1), run, asked, None)

    def run_edited(edited: Build) -> Result:
        expect = {**run({"reference": True}).outputs, **options.get("expect", {})}
        return simulate(edited, given, **{**options, "expect": expect})

    if cure := with_direct_buffers(build, run_edited, result.config["defines"]):
        remedies.append(msgspec.structs.replace(_outcome(asked, {}, cure[1], None), label=cure[0]))
    return PrecisionStudy(result, _outcome(asked, {}, result, None), remedies, result.diagnostics)


def _row_study(
    program: isa.RowProgram, given: Arrays, options: Settings, asked: Settings, progress: Progress | None
) -> PrecisionStudy:
    """`asked` is `options` with the names of the input files."""
    shapes = shapes_of(given)
    bound = isa.bind(program, options.get("defines"), shapes, options.get("formats"))
    Dissection.require_within_limits(bound)
    simulator = Simulator(program, shapes, **options)
    arrays = {
        name: fit_shape(name, given[name], tensor.shape)
        if name in given
        else default_input(name, tensor.shape, tensor.default, options.get("seed", 0))
        for name, tensor in bound.inputs.items()
    }

    def run(change: Settings) -> Result:
        return Simulator(program, shapes, **merged(options, change)).run(arrays)

    def tap(tapped: isa.RowProgram) -> Arrays:
        return Simulator(tapped, shapes, **{**options, "compare": False}).run(arrays).outputs

    result = simulator.run(arrays)
    dissection = Dissection(program, bound, arrays)
    probes = [dissection.probe(each, result, tap) for each in _counted(dissection.parts, progress, 0, 0.5)]
    ideal = dissection.outputs(arrays)
    changes = _counted(row_changes(bound, result, options), progress, 0.5, 1)
    return PrecisionStudy(
        result,
        _outcome(asked, {}, result, ideal),
        _remedies(changes, run, asked, ideal),
        [*result.diagnostics, *numeric_hazards(dissection, probes)],
        dissection.line_errors(probes),
        [
            InputError(
                name,
                bound.inputs[name].format,
                relative_error(stored, arrays[name]),
                output_error(dissection.outputs(arrays | {name: stored}), ideal),
            )
            for name, stored in dissection.stored.items()
        ],
    )


def _outcome(asked: Settings, change: Settings, result: Result, ideal: Arrays | None) -> MeasuredRun:
    error = largest(accuracy.rel_rms for accuracy in result.accuracy.values())
    total_error = output_error(result.outputs, ideal) if ideal else error
    return MeasuredRun(label_of(change), flags_of(merged(asked, change)), error, total_error, result.cycles)


def _remedies(
    changes: Iterator[Settings], run: Callable[[Settings], Result], asked: Settings, ideal: Arrays | None
) -> list[MeasuredRun]:
    outcomes = []
    for change in changes:
        with suppress(TensixError):  # wider tiles may not fit in L1 or in Dst, and then it is no remedy
            outcomes.append(_outcome(asked, change, run(change), ideal))
    return outcomes


def _counted(items: Sequence[_Item], progress: Progress | None, start: float, end: float) -> Iterator[_Item]:
    for number, item in enumerate(items):
        if progress:
            progress(start + (end - start) * number / len(items))
        yield item
