"""`sweep`: every combination of some values, each simulated as a point of its own."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice, product
from numbers import Integral
from pathlib import Path
from typing import Any, cast

import msgspec

from tensix_sim.analysis.expected_error import ExpectedError
from tensix_sim.analysis.plan_changes import is_faster_chip, plan_changes, remark
from tensix_sim.base.diagnostics import BadInput, bad_input
from tensix_sim.base.files import cache_folder
from tensix_sim.chip import load_chip
from tensix_sim.models.config import AnyConfig
from tensix_sim.run.plan import AnyProgram
from tensix_sim.studies.axes import changes_of, require_valid
from tensix_sim.studies.cluster import require_dask, run_on_cluster
from tensix_sim.studies.journal import Journal, digest, study_digest
from tensix_sim.studies.model_subject import ModelSubject, is_model
from tensix_sim.studies.subject import Outcome, Subject, Trial, failed
from tensix_sim.studies.workers import Finished, Pool, run_here

SCHEMA = 1
MAX_POINTS = 10_000
MAX_WORKERS = 256
_TIMING = ("cycles", "ns", "bottleneck", "l1_bytes")
_OF_MODELS = ("tokens_per_second_per_user", "fits_in_dram")
_ACCURACY = ("rel_rms", "pcc", "max_ulp")
_STATE = ("skipped_cycles", "status", "reason")
_RUN_ONLY = ("reference", "trace", "keep_going", "expect", "compare")
_NEED_VALUES = ("tolerance", "poison_padding")

Row = dict[str, Any]


@dataclass(frozen=True)
class Sweep:
    """One row for each point, the last key varying fastest. `resumed` of them came from a journal."""

    program: str
    varied: tuple[str, ...]
    columns: tuple[str, ...]
    rows: list[Row]
    resumed: int
    expected_errors: tuple[ExpectedError, ...] = ()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    @property
    def fastest(self) -> list[Row]:
        """The rows that take the least time."""
        least = min((row["ns"] for row in self if row["status"] == "ok"), default=None)
        return [row for row in self if row["status"] == "ok" and row["ns"] == least]

    @property
    def has_one_clock(self) -> bool:
        """Whether cycles rank the points as time does."""
        return len({f"{row['ns'] / row['cycles']:.9g}" for row in self if row["cycles"]}) <= 1

    def to_json(self) -> dict[str, Any]:
        """The object that `tensix-sim sweep --json` prints."""
        report: dict[str, Any] = msgspec.to_builtins(self, enc_hook=str)
        return {"schema": SCHEMA, "status": "ok", "diagnostics": [], **report}

    def _repr_html_(self) -> str:
        from tensix_sim.views.sweep import sweep_html

        return sweep_html(self)


def sweep(
    program: AnyProgram | AnyConfig,
    vary: Mapping[str, Iterable[Any]],
    inputs: Mapping[str, Any] | None = None,
    *,
    accuracy: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    journal: str | os.PathLike[str] | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Sweep:
    """Simulate every combination of `vary`, such as `{"block": [1, 4], "D.cols": [512, 1024]}`.

    `program`, `inputs` and `options` are as for `simulate`; values are computed only with `accuracy`.
    For a model's config, the options are those of `time_model`.
    Points run on `workers` processes (one a core; 0 for this process), or on the Dask cluster at `scheduler`.
    An interrupted call resumes when it is made again. `journal` names a file that keeps the points for good.

    A point that fails is a row with its `reason`. Raises `BadInput` for what would fail at every point.
    """
    axes = _axes(vary)
    points, sizes = [dict(zip(vary, each, strict=True)) for each in product(*axes)], list(map(len, axes))
    _require_settings(accuracy, workers, scheduler, options)
    of_model = is_model(program)
    subject = (ModelSubject if of_model else Subject).of(cast(AnyProgram, program), inputs, options)
    require_valid(subject, vary, accuracy)
    trials, outcomes = _trials(subject, points, accuracy)
    names = {number: digest(trial.changes) for number, trial in trials.items()}
    kept = _journal(journal, study_digest(subject, accuracy), names)
    earlier = {
        number: kept.finished[name] for number, name in names.items() if kept and name in kept.finished
    }
    outcomes |= earlier

    waiting = [number for number in trials if number not in outcomes]
    sent = subject if accuracy else replace(subject, arrays={})
    with closing(_run(sent, [trials[number] for number in waiting], workers, scheduler)) as finished:
        for place, outcome in finished:
            number = waiting[place]
            outcomes[number] = outcome
            if kept and outcome.status != "crashed":  # a crash may not be the point's fault
                kept.add(names[number], points[number], outcome)
            if progress:
                progress(len(outcomes) / len(points))
    if kept and journal is None:
        kept.remove()

    measures = (*(_OF_MODELS * of_model), *_TIMING, *(_ACCURACY if accuracy else ()), *_STATE)
    rows = [
        point
        | {measure: getattr(outcomes[number], measure) for measure in measures}
        | _error_columns(outcomes[number].expected_error)
        | {"remark": _remark(number, points, sizes, outcomes), "cautions": list(outcomes[number].cautions)}
        for number, point in enumerate(points)
    ]
    errors = tuple(dict.fromkeys(filter(None, (outcomes[k].expected_error for k in range(len(points))))))
    return Sweep(subject.name, tuple(vary), tuple(rows[0]), rows, len(earlier), errors)


def _error_columns(error: ExpectedError | None) -> Row:
    return {"expected_error": error and error.median, "error_family": error and error.family}


def _remark(number: int, points: list[Row], sizes: list[int], outcomes: Mapping[int, Outcome]) -> str | None:
    """On the step from the point before it along one key: the fastest-varying key that has such a step."""
    point, outcome, stride = points[number], outcomes[number], 1
    for key, size in reversed(list(zip(point, sizes, strict=True))):
        if number // stride % size and outcome.ns and (before := outcomes[number - stride]).ns:
            old, new = points[number - stride][key], point[key]
            replanned = plan_changes(before.plan, outcome.plan, changes_of({key: new}))
            if said := remark(replanned, is_faster_chip({key: (old, new)}), outcome.ns > (before.ns or 0)):
                return f"against {key}={old}, {said}"
        stride *= size
    return None


def _axes(vary: Mapping[str, Iterable[Any]]) -> list[list[Any]]:
    if not (isinstance(vary, Mapping) and vary):
        raise bad_input("bad-option", "there is nothing to vary", "give a key and its values: block=1,2,4")
    axes = []
    for key, values in vary.items():
        is_list = isinstance(key, str) and isinstance(values, Iterable) and not isinstance(values, str)
        axes.append([_plain(value) for value in islice(values, MAX_POINTS + 1)] if is_list else [])
        if not axes[-1]:
            raise bad_input("bad-option", f"'{key}' needs a list of values, not {values!r:.40}")
    if math.prod(map(len, axes)) > MAX_POINTS:
        raise bad_input("limit", f"the sweep has more than {MAX_POINTS:,} points", "split it, or thin it out")
    return axes


def _plain(value: Any) -> Any:
    """Without numpy's types, and with an infinity spelt out, as JSON has none."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _require_settings(accuracy: bool, workers: int | None, scheduler: str | None, options: Row) -> None:
    for name in filter(options.__contains__, _RUN_ONLY):
        raise bad_input("bad-option", f"the option '{name}' cannot apply to a sweep", "leave it out")
    if accuracy and options.get("timing_only"):
        raise bad_input(
            "bad-option", "--accuracy cannot apply with --timing-only", "leave one of the two out"
        )
    for name in filter(options.get, () if accuracy else _NEED_VALUES):
        raise bad_input("bad-option", f"the option '{name}' needs values", "add accuracy=True")
    if workers is not None and not (isinstance(workers, Integral) and 0 <= workers <= MAX_WORKERS):
        raise bad_input("bad-option", f"--workers cannot be {workers!r}", f"give 0 to {MAX_WORKERS}")
    if scheduler is not None:
        if workers is not None:
            raise bad_input(
                "bad-option", "--workers cannot apply with --scheduler", "leave one of the two out"
            )
        require_dask(scheduler)


def _trials(
    subject: Subject, points: list[Row], accuracy: bool
) -> tuple[dict[int, Trial], dict[int, Outcome]]:
    """By the point's number: those to run, and the outcomes of those whose values are refused at once."""
    trials, refused, chips = {}, {}, {}
    for number, point in enumerate(points):
        try:
            changes = changes_of(point)
            # A chip file is read here: workers may not see it, and the journal must notice an edit.
            chip = changes.get("chip") or subject.options.get("chip") or "wormhole"
            if (name := id(chip)) not in chips:
                chips[name] = load_chip(chip)
            trials[number] = Trial({**changes, "chip": chips[name]}, accuracy)
        except BadInput as error:
            refused[number] = failed(error)
    return trials, refused


def _journal(path: str | os.PathLike[str] | None, study: str | None, names: dict[int, str]) -> Journal | None:
    if path is None:
        folder = cache_folder("sweeps") if study else None
        return (
            Journal(folder / f"{digest([study, *names.values()])[:32]}.jsonl", study)
            if folder and study
            else None
        )
    if study is None:
        raise bad_input("bad-option", "a journal needs the program's text", "give the program as a file")
    return Journal(Path(path), study)


def _run(subject: Subject, trials: Sequence[Trial], workers: int | None, scheduler: str | None) -> Finished:
    if scheduler is not None:
        yield from run_on_cluster(scheduler, subject, trials)
    elif workers == 0:
        yield from run_here(subject, trials)
    else:
        with Pool(workers) as pool:
            yield from pool.run(subject, trials)
