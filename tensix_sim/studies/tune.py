"""`tune`: the fastest precision, fidelity, grid, block, depth and k-block within a bound on the error."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from msgspec import Struct

from tensix_sim import isa
from tensix_sim.analysis.expected_error import ExpectedError
from tensix_sim.base.diagnostics import bad_input
from tensix_sim.chip import load_chip
from tensix_sim.numerics import Fidelity
from tensix_sim.run.options import PRECISIONS
from tensix_sim.run.plan import AnyProgram
from tensix_sim.run.result import Result
from tensix_sim.studies.subject import (
    Outcome,
    Settings,
    Subject,
    Trial,
    flags_of,
    grid_text,
    merged,
    no_reference,
    sizes_in_force,
)
from tensix_sim.studies.workers import Runner

_BLOCKS = (1, 2, 4, 8, 16, 32)
_DEPTHS = (1, 2, 3, 4, 8)
_K_BLOCKS = (1, 2, 4, 8, 16, 32)
_ARITHMETIC = ("precision", "fidelity")
_CLEAR_LEAD = 1.1
_VALUES_TRIED_AGAIN = 4  # the best of each setting, once another setting has moved


class _Point(NamedTuple):
    """None leaves a setting to the user's flags or to the program."""

    precision: str | None = None
    fidelity: str | None = None
    grid: str | None = None
    block: int | None = None
    depth: int | None = None
    k_block: int | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def moved(self, settings: Settings) -> "_Point":
        return _Point(**{**self._asdict(), **settings})


class Candidate(Struct):
    """`error` is the relative RMS error of the worst output, if measured. `flags` repeat the run."""

    settings: dict[str, Any]
    flags: list[str]
    cycles: int
    error: float | None
    l1_bytes: int
    ns: float | None
    expected_error: ExpectedError | None
    cautions: tuple[str, ...]


class Tuning(Struct):
    """`front` goes from the fastest setting to the most accurate. `best` is None if none meets the bound."""

    program: str
    max_error: float | None
    untuned_cycles: int
    runs: int
    front: list[Candidate]
    best: Candidate | None


def tune(
    program: AnyProgram,
    inputs: Mapping[str, str],
    options: Settings,
    max_error: float | None,
    progress: Callable[[float], None] | None = None,
) -> Tuning:
    """What `options` fix is not searched. `inputs` are files, so that flags can name them.

    With the option `timing_only` there is no `max_error`, and only the schedule is searched.
    """
    measured = not options.get("timing_only")
    _require_bound(max_error, measured)
    subject = Subject.of(program, inputs, merged(options, {"skip_ahead": False} if measured else {}))
    untuned = subject.run(Trial({}, values=measured))
    if measured and not untuned.accuracy:
        raise no_reference()
    axes = _axes(subject, untuned, measured)
    with Runner(subject) as runner:
        search = _Search(runner, axes, max_error, values_vary=not isinstance(subject.program, isa.RowProgram))
        search.run(_start(axes, untuned.config), progress or (lambda _: None))
    front = [
        Candidate(
            point.settings,
            flags_of(merged({"inputs": inputs}, options, point.settings)),
            outcome.cycles or 0,
            search.error(point) if measured else None,
            outcome.l1_bytes or 0,
            outcome.ns,
            outcome.expected_error,
            outcome.cautions,
        )
        for point in search.front()
        for outcome in [search.outcomes[point]]
    ]
    best = next((setting for setting in front if (setting.error or 0) <= (max_error or 0)), None)
    return Tuning(subject.name, max_error, untuned.cycles, search.runs + 1, front, best)


def _require_bound(max_error: float | None, measured: bool) -> None:
    if max_error is None and measured:
        fix = "add --max-error 0.01, say, or --timing-only to keep the arithmetic as it is"
        raise bad_input("usage", "--max-error is missing", fix)
    if max_error is not None and not measured:
        raise bad_input(
            "bad-option", "--max-error cannot apply with --timing-only", "leave one of the two out"
        )
    if max_error is not None and not 0 <= max_error < math.inf:
        raise bad_input("bad-option", f"--max-error cannot be {max_error}", "give a share, such as 0.01")


def _axes(subject: Subject, untuned: Result, measured: bool) -> dict[str, Sequence[Any]]:
    """The values to try of each setting that the program takes and the user has left open."""
    options = subject.options
    chip = load_chip(options.get("chip", "wormhole"), options.get("overrides"))
    sides = [sorted({most, *(1 << power for power in range(most.bit_length()))}) for most in chip.grid]
    axes: dict[str, Sequence[Any]] = {
        "precision": PRECISIONS,
        "fidelity": [fidelity.value for fidelity in reversed(Fidelity)],
        "grid": [grid_text(*grid) for grid in product(*sides)],
        "block": _BLOCKS,
        "depth": _DEPTHS,
        "k_block": _K_BLOCKS,
    }
    taken, fixed = {"fidelity", *sizes_in_force(subject, untuned.config)}, set(options)
    if not any(launch.multiplies for launch in untuned.summary.launches):
        fixed.add("k_block")
    if not measured:
        fixed.update(_ARITHMETIC)
    if isinstance(subject.program, isa.RowProgram):
        taken.add("precision")
    else:
        fixed.update(options.get("defines", ()))
    return {name: values for name, values in axes.items() if name in taken - fixed}


def _start(axes: Mapping[str, Sequence[Any]], config: Settings) -> _Point:
    in_force = {**config["defines"], **config, "grid": grid_text(*config["grid"])}
    return _Point().moved({name: in_force[name] for name in axes})


class _Search:
    """Measures the error of every arithmetic, finds a schedule for the leader, and times the rest on it.

    Of a compiled program's schedule only the k-block changes its values, so the rest is only timed. Any
    setting of a hand-written kernel may (`values_vary`). With no `max_error`, nothing is measured.
    """

    def __init__(
        self, runner: Runner, axes: Mapping[str, Sequence[Any]], max_error: float | None, values_vary: bool
    ) -> None:
        self._runner, self._max_error, self._values_vary = runner, max_error, values_vary
        self._arithmetic = {name: values for name, values in axes.items() if name in _ARITHMETIC}
        self._schedule = {name: values for name, values in axes.items() if name not in _ARITHMETIC}
        self._errors: dict[tuple[Any, ...], float | None] = {}
        self.outcomes: dict[_Point, Outcome] = {}

    @property
    def runs(self) -> int:
        return len(self.outcomes)

    def error(self, point: _Point) -> float:
        error = 0.0 if self._max_error is None else self._errors.get(self._values_key(point))
        return math.inf if error is None else error

    def run(self, start: _Point, progress: Callable[[float], None]) -> None:
        choices = [
            dict(zip(self._arithmetic, each, strict=True)) for each in product(*self._arithmetic.values())
        ]
        points = [start.moved(choice) for choice in choices]
        self._try(points)
        # Of those that give the same error at the same cost, the first stands for all.
        distinct = {(self.error(point), self._cycles(point)): point for point in reversed(points)}.values()
        rivals = [point for point in distinct if not self._outclassed(point, distinct)]
        leader, descended = min(rivals, key=self._rank), set[_Point]()
        while leader not in descended:
            progress(1 - 0.7 ** (len(descended) + 1))
            tuned = self._descend(leader)
            schedule = {name: getattr(tuned, name) for name in self._schedule}
            self._try(rival.moved(schedule) for rival in rivals)
            descended |= {leader, tuned}
            leader = min(tuned, *self.outcomes, key=self._rank)

    def _outclassed(self, point: _Point, others: Iterable[_Point]) -> bool:
        """Whether another is as accurate, and so much faster that no schedule will turn that round."""
        return any(
            self.error(other) <= self.error(point) and self._cycles(other) * _CLEAR_LEAD < self._cycles(point)
            for other in others
        )

    def _rank(self, point: _Point) -> tuple[float, ...]:
        """The fastest within the bound comes first, or else the most accurate."""
        error = self.error(point) if self.outcomes[point].cycles else math.inf
        return max(error, self._max_error or 0), *self._cost(point)

    def front(self) -> list[_Point]:
        """The points that no other beats in both speed and accuracy, the fastest first."""
        front: list[_Point] = []
        for point in sorted(self.outcomes, key=lambda p: (self._cycles(p), self.error(p), self._cost(p))):
            if self.outcomes[point].cycles and self.error(point) < (
                self.error(front[-1]) if front else math.inf
            ):
                front.append(point)
        return front

    def _descend(self, point: _Point) -> _Point:
        """Take the best value of one setting after another, until none changes."""
        before = None
        while point != before:
            before = point
            for name, values in self._schedule.items():
                line = {value: point.moved({name: value}) for value in values}
                self._try(line.values())
                point = min(point, *line.values(), key=self._rank)
                ranked = sorted(zip(map(self._rank, line.values()), line, strict=True))
                self._schedule[name] = [value for _, value in ranked[:_VALUES_TRIED_AGAIN]]
        return point

    def _try(self, points: Iterable[_Point]) -> None:
        new = [point for point in dict.fromkeys(points) if point not in self.outcomes]
        trials = [
            Trial(point.settings, self._max_error is not None and self._values_key(point) not in self._errors)
            for point in new
        ]
        for point, trial, outcome in zip(new, trials, self._runner.outcomes(trials), strict=True):
            self.outcomes[point] = outcome
            if trial.values and outcome.cycles:
                self._errors[self._values_key(point)] = outcome.rel_rms

    def _values_key(self, point: _Point) -> tuple[Any, ...]:
        return point if self._values_vary else (point.precision, point.fidelity, point.k_block)

    def _cycles(self, point: _Point) -> float:
        return self.outcomes[point].cycles or math.inf

    def _cost(self, point: _Point) -> tuple[float, int, int]:
        """Cycles first; among equals, the fewest cores and the least L1."""
        cores = math.prod(map(int, (point.grid or "1").split("x")))
        return self._cycles(point), cores, self.outcomes[point].l1_bytes or 0
