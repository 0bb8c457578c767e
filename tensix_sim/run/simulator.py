"""`simulate`: plan, check, run, compare."""

import dataclasses
import gc
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from msgspec.structs import replace

from tensix_sim.analysis.accuracy import Accuracy, Meter, measure
from tensix_sim.base.diagnostics import Diagnostic, KernelFault, bad_input, errors_first, has_error, suggest
from tensix_sim.checks import Verdict, check_launches
from tensix_sim.chip import load_chip
from tensix_sim.engine.simulation import Progress
from tensix_sim.isa.indices import index_warnings, merged
from tensix_sim.isa.reference import evaluate_in_parts
from tensix_sim.machine.instructions import MATH, Fpu
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.values.launches import announce_work
from tensix_sim.run.configuration import configuration
from tensix_sim.run.default_inputs import default_input
from tensix_sim.run.dram_room import dram_warnings
from tensix_sim.run.limits import far_from_reference, missed_targets, require_runnable
from tensix_sim.run.options import Options, by_name
from tensix_sim.run.plan import AnyProgram, Arrays, Declared, Shapes, declared_tensors, make_plan, sources_of
from tensix_sim.run.result import Result
from tensix_sim.run.session import Session, ValuesNeeded
from tensix_sim.run.tensor_files import open_tensor
from tensix_sim.run.tensors import Array, as_array, fit_shape, for_format

MAX_INSTRUCTIONS_CHECKED = 300_000  # for the checks that need values
_LARGEST_STEERING_INPUT = 2**22  # elements of a float tensor that a run for timing alone still makes


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """A run makes millions of short-lived handles and no cycles of them, so looking for some only costs."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_cycle_collection()
def simulate(
    program: AnyProgram,
    inputs: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Run a program on the simulated chip.

    `program` is a `.tasm`, `.json` or `.py` file, a bundled program's name, a `RowProgram`, a
    `metal.Program` or a list of them, or a function that builds one. `inputs` maps names to arrays or tensor
    files; the rest get seeded data. `options` are those of `tensix-sim run`.

    Raises `BadInput`, or `KernelFault` unless `keep_going` is set.
    """
    arrays = read_arrays(inputs)
    return Simulator(program, shapes_of(arrays), **options).run(arrays, progress)


def check(program: AnyProgram, inputs: Mapping[str, Any] | None = None, **options: Any) -> list[Diagnostic]:
    """The protocol findings of a program, errors first. It takes what `simulate` takes, and times nothing."""
    arrays = read_arrays(inputs)
    try:
        simulator = Simulator(program, shapes_of(arrays), **options)
    except KernelFault as fault:
        return fault.diagnostics
    return simulator._check(arrays)


def read_arrays(given: Mapping[str, Any] | None) -> Arrays:
    return {
        name: open_tensor(value) if isinstance(value, str | os.PathLike) else as_array(value, name)
        for name, value in by_name(given, "inputs").items()
    }


def shapes_of(arrays: Arrays) -> Shapes:
    return {name: array.shape for name, array in arrays.items()}


class Simulator:
    """A program that is compiled and checked once, to run on many inputs of the given shapes."""

    def __init__(self, program: AnyProgram, input_shapes: Shapes | None = None, **options: Any) -> None:
        self._options = Options.of(**options)
        self._chip = load_chip(self._options.chip, self._options.overrides)
        self._plan = make_plan(program, input_shapes or {}, self._chip, self._options)

    @property
    def output_names(self) -> list[str]:
        return list(self._plan.outputs)

    @cached_property
    def _verdicts(self) -> list[Verdict]:
        """None can be given beforehand if a kernel's path depends on data."""
        return [] if self._plan.is_live else check_launches(self._plan.launches)

    def _findings(self) -> list[Diagnostic]:
        findings = _counted(found for verdict in self._verdicts for found in verdict.diagnostics)
        findings += dram_warnings(self._plan.launches)
        return errors_first([*findings, *(index_warnings(self._plan.bound) if self._plan.bound else ())])

    def _check(self, inputs: Arrays) -> list[Diagnostic]:
        plan, findings = self._plan, self._findings()
        given = _fitted(inputs, plan.inputs, "input")
        if plan.is_live:
            require_runnable(plan, self._options, expects=False)
            result = self._pipeline(given, None, self._options)
            return errors_first(merged(findings, result.diagnostics))
        if plan.bound or has_error(findings) or not _sums(plan.launches):
            return findings
        # Whether a scaler is laid out right, or padding is masked, shows only in the values.
        elements = sum(math.prod(tensor.shape) for launch in plan.launches for tensor in launch.tensors)
        if sum(launch.executed for launch in plan.launches) > MAX_INSTRUCTIONS_CHECKED or elements > 2**26:
            message = "scalers and padding were not checked: that needs values, and the kernel is large"
            return [
                *findings,
                Diagnostic("note", "values-unchecked", message, fix="use `run`, or a smaller size"),
            ]
        hazards = self._pipeline(given, None, self._options).diagnostics
        return errors_first(
            findings + [found for found in hazards if found.code.startswith(("padding", "scaler"))]
        )

    @_no_cycle_collection()
    def run(self, inputs: Mapping[str, Any] | None = None, progress: Progress | None = None) -> Result:
        """One run, as `simulate` describes it. `progress` is called now and then with the share done."""
        options, plan = self._options, self._plan
        given = _fitted(read_arrays(inputs), plan.inputs, "input")
        expected = _fitted(read_arrays(options.expect), plan.outputs, "output")
        require_runnable(plan, options, bool(expected))
        findings = self._findings()
        if has_error(findings) and not (
            all(verdict.runnable for verdict in self._verdicts) and (options.keep_going or options.trace)
        ):
            raise KernelFault(findings)

        arrays = given if options.timing_only else self._completed(given, plan.inputs)
        result = self._pipeline(arrays, progress, options)
        result.diagnostics[:] = merged(findings, result.diagnostics)
        if options.reference and plan.reference:
            result.outputs = _fitted(plan.reference(arrays), plan.outputs, "output")
        result.accuracy = self._accuracy(result.outputs, arrays, expected)
        result.diagnostics.extend(far_from_reference(result, plan, options) + missed_targets(result, options))
        if result.status == "fault" and not options.keep_going:
            fault = KernelFault(errors_first(result.diagnostics))
            fault.result = result
            raise fault
        return result

    def _accuracy(self, outputs: Arrays, inputs: Arrays, expected: Arrays) -> dict[str, Accuracy]:
        """Against the tensors that are `expected`, and for the other outputs against the reference."""
        plan, options = self._plan, self._options
        parts: Iterable[tuple[str, Any, Array]] = ()
        if plan.reference and options.compare and not options.reference and outputs.keys() - expected.keys():
            if plan.bound:
                parts = evaluate_in_parts(plan.bound, inputs)
            else:
                expected = plan.reference(inputs) | expected
        meters: dict[str, Meter] = {}
        for name, rows, values in parts:
            if name not in expected:
                meters.setdefault(name, Meter(plan.outputs[name].format)).add(outputs[name][rows], values)
        return {
            name: meters[name].accuracy()
            if name in meters
            else measure(output, expected[name], plan.outputs[name].format)
            for name, output in outputs.items()
            if name in meters or name in expected
        }

    def _completed(self, given: Arrays, declared: dict[str, Declared]) -> Arrays:
        def default(name: str, tensor: Declared) -> Any:
            if tensor.default is None or isinstance(tensor.default, str):
                array = default_input(name, tensor.shape, tensor.default, self._options.seed, tensor.format)
            else:
                array = as_array(tensor.default, name)
            return _as_declared(name, array, tensor)

        return {
            name: given[name] if name in given else default(name, tensor) for name, tensor in declared.items()
        }

    def _pipeline(self, given: Arrays, progress: Progress | None, options: Options) -> Result:
        plan = self._plan
        session = Session(self._chip, options, self._staged(given, options))
        try:
            self._run_launches(session, progress)
        except ValuesNeeded:
            with_values = dataclasses.replace(options, timing_only=False)
            require_runnable(plan, with_values, expects=False)
            result = self._pipeline(given, progress, with_values)
            result.trace.notes.append("A kernel's path depends on results, so they were computed after all.")
            result.outputs = {}
            return result
        sources = plan.sources | sources_of(plan.launches) if plan.is_live else plan.sources
        trace = session.trace(configuration(plan, self._chip, self._options), sources)
        trace.notes.extend(plan.notes)
        trace.diagnostics[:] = _counted(trace.diagnostics)
        result = Result(
            trace, reductions=plan.bound.reductions if plan.bound else (), printed=session.printed
        )
        if not (options.timing_only or options.reference):
            outputs = declared_tensors(plan.launches)[1]
            result.outputs = plan.collect_outputs(
                {name: session.read(name, each.shape, each.format) for name, each in outputs.items()}
            )
        return result

    def _staged(self, given: Arrays, options: Options) -> Arrays:
        """The inputs as the launches declare them. For timing alone, only those that might steer a kernel."""
        plan, declared = self._plan, declared_tensors(self._plan.launches)[0]
        if options.reference or (options.timing_only and not plan.is_live):
            return {}
        if not options.timing_only:
            announce_work(plan.launches)
            return self._completed(plan.stage_inputs(self._completed(given, plan.inputs)), declared)
        blanks = {name: np.broadcast_to(np.float32(0), each.shape) for name, each in plan.inputs.items()}
        staged = plan.stage_inputs(blanks | self._completed(given, _may_steer(plan.inputs)))
        return self._completed(staged, _may_steer(declared))

    def _run_launches(self, session: Session, progress: Progress | None) -> None:
        launches = [] if self._options.reference else self._plan.launches
        total, done = max(sum(launch.executed for launch in launches), 1), 0
        for launch, verdict in zip_longest(launches, self._verdicts[: len(launches)]):
            part = _part_of(progress, done / total, launch.executed / total) if progress else None
            if session.run(launch, verdict, launch is launches[-1], part).stopped:
                break
            done += launch.executed


def _part_of(progress: Progress, before: float, share: float) -> Progress:
    return lambda fraction: progress(before + share * fraction)


def _may_steer(inputs: dict[str, Declared]) -> dict[str, Declared]:
    return {
        name: each
        for name, each in inputs.items()
        if each.format.is_integer or math.prod(each.shape) <= _LARGEST_STEERING_INPUT
    }


def _counted(findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Launches and cores that share a kernel share its faults."""
    counts = Counter[Diagnostic]()
    for found in findings:
        counts[replace(found, count=1)] += found.count
    return [replace(found, count=count) for found, count in counts.items()]


def _sums(launches: list[Launch]) -> bool:
    """Whether any core reduces or multiplies matrices."""
    return any(
        isinstance(instr, Fpu) and instr.operation.name in ("sum", "max", "matmul")
        for launch in launches
        for streams in launch.cores.values()
        for instr in streams[MATH].instructions
    )


def _fitted(arrays: Arrays, declared: dict[str, Declared], role: str) -> Arrays:
    for name in sorted(arrays.keys() - declared.keys()):
        raise bad_input("unknown-tensor", f"the program has no {role} '{name}'", suggest(name, declared))
    return {name: _as_declared(name, array, declared[name]) for name, array in arrays.items()}


def _as_declared(name: str, array: Array, tensor: Declared) -> Array:
    return fit_shape(name, for_format(name, array, tensor.format), tensor.shape)
