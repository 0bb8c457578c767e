"""`explain` for a model: what limits it, and what each change would buy, found by timing it again."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

import msgspec
from msgspec import Struct

from tensix_sim.models import ROLES, ModelReport
from tensix_sim.models.config import AnyConfig
from tensix_sim.models.settings import DEFAULT
from tensix_sim.models.timing import Workload
from tensix_sim.numerics import Fidelity, Format
from tensix_sim.studies.explain import UNITS, WORTH_ADVISING, Change, Refused
from tensix_sim.studies.model_subject import BY_ROLE, ModelSubject
from tensix_sim.studies.subject import Settings, Trial, flags_of, grid_text, merged
from tensix_sim.studies.workers import Runner

LIMITS = {
    "dram": "DRAM",
    "noc": "NoC",
    "latency": "latency",
    **{thread: f"{thread} thread" for thread in ("reader", "unpack", "math", "pack", "writer")},
}
_UNITS_OF = {"noc": ("noc",), "unpack": ("unpack",), "math": ("fpu", "sfpu"), "pack": ("pack",)}
_WORTH_TRYING = 0.1  # each trial times the whole model, so a unit is tried only if it limits this share


class ModelWhatIf(Struct):
    """`flags` repeat the run with `tensix-sim model`, and `change` is the part of them that is new."""

    label: str
    kind: str
    flags: list[str]
    change: list[str]
    cycles: int
    ns: float
    tokens_per_second_per_user: float
    speedup: float


class ModelExplanation(Struct):
    report: ModelReport
    what_if: list[ModelWhatIf]
    not_possible: list[Refused]
    advice: str

    def to_json(self) -> dict[str, Any]:
        own: dict[str, Any] = msgspec.to_builtins(self)
        del own["report"]
        limits = self.report.main.limits
        return self.report.to_json() | {"bottleneck": next(iter(limits)), "limits": limits, **own}


def explain_model(
    config: AnyConfig, options: Settings, progress: Callable[[float], None] | None = None
) -> ModelExplanation:
    """`options` are those of `time_model`. The speed-ups are the prefill's, if there is one."""
    subject = ModelSubject.of(config, None, options)
    report = subject.report({})
    changes, done = [*_chips(subject, report), *_cheaper(report)], count(1)
    with Runner(subject, lambda: progress and progress(next(done) / len(changes))) as runner:
        outcomes = runner.outcomes([Trial(change.options) for change in changes])
    rows, refused = [], []
    for change, outcome in zip(changes, outcomes, strict=True):
        if outcome.cycles and outcome.ns and outcome.tokens_per_second_per_user:
            flags, new = _flags(merged(subject.options, change.options)), _flags(change.options)
            times = outcome.cycles, outcome.ns, outcome.tokens_per_second_per_user
            rows.append(ModelWhatIf(change.label, change.kind, flags, new, *times, report.ns / outcome.ns))
        else:
            refused.append(Refused(change.label, outcome.reason or outcome.status))
    rows.sort(key=lambda row: row.ns)
    return ModelExplanation(report, rows, refused, _advice(report, rows))


def _chips(subject: ModelSubject, report: ModelReport) -> Iterator[Change]:
    settings = Workload.of(subject.model, **subject.options).settings
    chip, (columns, rows) = settings.chip, settings.grid
    limits = [limit for limit, share in report.main.limits.items() if share >= _WORTH_TRYING]
    for unit in ("dram", *(unit for limit in limits for unit in _UNITS_OF.get(limit, ()))):
        if math.isfinite(speed := chip[key := f"speed.{unit}"]):
            yield Change(f"{UNITS[unit]} twice as fast", "chip", {"overrides": {key: 2 * speed}})
    grid = {"grid": grid_text(*chip.grid)}
    if (columns, rows) != chip.grid:
        yield Change(f"the whole chip ({grid['grid']})", "schedule", grid)
    else:
        wider = {
            "overrides": {"grid.x": 2 * columns},
            **({"grid": "full"} if "grid" in subject.options else {}),
        }
        yield Change(f"twice the cores ({grid_text(2 * columns, rows)})", "chip", wider)
    yield Change("twice the cores' clock", "chip", {"overrides": {"clock.mhz": 2 * chip["clock.mhz"]}})


def _cheaper(report: ModelReport) -> Iterator[Change]:
    weights, fidelity = (report.config[name] for name in BY_ROLE)
    for fmt in (Format.BFP8, Format.BFP4):
        if larger := [role for role in weights if weights[role].tile_bytes > fmt.tile_bytes]:
            yield Change(f"all weights in {fmt} or less", "accuracy", {"weights": _set(weights, larger, fmt)})
            break
    for level in (Fidelity.HIFI2, Fidelity.LOFI):
        if higher := [role for role in fidelity if fidelity[role].phases > level.phases]:
            yield Change(f"lower fidelity ({level})", "accuracy", {"fidelity": _set(fidelity, higher, level)})
            break
    cache_matters = sum(each.share for each in report.operations if each.name == "attention") >= _WORTH_TRYING
    if report.decode and cache_matters and not report.config["kv"].is_block:
        yield Change("the cache in bfp8", "accuracy", {"kv": Format.BFP8.value})


def _set(values: Mapping[str, object], roles: list[str], value: str) -> dict[str, str]:
    """Gives `roles` the value, naming only those that would not follow the default."""
    named = [role for role in roles if role not in ROLES or values[role] != values[DEFAULT]]
    return dict.fromkeys(named, str(value))


def _flags(options: Settings) -> list[str]:
    flags = flags_of({name: value for name, value in options.items() if name not in BY_ROLE})
    for name in BY_ROLE:
        for role, value in options.get(name, {}).items():
            flags += [f"--{name}", value if role == DEFAULT else f"{role}={value}"]
    return flags


def _advice(report: ModelReport, rows: list[ModelWhatIf]) -> str:
    limit, share = next(iter(report.main.limits.items()))
    cause = f"Operations limited by {LIMITS[limit]} take {share:.0%} of the time"
    gains = [row for row in rows if row.speedup >= WORTH_ADVISING]
    best = {row.kind == "chip": row for row in reversed(gains)}
    parts = [cause + "."]
    if row := best.get(True):
        parts.append(f"Of the changes to the chip, {row.label} buys most: {row.speedup:.2f} times the speed.")
    if row := best.get(False):
        price = ", if the accuracy is still enough" * (row.kind == "accuracy")
        parts.append(f"On this chip, {' '.join(row.change)} makes it {row.speedup:.2f} times as fast{price}.")
    return " ".join(parts if gains else [*parts, "No change that was tried helps."])
