"""The one measure that the precision study uses: the relative RMS error."""

import math
from collections.abc import Iterable, Mapping

from tensix_sim.analysis.accuracy import measure
from tensix_sim.numerics import Format
from tensix_sim.run.tensors import Array

Error = float | None
"""`None` is undefined: an infinity or a NaN on one side only, or a reference of zeros that was missed."""


def relative_error(actual: Array, expected: Array) -> Error:
    return measure(actual, expected, Format.FP32).rel_rms


def size(error: Error) -> float:
    """For ranking: an undefined error is worse than any other."""
    return math.inf if error is None else error


def largest(errors: Iterable[Error]) -> Error:
    return max(errors, key=size)


def output_error(actual: Mapping[str, Array], expected: Mapping[str, Array]) -> Error:
    """That of the worst output."""
    return largest(relative_error(actual[name], expected[name]) for name in expected)
