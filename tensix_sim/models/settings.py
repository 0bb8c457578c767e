"""How a model is put on a chip: the formats and fidelities of its parts, and the options of every run."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from tensix_sim.base.diagnostics import bad_input, shown, suggest
from tensix_sim.chip import load_chip
from tensix_sim.metal.launching import require_grid
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary
from tensix_sim.run.options import Options, flag

ROLES = ("qkv", "out", "gate", "up", "down", "head")
DEFAULT = "default"
RUN_OPTIONS = (
    *("chip", "overrides", "grid", "precision", "approx", "sfpu_library", "skip_ahead"),
    *("block", "depth", "k_block", "full_sync", "fuse"),
)

ByRole: TypeAlias = str | Mapping[str, str] | Iterable[str] | None
"""`"bfp8"`, `["bfp8", "up=bfp4"]` or `{"default": "bfp8", "up": "bfp4"}`."""
_Choice = TypeVar("_Choice")


class Settings:
    """Checked settings. `options` are those of `simulate` that are in `RUN_OPTIONS`."""

    def __init__(
        self, weights: ByRole = None, fidelity: ByRole = None, kv: str | None = None, **options: Any
    ) -> None:
        given = Options.of(**options)
        for name in sorted(options.keys() - {*RUN_OPTIONS, "no_fuse"}):
            if given.given(name):
                raise bad_input("bad-option", f"{flag(name)} cannot apply to a model", "leave it out")
        self.chip = load_chip(given.chip, given.overrides)
        self.grid = given.cores(self.chip) or self.chip.grid
        require_grid(self.grid, self.chip)
        SfpuLibrary.parse(given.sfpu_library or "current")
        self.precision = (given.precision or "bf16").lower()
        self.activations = Format.BF16 if self.precision == "bf16" else Format.FP32
        self.weights = _completed(by_role("weights", weights), _float_format, "bf16")
        self.fidelity = _completed(by_role("fidelity", fidelity), Fidelity.parse, "HiFi4")
        self.kv = self.activations if kv is None else _float_format(kv)
        self._given = given

    @cached_property
    def run_options(self) -> dict[str, Any]:
        """For `simulate`."""
        given = {name: getattr(self._given, name) for name in RUN_OPTIONS if self._given.given(name)}
        return given | {"grid": self.grid, "precision": self.precision, "fidelity": self.fidelity[DEFAULT]}

    def to_json(self) -> dict[str, Any]:
        overrides = {key: str(self.chip[key]) for key in self._given.overrides if key in self.chip.parameters}
        chosen = {"weights": self.weights, "fidelity": self.fidelity, "kv": self.kv}
        return self.run_options | {"chip": self.chip.name, "overrides": overrides, **chosen}


def by_role(option: str, given: ByRole) -> dict[str, str]:
    """Any spelling as a mapping, with `DEFAULT` for the value that has no role. Later values win."""
    if isinstance(given, Mapping):
        pairs = [(str(role), str(value)) for role, value in given.items()]
    elif given is None or isinstance(given, Iterable):
        items = [given] if isinstance(given, str) else given or ()
        pairs = [
            (role if equals else DEFAULT, value)
            for role, equals, value in (str(item).rpartition("=") for item in items)
        ]
    else:
        raise bad_input("bad-option", f"--{option} cannot be {shown(given)}", "give VALUE or ROLE=VALUE")
    chosen = {role.strip().lower(): value.strip() for role, value in pairs}
    for role in sorted(chosen.keys() - {*ROLES, DEFAULT}):
        raise bad_input("unknown-role", f"--{option}: there is no role {shown(role)}", suggest(role, ROLES))
    return chosen


def _completed(chosen: Mapping[str, str], parse: Callable[[str], _Choice], usual: str) -> dict[str, _Choice]:
    return {role: parse(chosen.get(role, chosen.get(DEFAULT, usual))) for role in (DEFAULT, *ROLES)}


def _float_format(text: str) -> Format:
    if (fmt := Format.parse(text)) not in (Format.FP32, Format.BF16, Format.BFP8, Format.BFP4):
        message = f"a model's weights and cache cannot be in {fmt}"
        raise bad_input("bad-option", message, "choose from fp32, bf16, bfp8, bfp4")
    return fmt
