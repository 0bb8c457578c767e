"""A model as the subject of a study: a trial times the whole of it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

from tensix_sim.base.diagnostics import BadInput, bad_input, suggest
from tensix_sim.chip import parameter_key
from tensix_sim.models import ROLES, Architecture, ModelReport, read_config, time_model
from tensix_sim.models.config import AnyConfig, names_a_model
from tensix_sim.models.settings import by_role
from tensix_sim.models.timing import Workload
from tensix_sim.run.bundled import bundled_programs
from tensix_sim.studies.subject import Outcome, Settings, Subject, Trial, merged

BY_ROLE = ("weights", "fidelity")
MODEL_OPTIONS = ("batch", "context", "prefill", "kv", *BY_ROLE)
_KEYS = (
    *(*MODEL_OPTIONS, *(f"{name}.{role}" for name in BY_ROLE for role in ROLES)),
    *(
        "chip",
        "grid",
        "precision",
        "approx",
        "sfpu-library",
        "block",
        "depth",
        "k-block",
        "full-sync",
        "no-fuse",
    ),
)


def is_model(given: object) -> bool:
    """Whether it is a model's config, as against a program."""
    if not isinstance(given, str | os.PathLike):
        return isinstance(given, Architecture | Mapping)
    is_bundled = str(given) in bundled_programs() or str(given).startswith(("kernels/", "faults/"))
    return not is_bundled and names_a_model(given)


def no_inputs() -> BadInput:
    return bad_input("bad-option", "-i cannot apply to a model", "it is timed without weights: leave it out")


@dataclass(frozen=True)
class ModelSubject(Subject):
    """Its options are those of `time_model`. A trial may also change `weights.ROLE` and `fidelity.ROLE`."""

    model: Architecture

    @classmethod
    def of(cls, program: object, inputs: Mapping[str, Any] | None, options: Settings) -> "ModelSubject":
        """The config is read once for all trials."""
        if inputs:
            raise no_inputs()
        given = {name: value for name, value in options.items() if name != "timing_only"}
        return cls("", _by_roles(given), {}, {}, read_config(cast(AnyConfig, program)))

    @property
    def name(self) -> str:
        return self.model.name

    def report(self, changes: Settings) -> ModelReport:
        return time_model(self.model, **merged(self.options, _by_roles(changes)))

    def outcome(self, trial: Trial) -> Outcome:
        report = self.report(trial.changes)
        operations = report.operations
        return Outcome(
            "ok",
            cycles=report.main.cycles,
            ns=report.ns,
            bottleneck=next(iter(report.main.limits)),
            l1_bytes=max(each.l1_bytes for each in operations),
            skipped_cycles=sum(each.skipped_cycles for each in operations),
            expected_error=report.expected_error,
            cautions=(*(f"{found.code}: {found.message}." for found in report.diagnostics), *report.notes),
            tokens_per_second_per_user=report.tokens_per_second_per_user,
            fits_in_dram=report.dram.fits,
        )

    def require_valid(self, keys: Iterable[str], accuracy: bool) -> None:
        """Refuse what would fail at every point of a sweep."""
        if accuracy:
            raise bad_input("bad-option", "--accuracy cannot apply to a model", "it is timed without weights")
        known = [*_KEYS, *Workload.of(self.model, **self.options).settings.chip.parameters]
        for key in keys:
            if parameter_key(key if "." in key else key.replace("_", "-")) not in known:
                raise bad_input("unknown-key", f"{self.name} has no key '{key}'", suggest(key, known))


def _by_roles(options: Settings) -> dict[str, Any]:
    """With `weights` and `fidelity` as mappings, which merge role by role."""
    layers = []
    for key, value in options.items():
        name, _, role = key.partition(".")
        layers.append({name: by_role(name, {role: value} if role else value) if name in BY_ROLE else value})
    return merged(*layers)
