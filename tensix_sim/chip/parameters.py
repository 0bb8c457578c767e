"""Chip parameters: what they mean, which values they take, and how they are overridden."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from tensix_sim.base.diagnostics import Location, bad_input, shown, suggest

Grade = Literal["documented", "measured", "derived", "fitted", "guess", "set"]

_Whole = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
_KINDS: dict[str, tuple[Any, str]] = {
    "count": (Annotated[int, msgspec.Meta(ge=1, le=10**12)], "a whole number from 1 to 10^12"),
    "amount": (_Whole, "a whole number from 0 to 10^12"),
    "cycles": (Annotated[float, msgspec.Meta(ge=0, le=1e9)], "a number from 0 to 10^9"),
    "rate": (Annotated[float, msgspec.Meta(ge=1e-6, le=1e12)], "a positive number from 10^-6 to 10^12"),
    "speed": (Annotated[float, msgspec.Meta(ge=1e-6)], "a positive number, or inf"),
    "month": (Annotated[int, msgspec.Meta(ge=200001, le=999912)], "a year and a month, such as 202506"),
    "list": (list[_Whole], "a list of whole numbers, such as [3, 7]"),
    "points": (
        list[Annotated[list[_Whole], msgspec.Meta(min_length=2, max_length=2)]],
        "a list of [x, y] pairs",
    ),
}
_OTHER_NAMES = {"sfpu.log": "sfpu.ln", "sfpu.log1p": "sfpu.ln1p"}
_DATED = re.compile(r"sfpu_(\d{4})_(\d\d)(\w*\.\w+)")


class Meaning(msgspec.Struct, frozen=True):
    kind: str
    unit: str
    about: str


class Parameter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    value: Any
    grade: Grade = "set"
    source: str = ""


@cache
def _meanings() -> dict[str, dict[str, Meaning]]:
    text = Path(__file__).with_name("parameters.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, dict[str, Meaning]])


def parameter_key(key: str) -> str:
    """The chip's own name for `key`, which may be Metalium's."""
    return _OTHER_NAMES.get(key, key)


def meaning(key: str) -> Meaning:
    table, _, name = ("sfpu_dated" if _DATED.fullmatch(key) else key).partition(".")
    return _meanings()[table].get(name) or _meanings()[table]["*"]


def is_speed_up(key: str, old: Any, new: Any) -> bool:
    """Whether `key` is a cost that falls or a rate that rises."""
    try:
        kind, change = meaning(parameter_key(key)).kind, float(new) - float(old)
    except (KeyError, TypeError, ValueError, OverflowError):  # not a number of the chip's
        return False
    return change < 0 if kind == "cycles" else change > 0 and kind in ("rate", "speed")


@dataclass(frozen=True)
class Chip:
    """`arch` names the chip whose arithmetic it has, and whose preset it was calibrated as."""

    name: str
    arch: str
    parameters: Mapping[str, Parameter]

    def __getitem__(self, key: str) -> Any:
        return self.parameters[key].value

    @property
    def grid(self) -> tuple[int, int]:
        """The columns and rows of cores that a program can use."""
        return min(self["grid.x"], len(self.workers("columns"))), min(
            self["grid.y"], len(self.workers("rows"))
        )

    @property
    def l1_free(self) -> int:
        """The bytes of L1 that are left for buffers and tensors."""
        return int(self["l1.bytes"] - self["l1.reserved_bytes"])

    @property
    def dram_speed(self) -> float:
        """What divides each `dram.*` cost to give it in the cores' cycles: DRAM has its own clock."""
        return float(self["speed.dram"] * self["clock.dram_mhz"] / self["clock.mhz"])

    @property
    def dram_bytes(self) -> int:
        return int(self["dram.banks"] * self["dram.bank_bytes"])

    def workers(self, lines: Literal["columns", "rows"]) -> list[int]:
        """The NoC coordinates of the columns or rows of workers that are not fused off."""
        return [line for line in self[f"grid.worker_{lines}"] if line not in self[f"grid.fused_{lines}"]]

    def with_parameters(self, changes: Mapping[str, Parameter], at: Location | None = None) -> "Chip":
        checked = dict(self._checked(key, parameter, at) for key, parameter in changes.items())
        if month := checked.get("software.month"):
            checked = self._costs_as_of(month.value, at) | checked
        # `sfpu.exp` stands for every form of exp: approximate, legacy, and so on.
        forms = {
            key: checked[plain]
            for key in self.parameters
            if key.startswith("sfpu_") and (plain := "sfpu." + key.partition(".")[2]) in checked
        }
        return replace(self, parameters={**self.parameters, **forms, **checked})

    def _costs_as_of(self, month: int, at: Location | None) -> dict[str, Parameter]:
        """The SFPU costs that differed in that month's library, each from the nearest dated table."""
        dated = list(filter(None, map(_DATED.fullmatch, sorted(self.parameters, reverse=True))))
        if any(self["software.month"] <= int(key[1] + key[2]) < month for key in dated):
            message = f"this chip already has the SFPU costs of {self['software.month']}"
            raise bad_input("bad-value", message, "set software.month on a preset", at)
        return {f"sfpu{key[3]}": self.parameters[key[0]] for key in dated if month <= int(key[1] + key[2])}

    def _checked(self, key: str, parameter: Parameter, at: Location | None) -> tuple[str, Parameter]:
        key = parameter_key(key)
        if key not in self.parameters:
            raise bad_input(
                "unknown-key", f"the chip has no parameter '{key}'", suggest(key, self.parameters), at
            )
        kind, wanted = _KINDS[meaning(key).kind]
        try:
            value = msgspec.convert(_plain(parameter.value), kind, strict=False)
        except (msgspec.ValidationError, ValueError, RecursionError):
            message = f"{key} cannot be {shown(parameter.value)}"
            raise bad_input("bad-value", message, f"give {wanted}", at) from None
        if isinstance(value, float) and math.isfinite(value) and value.is_integer():
            value = int(value)
        return key, msgspec.structs.replace(parameter, value=value)


def _plain(value: Any) -> Any:
    """A value from the command line or from numpy, in Python's own types."""
    if isinstance(value, str):
        is_list_or_hex = "[" in value or "0x" in value
        return tomllib.loads(f"value = {value}")["value"] if is_list_or_hex else float(value)
    return value.tolist() if hasattr(value, "tolist") else value
