"""From whatever the user calls a program to launches that are ready to check and to run."""

import linecache
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tensix_sim import isa, metal
from tensix_sim.base.diagnostics import Location, bad_input, suggest
from tensix_sim.base.files import did_you_mean, files_in
from tensix_sim.chip import Chip
from tensix_sim.compiler import Schedule, compile_program
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.tensor import parse_memory
from tensix_sim.metal.launching import prepare_all, require_grid
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary, quantize
from tensix_sim.run.bundled import bundled_programs
from tensix_sim.run.kernel_files import as_programs, build_arguments, load_kernel_file, takes, users_code
from tensix_sim.run.options import Options, flag
from tensix_sim.run.tensors import Array, as_array, fit_shape

AnyProgram: TypeAlias = (
    str | os.PathLike[str] | isa.RowProgram | metal.Program | Sequence[metal.Program] | Callable[..., Any]
)
Arrays = dict[str, Array]
Shapes = Mapping[str, Sequence[int]]

_SUFFIXES = (".tasm", ".json", ".py")
_ALIKE = ("format", "pages", "page_bytes", "memory", "layout")  # in a tensor that launches share


@dataclass(frozen=True)
class Declared:
    """A tensor as the user gives or gets it."""

    shape: tuple[int, ...]
    format: Format
    default: Any = None


@dataclass
class Plan:
    name: str
    launches: list[Launch]
    inputs: dict[str, Declared]
    outputs: dict[str, Declared]
    settings: dict[str, Any]  # those in force, defaults included
    sources: dict[str, str]
    reference: Callable[[Arrays], Arrays] | None
    stage_inputs: Callable[[Arrays], Arrays] = dict
    collect_outputs: Callable[[Arrays], Arrays] = dict
    bound: isa.Bound | None = None
    remarks: list[str] = field(default_factory=list)  # on how it was compiled
    notes: list[str] = field(default_factory=list)  # for the report of a run

    @property
    def is_live(self) -> bool:
        return any(launch.is_live for launch in self.launches)


def find_program(program: str | os.PathLike[str]) -> Path:
    """The file that `program` names: a path, or the name of a bundled program."""
    path, bundled = Path(program), bundled_programs()
    if "\n" in str(program):
        fix = "for a program's text, pass tensix_sim.assemble(text)"
        raise bad_input("file-not-found", "a file or a bundled program's name cannot have several lines", fix)
    if path.suffix.lower() in _SUFFIXES and (os.path.exists(path) or path.parent.name):
        return path
    names = {Path(name).name: file for name, file in reversed(bundled.items())} | bundled
    if str(program) in names:
        return names[str(program)]
    if os.path.isfile(path):
        raise bad_input(
            "bad-file", "a program's name must end in .tasm, .json or .py", at=Location(str(path))
        )
    nearest = did_you_mean(path.name, [*names, *files_in(path.parent, _SUFFIXES)])
    fix = f"{nearest or 'check the name'} (`tensix-sim examples` lists the bundled programs)"
    raise bad_input("file-not-found", f"there is no file or bundled program '{program}'", fix)


def make_plan(program: AnyProgram, input_shapes: Shapes, chip: Chip, options: Options) -> Plan:
    if isinstance(program, str | os.PathLike):
        path = find_program(program)
        if path.suffix.lower() != ".py":
            return _row_plan(path.stem, isa.load_program(path), input_shapes, chip, options)
        build, reference = load_kernel_file(path)
        return _kernel_plan(str(path), build, reference, chip, options)
    if isinstance(program, isa.RowProgram):
        return _row_plan(Path(program.file).stem, program, input_shapes, chip, options)
    if not (callable(program) or isinstance(program, metal.Program | list | tuple)):
        fix = "give a file, a bundled program's name, a RowProgram, a metal.Program or a build function"
        raise bad_input("no-program", f"{reprlib.repr(program)} is not a program", fix)
    return _kernel_plan(None, program if callable(program) else lambda: program, None, chip, options)


def _row_plan(name: str, program: isa.RowProgram, input_shapes: Shapes, chip: Chip, options: Options) -> Plan:
    bound = isa.bind(program, options.defines, input_shapes, options.formats)
    for tensor in sorted(options.memory.keys() - bound.tensors.keys()):
        raise bad_input(
            "unknown-tensor", f"--memory: there is no tensor '{tensor}'", suggest(tensor, bound.tensors)
        )
    grid = options.cores(chip) or (1, 1)
    require_grid(grid, chip)
    precision: Any = (options.precision or bound.default_precision).lower()
    schedule = Schedule(
        precision=precision,
        fidelity=Fidelity.parse(options.fidelity or "HiFi4"),
        approx=bool(options.approx),
        full_sync=bool(options.full_sync),
        fuse=bool(options.fuse),
        sfpu_library=SfpuLibrary.parse(options.sfpu_library or "current"),
        grid=grid,
        block=options.block,
        depth=options.depth,
        k_block=options.k_block,
        memory={tensor: parse_memory(memory) for tensor, memory in options.memory.items()},
    )
    compiled = None if options.reference else compile_program(bound, chip, schedule)
    formats = {name: tensor.format for name, tensor in bound.tensors.items()}
    plan = Plan(
        name,
        list(map(_with_sfpu_library, prepare_all(compiled.launches, chip))) if compiled else [],
        {
            name: Declared(tensor.shape, tensor.format, tensor.default)
            for name, tensor in bound.inputs.items()
        },
        {name: Declared(tensor.shape, tensor.format) for name, tensor in bound.outputs.items()},
        {"defines": bound.defines, "formats": formats, **asdict(compiled.schedule if compiled else schedule)},
        {bound.file: bound.source},
        lambda inputs: isa.evaluate(bound, inputs),
        bound=bound,
    )
    if compiled:
        plan.stage_inputs, plan.collect_outputs = compiled.stage_inputs, compiled.collect_outputs
        plan.remarks = list(compiled.notes)
        if precision == "bf16" and not options.precision:
            plan.notes += _unused_bits(bound)
    return plan


def _unused_bits(bound: isa.Bound) -> list[str]:
    """`--format` does not change the precision, which follows the formats that the program declares."""
    return [
        f"'{name}' is fp32, but the arithmetic stays in bf16: add --precision fp32 or tf32 to use its bits."
        for name, tensor in bound.inputs.items()
        if tensor.format is Format.FP32
    ]


def _kernel_plan(
    file: str | None,
    build: Callable[..., Any],
    reference: Callable[..., Any] | None,
    chip: Chip,
    options: Options,
) -> Plan:
    passed = {
        "block": options.block,
        "depth": options.depth,
        "k_block": options.k_block,
        "grid": options.cores(chip),
    }
    for option in ("precision", "fuse", "formats", "memory", *passed):
        if options.given(option) and not (option in passed and takes(build, option)):
            fix = (
                f"give build() an argument `{option}`"
                if option in passed
                else "a kernel sets this itself; see -D"
            )
            message = f"{flag(option)} cannot apply to this hand-written kernel"
            raise bad_input("bad-option", message, fix, Location(file) if file else None)
    defines = {**options.defines, **{name: value for name, value in passed.items() if value is not None}}
    arguments = build_arguments(build, defines, file)
    overridden = _overridden_settings(options)
    with users_code(file):
        programs = as_programs(build(**arguments))
        prepared = map(_with_sfpu_library, prepare_all(programs, chip, **overridden))
        launches = list(map(_with_cxx_kernels, prepared, programs))
    inputs, outputs = declared_tensors(launches)
    first = launches[0]
    settings = {name: getattr(first.settings, name) for name in first.settings.__struct_fields__}
    return Plan(
        Path(file).stem if file else first.name or "kernel",
        launches,
        inputs,
        outputs,
        {"defines": arguments, **settings, "grid": first.grid},
        sources_of(launches),
        _users_reference(reference, inputs, outputs, file) if reference else None,
    )


def _with_sfpu_library(launch: Launch) -> Launch:
    if launch.settings.sfpu_library is SfpuLibrary.INSTALLED:
        from tensix_sim.cxx.sfpi.installed import use_installed_functions  # the others do without its imports

        use_installed_functions(launch)
    return launch


def _with_cxx_kernels(launch: Launch, program: metal.Program) -> Launch:
    if not program._cxx_kernels:
        return launch
    from tensix_sim.cxx.programs import with_kernels  # Python kernels do without its imports

    return with_kernels(launch, program._cxx_kernels)


def _overridden_settings(options: Options) -> dict[str, Any]:
    parsers: dict[str, Callable[[Any], Any]] = {
        "fidelity": Fidelity.parse,
        "sfpu_library": SfpuLibrary.parse,
        "approx": bool,
        "full_sync": bool,
    }
    return {name: parse(getattr(options, name)) for name, parse in parsers.items() if options.given(name)}


def declared_tensors(launches: Sequence[Launch]) -> tuple[dict[str, Declared], dict[str, Declared]]:
    """The inputs that no earlier launch makes, and the outputs."""
    seen: dict[str, metal.Tensor] = {}
    inputs, outputs = {}, {}
    for tensor in (tensor for launch in launches for tensor in launch.tensors):
        first = seen.setdefault(tensor.name, tensor)
        if any(getattr(first, each) != getattr(tensor, each) for each in _ALIKE):
            raise bad_input(
                "tensor-clash",
                f"tensor '{tensor.name}' is {tensor.format} {tensor.shape} in {tensor.memory} here, but "
                f"{first.format} {first.shape} in {first.memory} in an earlier launch",
                "launches share tensors by name: declare it alike, or rename one",
                tensor._declared,
            )
        if tensor.role == "output":
            outputs[tensor.name] = Declared(first.shape, first.format)
        elif tensor.role == "input" and first is tensor:
            inputs[tensor.name] = Declared(tensor.shape, tensor.format, tensor.default)
    return inputs, outputs


def sources_of(launches: Sequence[Launch]) -> dict[str, str]:
    streams = (stream for launch in launches for stream in launch.streams)
    files = {instr.site[0].file for stream in streams for instr in stream.instructions}
    return {file: "".join(linecache.getlines(file)) for file in sorted(files)}


def _users_reference(
    reference: Callable[..., Any], inputs: dict[str, Declared], outputs: dict[str, Declared], file: str | None
) -> Callable[[Arrays], Arrays]:
    def evaluate(arrays: Arrays) -> Arrays:
        stored = {name: np.array(quantize(array, inputs[name].format)) for name, array in arrays.items()}
        with users_code(file):
            answer = reference(stored)
            if not isinstance(answer, Mapping) and len(outputs) == 1:
                answer = dict.fromkeys(outputs, answer)
            if not isinstance(answer, Mapping) or not answer.keys() <= outputs.keys():
                fix = "return a dict of arrays, with keys from " + ", ".join(outputs)
                raise bad_input("bad-reference", "reference() must return the outputs by name", fix)
            return {
                name: fit_shape(name, as_array(array, name), outputs[name].shape)
                for name, array in answer.items()
            }

    return evaluate
