"""Predicts rows, on every processor, and measures the errors."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import inf

import numpy as np

from benchmarks.silicon.operations import LeftOut, capture_rows, predict, size
from benchmarks.silicon.roofline import roofline
from benchmarks.silicon.tables import Measurement
from tensix_sim.device import Capture


@dataclass(frozen=True)
class Score:
    """A row that is `left_out`, for the reason given, has no prediction."""

    measurement: Measurement
    predicted: float | None
    roofline: float | None = None
    left_out: str | None = None


def score(measurement: Measurement, captured: Capture | LeftOut | None = None) -> Score:
    """`captured` is what ttnn launched, for a row that is a ttnn call."""
    if captured is not None:
        found = captured if isinstance(captured, LeftOut) else predict(captured)
        return (
            Score(measurement, None, None, found.reason)
            if isinstance(found, LeftOut)
            else Score(measurement, found)
        )
    case = measurement.case()
    return Score(measurement, float(case.predict()), roofline(case, measurement.family.measured))


def score_all(measurements: Sequence[Measurement], jobs: int | None, largest: float = inf) -> list[Score]:
    captures = _captures(measurements, largest)
    workers = min(jobs or os.cpu_count() or 1, len(measurements))
    if workers <= 1:
        return list(map(score, measurements, captures))
    with ProcessPoolExecutor(workers) as pool:
        return list(pool.map(score, measurements, captures))


def _captures(measurements: Sequence[Measurement], largest: float) -> list[Capture | LeftOut | None]:
    calls = {number: each for number, each in enumerate(measurements) if not each.family.case}
    small = {number: each.row for number, each in calls.items() if each.read(size) <= largest}
    captures = dict.fromkeys(calls, LeftOut(f"it is larger than {largest:,} tiles (--largest)"))
    found = captures | dict(zip(small, capture_rows(list(small.values())), strict=True))
    return [found.get(number) for number in range(len(measurements))]


def errors(scores: Iterable[Score], estimate: str = "predicted") -> tuple[float, float] | None:
    """The median and 90th percentile of |estimate / measured - 1|, in percent."""
    each = [
        100 * abs(getattr(one, estimate) / one.measurement.measured - 1)
        for one in scores
        if one.measurement.measured and getattr(one, estimate) is not None
    ]
    return (float(np.median(each)), float(np.percentile(each, 90))) if each else None
