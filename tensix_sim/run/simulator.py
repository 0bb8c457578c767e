"""`simulate`: plan, check, run, compare."""

import gc
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from tensix_sim.analysis.accuracy import measure
from tensix_sim.base.diagnostics import Diagnostic, KernelFault, bad_input, errors_first, has_error, suggest
from tensix_sim.checks import Verdict, check_launches
from tensix_sim.chip import load_chip
from tensix_sim.engine.record.events import EventLog
from tensix_sim.engine.run import Engine, Progress
from tensix_sim.isa.indices import index_warnings, merged
from tensix_sim.machine.instructions import MATH, Fpu
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.values.launches import RunValues
from tensix_sim.run.configuration import configuration
from tensix_sim.run.cycle_notes import trust_notes
from tensix_sim.run.limits import missed_targets, require_runnable
from tensix_sim.run.options import Options, by_name
from tensix_sim.run.plan import AnyProgram, Arrays, Declared, Shapes, declared_tensors, make_plan
from tensix_sim.run.result import Result
from tensix_sim.run.tensors import as_float32, default_input, fit_shape, load_tensor
from tensix_sim.trace.model import Trace

MAX_INSTRUCTIONS_CHECKED = 300_000  # for the checks that need values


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
        name: load_tensor(value) if isinstance(value, str | os.PathLike) else as_float32(value, name)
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
        return check_launches(self._plan.launches)

    def _findings(self) -> list[Diagnostic]:
        counts = Counter[Diagnostic]()  # launches that share a kernel share its faults
        for verdict in self._verdicts:
            for found in verdict.diagnostics:
                counts[replace(found, count=1)] += found.count
        findings = [replace(found, count=count) for found, count in counts.items()]
        return errors_first([*findings, *(index_warnings(self._plan.bound) if self._plan.bound else ())])

    def _check(self, inputs: Arrays) -> list[Diagnostic]:
        plan, findings = self._plan, self._findings()
        given = _fitted(inputs, plan.inputs, "input")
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
        hazards = self._pipeline(self._completed(given, plan.inputs), None).diagnostics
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

        arrays = {} if options.timing_only else self._completed(given, plan.inputs)
        result = self._pipeline(arrays, progress)
        result.diagnostics[:] = merged(findings, result.diagnostics)
        if options.reference and plan.reference:
            result.outputs = plan.reference(arrays)
        elif plan.reference and options.compare and result.outputs and expected.keys() != plan.outputs.keys():
            expected = plan.reference(arrays) | expected
        result.accuracy = {
            name: measure(result.outputs[name], expected[name], plan.outputs[name].format)
            for name in result.outputs
            if name in expected
        }
        result.diagnostics.extend(missed_targets(result, options))
        if result.status == "fault" and not options.keep_going:
            fault = KernelFault(errors_first(result.diagnostics))
            fault.result = result
            raise fault
        return result

    def _completed(self, given: Arrays, declared: dict[str, Declared]) -> Arrays:
        def default(name: str, tensor: Declared) -> Any:
            if tensor.default is None or isinstance(tensor.default, str):
                return default_input(name, tensor.shape, tensor.default, self._options.seed)
            return fit_shape(name, as_float32(tensor.default, name), tensor.shape)

        return {
            name: given[name] if name in given else default(name, tensor) for name, tensor in declared.items()
        }

    def _pipeline(self, arrays: Arrays, progress: Progress | None) -> Result:
        options, plan = self._options, self._plan
        values = None
        device_inputs, device_outputs = declared_tensors(plan.launches)
        if not (options.timing_only or options.reference):
            staged = self._completed(plan.stage_inputs(arrays), device_inputs)
            values = RunValues(plan.launches, staged, options.poison_padding)
        log = EventLog() if options.trace else None
        engine = Engine(self._chip, values, log, skip_ahead=options.skip_ahead and not (values or log))
        accounts = engine.run([] if options.reference else self._verdicts, progress)
        summary = accounts.summary()
        notes = trust_notes(self._chip, summary, accounts.cycles_by_parameter(summary.bottleneck))
        hazards = values.hazards.diagnostics() if values else []
        if plan.bound:  # its scalers are meant to drop what a `rotate` has shifted past the row's end
            hazards = [found for found in hazards if found.code != "scaler-zero"]
        trace = Trace(configuration(plan, self._chip, options), plan.sources, summary, hazards, notes)
        if log:
            trace.events, trace.hung = log.events(), log.hung
            trace.instructions, trace.stall_reasons = list(log.instructions), list(log.stall_reasons)
            trace.tiles = log.tiles(values.evaluator) if values else []
        result = Result(trace, reductions=plan.bound.reductions if plan.bound else ())
        if values:
            result.outputs = plan.collect_outputs(
                {name: values.tensors[name].array() for name in device_outputs}
            )
        return result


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
    return {name: fit_shape(name, array, declared[name].shape) for name, array in arrays.items()}
