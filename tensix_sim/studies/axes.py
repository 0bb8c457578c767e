"""The keys that a sweep can vary, and what a value of each does to the options."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tensix_sim import isa
from tensix_sim.base.diagnostics import BadInput, bad_input, suggest
from tensix_sim.chip import load_chip, parameter_key
from tensix_sim.device import Capture
from tensix_sim.numerics import Fidelity, SfpuLibrary
from tensix_sim.run.kernel_files import load_kernel_file
from tensix_sim.run.options import Options
from tensix_sim.studies.model_subject import BY_ROLE, ModelSubject
from tensix_sim.studies.subject import Settings, Subject, merged, no_reference

_TABLES = {"D": "defines", "format": "formats", "memory": "memory"}
_WHOLE = ("block", "depth", "k-block", "seed", "batch", "context", "prefill")
_SWITCHES = ("approx", "full-sync", "no-fuse")
_FLAGS = (*_WHOLE, *_SWITCHES, "chip", "grid", "precision", "fidelity", "sfpu-library")
_BUILD_ARGUMENTS = ("block", "depth", "k-block", "grid")
_ROW_PROGRAMS_ONLY = ("precision", "no-fuse")
_TRUTH = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def changes_of(point: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a point sets. Raises `BadInput` for a value that its key cannot take."""
    return merged(*(_change(_spelt(key), value) for key, value in point.items()))


def _spelt(key: str) -> str:
    """A flag may be spelt as in Python: `k_block`."""
    return key if "." in key else key.replace("_", "-")


def _change(key: str, value: Any) -> Settings:
    table, dot, name = key.partition(".")
    if dot and table not in BY_ROLE:
        return {_TABLES[table]: {name: value}} if table in _TABLES else {"overrides": {key: value}}
    if key in _SWITCHES:
        if (on := _TRUTH.get(str(value).lower())) is None:
            raise bad_input("bad-option", f"{key} cannot be {value!r}; give true or false")
        return {"fuse": not on} if key == "no-fuse" else {key.replace("-", "_"): on}
    if key in _WHOLE and isinstance(value, str) and value.isdecimal() and len(value) <= 20:
        value = int(value)
    return {key.replace("-", "_"): value}


def require_valid(subject: Subject, keys: Iterable[str], accuracy: bool) -> None:
    """Refuse what would fail at every point: a key or a fixed option that the program cannot take."""
    if isinstance(subject, ModelSubject):
        return subject.require_valid(keys, accuracy)
    options, varied = Options.of(**subject.options), [_spelt(key) for key in keys]
    chip = load_chip(options.chip, options.overrides)
    options.cores(chip)
    Fidelity.parse(options.fidelity or "HiFi4")
    SfpuLibrary.parse(options.sfpu_library or "current")
    known, takes_any_define = _program_keys(subject, accuracy)
    known += chip.parameters
    fixed = [f"{table}.{name}" for table, option in _TABLES.items() for name in getattr(options, option)]
    fixed += [key for key in _BUILD_ARGUMENTS if options.given(key.replace("-", "_"))]
    for key in (*varied, *fixed):
        if varied.count(key) > 1:
            raise bad_input("bad-option", f"'{key}' is varied twice", "give all its values in one list")
        if not (parameter_key(key) in known or (takes_any_define and key.startswith("D."))):
            raise _unknown(key, known, subject)
    if isinstance(subject.program, isa.RowProgram) and not any(key.startswith("D.") for key in varied):
        isa.bind(subject.program, options.defines, subject.shapes, options.formats)


def _program_keys(subject: Subject, accuracy: bool) -> tuple[list[str], bool]:
    """The keys besides the chip's, and whether `build` takes any define at all."""
    program = subject.program
    if isinstance(program, isa.RowProgram):
        tensors = [tensor.name for tensor in (*program.inputs, *program.outputs)]
        defines = [f"D.{name}" for name in (*program.dims, *program.params)]
        places = [f"{table}.{name}" for table in ("format", "memory") for name in tensors]
        return [*_FLAGS, *defines, *places], False
    if isinstance(program, Capture):
        if accuracy:
            raise no_reference()
        return [], False
    build: Callable[..., Any] = program if callable(program) else lambda: None
    reference = None
    if isinstance(program, Path):
        build, reference = load_kernel_file(program)
    if accuracy and not reference:
        raise no_reference()
    arguments = inspect.signature(build).parameters
    refused = [
        *_ROW_PROGRAMS_ONLY,
        *(key for key in _BUILD_ARGUMENTS if key.replace("-", "_") not in arguments),
    ]
    keys = [key for key in _FLAGS if key not in refused] + [f"D.{name}" for name in arguments]
    return keys, any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())


def _unknown(key: str, known: list[str], subject: Subject) -> BadInput:
    is_kernel = not isinstance(subject.program, isa.RowProgram)
    if is_kernel and (key in _FLAGS or key.startswith(("format.", "memory."))):
        fix = "give build() an argument for it, and vary D.NAME"
        return bad_input("bad-option", f"'{key}' cannot apply to this hand-written kernel", fix)
    fix = f"did you mean 'D.{key}'?" if f"D.{key}" in known else suggest(key, known)
    return bad_input("unknown-key", f"{subject.name} has no key '{key}'", fix)
