"""The options of a run, as `simulate` and the command line both take them."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from tensix_sim.base.diagnostics import bad_input, suggest
from tensix_sim.chip import Chip, parameter_key

PRECISIONS = ("bf16", "tf32", "fp32")
MAX_BLOCK = 65536

_BY_NAME = ("defines", "formats", "memory", "overrides", "expect")
_RANGES = {
    **dict.fromkeys(("block", "depth", "k_block"), (1, MAX_BLOCK)),
    "seed": (0, 2**64 - 1),
    "max_cycles": (1, 2**63),
}


@dataclass(frozen=True)
class Options:
    """None leaves a setting to the program or the compiler."""

    defines: Mapping[str, Any] = field(default_factory=dict)
    formats: Mapping[str, str] = field(default_factory=dict)
    memory: Mapping[str, str] = field(default_factory=dict)
    chip: str | os.PathLike[str] | Chip = "wormhole"
    overrides: Mapping[str, Any] = field(default_factory=dict)
    precision: str | None = None
    fidelity: str | None = None
    approx: bool | None = None
    full_sync: bool | None = None
    fuse: bool = True
    sfpu_library: str | None = None
    grid: tuple[int, int] | str | None = None
    block: int | None = None
    depth: int | None = None
    k_block: int | None = None
    seed: int = 0
    timing_only: bool = False
    reference: bool = False
    compare: bool = True
    trace: bool = False
    keep_going: bool = False
    poison_padding: bool = False
    poison: bool = False
    lock_step: bool = False
    skip_ahead: bool = True
    expect: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float | None = None
    max_cycles: int | None = None

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """Checked options. None means "not given", and `no_fuse=True` stands for `fuse=False`."""
        known = [option.name for option in fields(cls)]
        if given.pop("no_fuse", False):
            given["fuse"] = False
        for name in given.keys() - known:
            raise bad_input("unknown-option", f"there is no option '{name}'", suggest(name, known))
        options = cls(**{name: _checked(name, value) for name, value in given.items() if value is not None})
        options._check_combination()
        return options

    def _check_combination(self) -> None:
        clashes = {
            "timing_only": ("reference", "expect", "tolerance", "poison_padding", "poison"),
            "reference": ("trace", "max_cycles"),
        }
        for name, others in clashes.items():
            for other in others:
                if getattr(self, name) and self.given(other):
                    message = f"{flag(other)} cannot apply with {flag(name)}"
                    raise bad_input("bad-option", message, "leave one of the two out")

    def given(self, name: str) -> bool:
        """Whether the option differs from its default."""
        value = getattr(self, name)
        return bool(value) if isinstance(value, Mapping) else value is not getattr(Options, name)

    def cores(self, chip: Chip) -> tuple[int, int] | None:
        """The grid as columns and rows."""
        if self.grid is None:
            return None
        text = "x".join(map(str, self.grid)) if isinstance(self.grid, list | tuple) else str(self.grid)
        if text.lower() == "full":
            return chip.grid
        sizes = re.fullmatch(r"\s*(\d{1,6})\s*[xX,]\s*(\d{1,6})\s*", text)
        if not sizes or not (int(sizes[1]) and int(sizes[2])):
            raise bad_input(
                "bad-option", f"--grid cannot be {self.grid!r}", "give columns x rows, as in 8x8, or full"
            )
        return int(sizes[1]), int(sizes[2])


_SWITCHES = {option.name for option in fields(Options) if option.type in (bool, bool | None)}


def _checked(name: str, value: Any) -> Any:
    """An option's value, in Python's own types."""
    if name in _BY_NAME:
        named = by_name(value, name)
        return {parameter_key(key): item for key, item in named.items()} if name == "overrides" else named
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if name in _SWITCHES:
        if value not in (True, False):
            fix = "give True or False" + "; `tensix-sim run --trace FILE` saves one" * (name == "trace")
            raise bad_input("bad-option", f"{name} cannot be {value!r}", fix)
        return bool(value)
    if name == "precision" and str(value).lower() not in PRECISIONS:
        raise bad_input("bad-option", f"there is no precision '{value}'", suggest(str(value), PRECISIONS))
    if name == "tolerance" and not (isinstance(value, int | float) and 0 <= value < math.inf):
        raise bad_input("bad-option", f"--tolerance cannot be {value!r}", "give a share, such as 0.01")
    if name in _RANGES:
        low, high = _RANGES[name]
        if type(value) is not int or not low <= value <= high:
            fix = f"give a whole number from {low} to {high:,}"
            raise bad_input("bad-option", f"{flag(name)} cannot be {value!r}", fix)
    return value


def by_name(given: object, what: str) -> Mapping[str, Any]:
    """An argument that must map names to values. None stands for an empty one."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise bad_input("bad-option", f"{what} must be a dict of names", f'write {what}={{"NAME": ...}}')
    return given


def flag(option: str) -> str:
    """The command line's name for an option."""
    return {"fuse": "--no-fuse", "formats": "--format"}.get(option, "--" + option.replace("_", "-"))
