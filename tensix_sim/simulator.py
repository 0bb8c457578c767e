"""`simulate`: plan, check, run, compare."""

import gc
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import msgspec

from tensix_sim.analysis.accuracy import measure
from tensix_sim.chip import load_chip
from tensix_sim.diagnostics import Diagnostic, KernelFault, bad_input, suggest
from tensix_sim.engine.events import EventLog
from tensix_sim.engine.run import Engine, Progress
from tensix_sim.engine.values import RunValues
from tensix_sim.isa.indices import index_warnings, merged
from tensix_sim.metal.checks import Verdict, check_launches
from tensix_sim.metal.instructions import MATH, Fpu
from tensix_sim.metal.launch import Launch
from tensix_sim.options import Options, by_name
from tensix_sim.plan import AnyProgram, Arrays, Declared, Shapes, declared_tensors, make_plan
from tensix_sim.result import Result
from tensix_sim.tensors import as_float32, default_input, fit_shape, load_tensor, require_values_fit
from tensix_sim.trace.model import Trace
from tensix_sim.trust import trust_notes

MAX_INSTRUCTIONS = 10**12
MAX_INSTRUCTIONS_WITH_VALUES = 10**9
MAX_INSTRUCTIONS_TRACED = 2_000_000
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
    return Simulator(program, {name: array.shape for name, array in arrays.items()}, **options).run(
        arrays, progress
    )


def check(program: AnyProgram, inputs: Mapping[str, Any] | None = None, **options: Any) -> list[Diagnostic]:
    """The protocol findings of a program, errors first. It takes what `simulate` takes, and times nothing."""
    arrays = read_arrays(inputs)
    try:
        simulator = Simulator(program, {name: array.shape for name, array in arrays.items()}, **options)
    except KernelFault as fault:
        return fault.diagnostics
    return simulator._check(arrays)


def read_arrays(given: Mapping[str, Any] | None) -> Arrays:
    return {
        name: load_tensor(value) if isinstance(value, str | os.PathLike) else as_float32(value, name)
        for name, value in by_name(given, "inputs").items()
    }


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
        findings = [found for verdict in self._verdicts for found in verdict.diagnostics]
        return _errors_first([*findings, *(index_warnings(self._plan.bound) if self._plan.bound else ())])

    def _check(self, inputs: Arrays) -> list[Diagnostic]:
        plan, findings = self._plan, self._findings()
        given = _fitted(inputs, plan.inputs, "input")
        if plan.bound or any(found.severity == "error" for found in findings) or not _sums(plan.launches):
            return findings
        # Whether a scaler is laid out right, or padding is masked, shows only in the values.
        elements = sum(
            math.prod(tensor.shape) for launch in plan.launches for tensor in launch.program.tensors
        )
        if sum(launch.executed for launch in plan.launches) > MAX_INSTRUCTIONS_CHECKED or elements > 2**26:
            message = "scalers and padding were not checked: that needs values, and the kernel is large"
            return [
                *findings,
                Diagnostic("note", "values-unchecked", message, fix="use `run`, or a smaller size"),
            ]
        hazards = self._pipeline(self._completed(given, plan.inputs), None).diagnostics
        return _errors_first(
            findings + [found for found in hazards if found.code.startswith(("padding", "scaler"))]
        )

    @_no_cycle_collection()
    def run(self, inputs: Mapping[str, Any] | None = None, progress: Progress | None = None) -> Result:
        """One run, as `simulate` describes it. `progress` is called now and then with the share done."""
        options, plan = self._options, self._plan
        given = _fitted(read_arrays(inputs), plan.inputs, "input")
        expected = _fitted(read_arrays(options.expect), plan.outputs, "output")
        self._require_within_limits(bool(expected))
        findings = self._findings()
        faulty = any(found.severity == "error" for found in findings)
        if faulty and not (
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
        result.diagnostics.extend(self._misses(result))
        if result.status == "fault" and not options.keep_going:
            fault = KernelFault(_errors_first(result.diagnostics))
            fault.result = result
            raise fault
        return result

    def _require_within_limits(self, expects: bool) -> None:
        options, plan = self._options, self._plan
        if options.reference and not plan.reference:
            raise bad_input(
                "bad-option", "--reference cannot apply", "define reference(inputs) in the kernel file"
            )
        if options.tolerance is not None and not (expects or (plan.reference and options.compare)):
            raise bad_input("bad-option", "--tolerance has nothing to compare with", "add --expect NAME=FILE")
        if not options.timing_only:
            tensors = {
                tensor.name: tensor.shape for launch in plan.launches for tensor in launch.program.tensors
            }
            require_values_fit(
                {name: each.shape for name, each in (plan.inputs | plan.outputs).items()} | tensors
            )
        executed = sum(launch.executed for launch in plan.launches)
        for applies, limit, kind, fix in (
            (options.trace, MAX_INSTRUCTIONS_TRACED, "with events", "trace a smaller size"),
            (not options.timing_only, MAX_INSTRUCTIONS_WITH_VALUES, "with values", "use --timing-only"),
            (True, MAX_INSTRUCTIONS, "of any kind", "simulate a smaller size"),
        ):
            if applies and executed > limit:
                message = (
                    f"the program executes {executed:,} instructions; the limit for a run {kind} is {limit:,}"
                )
                raise bad_input("run-limit", message, fix)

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
        trace = Trace(self._config(), plan.sources, summary, hazards, notes)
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

    def _config(self) -> dict[str, Any]:
        chip, plan = self._chip, self._plan
        kept = ("seed", "timing_only", "reference", "keep_going", "poison_padding", "skip_ahead")
        config = {
            "program": plan.name,
            "chip": chip.name,
            "arch": chip.arch,
            **plan.settings,
            **{name: getattr(self._options, name) for name in kept},
            "inputs": {
                name: {"shape": each.shape, "format": each.format} for name, each in plan.inputs.items()
            },
            "outputs": {
                name: {"shape": each.shape, "format": each.format} for name, each in plan.outputs.items()
            },
            "overrides": {key: chip[key] for key in self._options.overrides if key in chip.parameters},
            "parameters": {key: chip[key] for key in chip.parameters},
        }
        plain: dict[str, Any] = _as_json(config)
        return plain

    def _misses(self, result: Result) -> list[Diagnostic]:
        options, misses = self._options, []
        if options.max_cycles is not None and result.cycles > options.max_cycles:
            message = f"the run takes {result.cycles:,} cycles, over the limit of {options.max_cycles:,}"
            misses.append(
                Diagnostic("error", "max-cycles", message, fix="`tensix-sim explain` shows what would help")
            )
        for name, accuracy in result.accuracy.items():
            if options.tolerance is not None and not accuracy.within(options.tolerance):
                error = (
                    "undefined (an infinity, a NaN or an all-zero reference)"
                    if accuracy.rel_rms is None
                    else f"{accuracy.rel_rms:.3g}"
                )
                message = (
                    f"the relative RMS error of '{name}' is {error}; the tolerance is {options.tolerance:g}"
                )
                misses.append(
                    Diagnostic(
                        "error", "tolerance", message, fix="`tensix-sim precision` names the worst line"
                    )
                )
        return misses


def _errors_first(findings: list[Diagnostic]) -> list[Diagnostic]:
    return sorted(findings, key=lambda found: found.severity != "error")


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


def _as_json(value: Any) -> Any:
    """`value` as it would come back from a JSON file. JSON has no infinity, so that is spelt out."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and value - value != 0:
        return str(value)
    try:
        return msgspec.json.decode(msgspec.json.encode(value))
    except TypeError:
        return repr(value)
