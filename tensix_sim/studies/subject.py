"""The program that a study varies, one trial of it, and the flags that repeat a trial."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tensix_sim import isa
from tensix_sim.analysis.accuracy import Accuracy
from tensix_sim.analysis.expected_error import ExpectedError
from tensix_sim.analysis.plan_changes import Outline, outline
from tensix_sim.base.diagnostics import BadInput, KernelFault, TensixError, bad_input
from tensix_sim.device.capture import Capture
from tensix_sim.device.run import capture_for_study, options_for, replay
from tensix_sim.run.options import flag
from tensix_sim.run.plan import AnyProgram, Arrays, Shapes, find_program
from tensix_sim.run.result import Result
from tensix_sim.run.simulator import Simulator, read_arrays, shapes_of

Settings = Mapping[str, Any]
"""Options of `simulate`."""

_PAIR_FLAGS = {
    "inputs": "-i",
    "defines": "-D",
    "formats": "--format",
    "memory": "--memory",
    "overrides": "--set",
}
_OFF_FLAGS = {"fuse": "--no-fuse", "skip_ahead": "--no-skip"}


class Trial(NamedTuple):
    """Changes to the subject's options, and whether to compute values and measure their error."""

    changes: Settings
    values: bool = False


class Outcome(msgspec.Struct, frozen=True):
    """`status` is that of `run`, or "crashed". The measures of accuracy are those of the worst output."""

    status: str
    reason: str | None = None
    cycles: int | None = None
    ns: float | None = None
    bottleneck: str | None = None
    l1_bytes: int | None = None
    skipped_cycles: int | None = None
    rel_rms: float | None = None
    pcc: float | None = None
    max_ulp: float | None = None
    plan: Outline = {}
    expected_error: ExpectedError | None = None
    cautions: tuple[str, ...] = ()  # the run's warnings, and its notes on the cycles
    tokens_per_second_per_user: float | None = None  # this and the next are a model's
    fits_in_dram: bool | None = None


@dataclass(frozen=True)
class Subject:
    """`arrays` may be left empty where no trial needs values, so that workers are sent only the shapes."""

    program: AnyProgram | Capture
    options: Settings
    shapes: Shapes
    arrays: Arrays

    @classmethod
    def of(cls, program: AnyProgram, inputs: Mapping[str, Any] | None, options: Settings) -> "Subject":
        """Read the inputs, and a row program, once for all trials."""
        if isinstance(program, str | os.PathLike):
            if capture := capture_for_study(program, options):
                if inputs:
                    raise bad_input("bad-option", "-i cannot apply to a ttnn script", "load them in it")
                return cls(capture, options_for(capture, options), {}, {})
            path = find_program(program)
            program = path if path.suffix.lower() == ".py" else isa.load_program(path)
        arrays = read_arrays(inputs or {})
        return cls(program, options, shapes_of(arrays), arrays)

    @property
    def name(self) -> str:
        if isinstance(self.program, Capture):
            return Path(self.program.script).stem
        file = self.program.file if isinstance(self.program, isa.RowProgram) else self.program
        return Path(file).stem if isinstance(file, str | Path) else "kernel"

    def run(self, trial: Trial) -> Result:
        options = merged(self.options, trial.changes, {"timing_only": not trial.values})
        if isinstance(self.program, Capture):
            return replay(self.program, **options).require_ok()
        blanks = {name: np.broadcast_to(np.float32(0), shape) for name, shape in self.shapes.items()}
        return Simulator(self.program, self.shapes, **options).run(self.arrays or blanks)

    def outcome(self, trial: Trial) -> Outcome:
        return outcome_of(self.run(trial))

    def attempt(self, trial: Trial) -> Outcome:
        """A trial that fails has an outcome too."""
        try:
            return self.outcome(trial)
        except TensixError as error:
            return failed(error)
        except Exception as error:  # running out of memory, say, must not cost the other trials
            return Outcome("crashed", f"{type(error).__name__}: {error}")


def outcome_of(result: Result) -> Outcome:
    summary = result.summary
    worst = max(result.accuracy.values(), key=_badness, default=None)
    return Outcome(
        "ok",
        cycles=summary.cycles,
        ns=summary.ns,
        bottleneck=summary.bottleneck,
        l1_bytes=summary.l1_bytes,
        skipped_cycles=summary.skipped_cycles,
        rel_rms=worst.rel_rms if worst else None,
        pcc=worst.pcc if worst else None,
        max_ulp=worst.max_ulp if worst else None,
        plan=outline(result.trace),
        expected_error=result.expected_error,
        cautions=(
            *(
                f"{found.code}: {found.message}."
                for found in result.diagnostics
                if found.severity == "warning"
            ),
            *result.trace.notes,
        ),
    )


def _badness(accuracy: Accuracy) -> float:
    return np.inf if accuracy.rel_rms is None else accuracy.rel_rms


def failed(error: TensixError) -> Outcome:
    first = next(found for found in error.diagnostics if found.severity == "error")
    return Outcome(
        "fault" if isinstance(error, KernelFault) else "bad_input", f"{first.code}: {first.message}"
    )


def no_reference() -> BadInput:
    return bad_input(
        "no-reference",
        "the error cannot be measured: the kernel has no reference",
        "define reference(inputs) in the kernel file",
    )


def merged(*layers: Settings) -> dict[str, Any]:
    """Later layers win, name by name within `defines` and the like, as later flags do."""
    options: dict[str, Any] = {}
    for name, value in (item for layer in layers for item in layer.items()):
        options[name] = {**(options.get(name) or {}), **value} if isinstance(value, Mapping) else value
    return options


def flags_of(options: Settings) -> list[str]:
    """The flags of `tensix-sim run` that give these options. `inputs` names the input files."""
    flags = []
    for name, value in options.items():
        if name in _PAIR_FLAGS:
            flags += [word for key, item in value.items() for word in (_PAIR_FLAGS[name], f"{key}={item}")]
        elif name in _OFF_FLAGS:
            flags += [_OFF_FLAGS[name]] * (not value)
        elif isinstance(value, bool):
            flags += [flag(name)] * value
        elif value is not None:
            flags += [flag(name), str(value)]
    return flags


def sizes_in_force(subject: Subject, config: Settings) -> dict[str, Any]:
    """Of block, depth, k_block and grid, those that the program takes, as a run's `config` has them."""
    taken = config if isinstance(subject.program, isa.RowProgram) else config["defines"]
    sizes = {name: taken[name] for name in ("block", "depth", "k_block") if type(taken.get(name)) is int}
    return sizes | ({"grid": tuple(config["grid"])} if "grid" in taken else {})


def grid_text(columns: int, rows: int) -> str:
    return f"{columns}x{rows}"
