"""Predicts rows, on every processor, and measures the errors."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks.silicon.roofline import roofline
from benchmarks.silicon.tables import Measurement


@dataclass(frozen=True)
class Score:
    measurement: Measurement
    predicted: float
    roofline: float


def score(measurement: Measurement) -> Score:
    case = measurement.case()
    return Score(measurement, float(case.predict()), roofline(case, measurement.family.measured))


def score_all(measurements: Sequence[Measurement], jobs: int | None) -> list[Score]:
    workers = min(jobs or os.cpu_count() or 1, len(measurements))
    if workers <= 1:
        return list(map(score, measurements))
    with ProcessPoolExecutor(workers) as pool:
        return list(pool.map(score, measurements))


def errors(scores: Iterable[Score], estimate: str = "predicted") -> tuple[float, float] | None:
    """The median and 90th percentile of |estimate / measured - 1|, in percent."""
    each = [
        100 * abs(getattr(one, estimate) / one.measurement.measured - 1)
        for one in scores
        if one.measurement.measured
    ]
    return (float(np.median(each)), float(np.percentile(each, 90))) if each else None
