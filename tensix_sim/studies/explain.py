"""`explain`: what set a run's length, and what each possible change would buy, found by simulating it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from msgspec import Struct

from tensix_sim.analysis.critical_path import PathPart, bottleneck_parts, path_parts
from tensix_sim.analysis.expected_error import ExpectedError, expected_error
from tensix_sim.analysis.plan_changes import outline, plan_changes, remark
from tensix_sim.analysis.roofline import Roofline, roofline
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.chip import Chip, load_chip
from tensix_sim.numerics import Fidelity
from tensix_sim.run.limits import MAX_INSTRUCTIONS_TRACED
from tensix_sim.run.options import MAX_BLOCK, Options
from tensix_sim.run.plan import AnyProgram
from tensix_sim.studies.subject import Settings, Subject, Trial, flags_of, grid_text, merged, sizes_in_force
from tensix_sim.studies.workers import Runner
from tensix_sim.trace.model import Trace

UNITS = {"dram": "DRAM", "noc": "NoC", "unpack": "unpack", "fpu": "FPU", "sfpu": "SFPU", "pack": "pack"}
WORTH_ADVISING = 1.03
_NO_EVENTS = (
    f"the run is past the {MAX_INSTRUCTIONS_TRACED:,} instructions for which events are kept, so this is "
    "the bottleneck thread's own time, and its waits for other threads are not followed"
)


class Change(NamedTuple):
    label: str
    kind: str  # "chip", "schedule" or "accuracy": what it changes, and so what it costs
    options: Settings


class WhatIf(Struct):
    """`flags` repeat the run, and `change` is the part of them that is new.

    `remark` says how the plan changed, or why a faster chip gave a slower run.
    """

    label: str
    kind: str
    flags: list[str]
    change: list[str]
    cycles: int
    speedup: float
    ns: float | None
    remark: str | None


class Refused(Struct):
    label: str
    reason: str


class Explanation(Struct):
    """`critical_path_note` says how the path was estimated, where it could not be followed."""

    chip: str
    cycles: int
    ns: float
    bottleneck: str
    skipped_cycles: int
    critical_path: list[PathPart]
    critical_path_by_unit: dict[str, int]
    critical_path_note: str | None
    what_if: list[WhatIf]
    not_possible: list[Refused]
    roofline: Roofline
    advice: str
    expected_error: ExpectedError | None


def explain(
    program: AnyProgram,
    inputs: Mapping[str, str],
    options: Settings,
    progress: Callable[[float], None] | None = None,
) -> tuple[Explanation, Trace]:
    """The explanation, and the run that it explains. `inputs` are files, so that flags can name them."""
    subject = Subject.of(program, inputs, options)
    trace = _baseline(subject)
    summary, followed = trace.summary, trace.events is not None
    changes = list(_changes(subject, trace))
    # Beside a run that was simulated in full, a change is too: a gain must not be the error of skipping.
    exact = {"skip_ahead": False} if followed and not options.get("timing_only") else {}
    done = count(1)
    with Runner(subject, lambda: progress and progress(next(done) / len(changes))) as runner:
        outcomes = runner.outcomes([Trial(merged(change.options, exact)) for change in changes])

    rows, refused = [], []
    for change, outcome in zip(changes, outcomes, strict=True):
        if outcome.cycles is None:
            refused.append(Refused(change.label, outcome.reason or outcome.status))
            continue
        # A run with values never skips ahead, and a very large one is refused.
        new = merged(change.options, {"timing_only": True} if outcome.skipped_cycles or not followed else {})
        flags = flags_of(merged({"inputs": inputs}, options, new))
        speedup = max(summary.cycles, 1) / max(outcome.cycles, 1)
        replanned = plan_changes(outline(trace), outcome.plan, change.options)
        said = remark(replanned, change.kind == "chip", speedup < 1)
        rows.append(
            WhatIf(change.label, change.kind, flags, flags_of(new), outcome.cycles, speedup, outcome.ns, said)
        )
    rows.sort(key=lambda row: row.cycles)

    parts = path_parts(trace) if followed else bottleneck_parts(summary)
    by_unit = sum((Counter({part.unit: part.cycles}) for part in parts), Counter[str]())
    explanation = Explanation(
        chip=trace.config["chip"],
        cycles=summary.cycles,
        ns=summary.ns,
        bottleneck=summary.bottleneck,
        skipped_cycles=summary.skipped_cycles,
        critical_path=parts,
        critical_path_by_unit=dict(by_unit.most_common()),
        critical_path_note=None if followed else _NO_EVENTS,
        what_if=rows,
        not_possible=refused,
        roofline=roofline(summary),
        advice=_advice(rows),
        expected_error=expected_error(summary.launches, ttnn="ttnn" in trace.config),
    )
    return explanation, trace


def _baseline(subject: Subject) -> Trace:
    try:
        return subject.run(Trial({"trace": True})).trace
    except BadInput as error:
        if error.diagnostics[0].code != "run-limit":
            raise
    return subject.run(Trial({})).trace


def _changes(subject: Subject, trace: Trace) -> Iterator[Change]:
    options, config = Options.of(**subject.options), trace.config
    chip = load_chip(options.chip, options.overrides)
    for unit, name in UNITS.items():
        if math.isfinite(speed := chip[key := f"speed.{unit}"]):
            yield Change(f"{name} twice as fast", "chip", {"overrides": {key: 2 * speed}})
            yield Change(f"{name} infinitely fast", "chip", {"overrides": {key: "inf"}})
    if "ttnn" in config:  # everything else is the script's to choose
        return
    yield from _schedules(sizes_in_force(subject, config), chip, trace)
    for fidelity in (Fidelity.HIFI2, Fidelity.LOFI):
        if fidelity.phases < Fidelity.parse(config["fidelity"]).phases:
            yield Change(f"lower fidelity ({fidelity})", "accuracy", {"fidelity": fidelity.value})
    if not config["approx"] and any("sfpu" in line.units for line in trace.summary.lines):
        yield Change("approximate SFPU functions", "accuracy", {"approx": True})


def _schedules(sizes: dict[str, Any], chip: Chip, trace: Trace) -> Iterator[Change]:
    scalings = [
        ("deeper buffers", "depth", 2),
        ("larger blocks", "block", 2),
        ("smaller blocks", "block", 0.5),
    ]
    for label, name, factor in scalings:
        if 1 <= (size := int(sizes.get(name, 0) * factor)) <= MAX_BLOCK:
            yield Change(f"{label} ({name} {size})", "schedule", {name: size})
    if "k_block" in sizes and any(launch.multiplies for launch in trace.summary.launches):
        size = 2 * sizes["k_block"]
        yield Change(f"longer sums in Dst (k-block {size})", "accuracy", {"k_block": size})
    if "grid" in sizes:
        (columns, rows), (most_columns, most_rows) = sizes["grid"], chip.grid
        for grid in dict.fromkeys([(min(2 * columns, most_columns), min(2 * rows, most_rows)), chip.grid]):
            if grid != (columns, rows):
                yield Change(f"more cores ({grid_text(*grid)})", "schedule", {"grid": grid_text(*grid)})


def _advice(rows: list[WhatIf]) -> str:
    gains = [row for row in rows if row.speedup >= WORTH_ADVISING]
    faster_unit = next((row for row in gains if row.kind == "chip"), None)
    unit = faster_unit.label.partition(" ")[0] if faster_unit else None
    cause = f"This run is held back most by {unit} speed" if unit else "No single unit holds this run back"
    best = next((row for row in gains if row.kind != "chip"), None)
    if best is None:
        return f"{cause}, and no setting that was tried helps, so only a change to the program will."
    flags = " ".join(word for word in best.change if word != "--timing-only")
    price = ", if the accuracy is still enough" * (best.kind == "accuracy")
    return f"{cause}; try {flags}, which makes it {best.speedup:.2f} times as fast{price}."
