"""Catastrophic cancellation, and arg-max choices that rounding decides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tensix_sim import isa
from tensix_sim.base.diagnostics import Diagnostic, Severity
from tensix_sim.run.tensors import Array
from tensix_sim.studies.precision_errors import relative_error, size
from tensix_sim.studies.precision_lines import Dissection, WrittenStatement

_CANCELLED_BITS = 4  # terms 16 times their sum; random terms lose none
_HARMFUL_ERROR = 1e-3


def numeric_hazards(dissection: Dissection, pipeline: Sequence[Array]) -> Iterator[Diagnostic]:
    """Judged against the inputs as given, since their conversion is rounding too."""
    ideal = dissection.values(dissection.given)
    for part in dissection.parts:
        if isinstance(part.statement, isa.ArgMax):
            yield from _ties(dissection, part, pipeline, ideal)
        elif adding := _as_addition(part.statement):
            yield from _cancellation(dissection, part, adding, pipeline[part.index], ideal)


def _as_addition(statement: isa.Statement) -> isa.Statement | None:
    """For a statement that sums terms, the one that sums their squares when given squares."""
    match statement:
        case isa.Vec(op=op) | isa.VecScalar(op=op) | isa.Scalar(op=op) if op is not isa.BinOp.Mul:
            return replace(statement, op=isa.BinOp.Add)
        case isa.Sum() | isa.Dot() | isa.MulAdd() | isa.MulAddScalar():
            return statement
        case isa.Matmul(fold=isa.Fold.Put | isa.Fold.Add):
            return statement
    return None


def _cancellation(
    dissection: Dissection,
    part: WrittenStatement,
    adding: isa.Statement,
    actual: Array,
    ideal: Sequence[Array],
) -> Iterator[Diagnostic]:
    expected = ideal[part.index]
    if size(error := relative_error(actual, expected)) < _HARMFUL_ERROR:
        return
    with np.errstate(all="ignore"):
        weights = {adding.w: np.square(dissection.given[adding.w])} if isinstance(adding, isa.Matmul) else {}
        squares = [np.square(operand) for operand in part.operands(ideal)]
    terms = isa.evaluate_step(dissection.bound, replace(part.steps[0], statement=adding), squares, weights)
    finite = np.isfinite(terms) & np.isfinite(expected)
    before, after = terms[finite].sum(dtype=np.float64), np.square(expected[finite], dtype=np.float64).sum()
    if before > after * 4**_CANCELLED_BITS:
        lost = f"about {math.log2(before / after) / 2:.0f} leading bits" if after else "all their bits"
        left = "only rounding error" if error is None else f"a relative error of {error:.2g}"
        yield Diagnostic(
            "warning",
            "cancellation",
            f"catastrophic cancellation: the terms lose {lost}, which leaves {left}",
            dissection.bound.file,
            part.line,
            "remove the common part earlier (centre before squaring), or keep the terms in fp32",
        )


def _ties(
    dissection: Dissection, part: WrittenStatement, pipeline: Sequence[Array], ideal: Sequence[Array]
) -> Iterator[Diagnostic]:
    (source,) = part.sources
    tied = _is_tied(pipeline[source]) & ~_is_tied(ideal[source])
    if count := int(tied.sum()):
        changed = int((tied & (pipeline[part.index] != ideal[part.index]).ravel()).sum())
        by_pipeline = (tied & ~_is_tied(dissection.reference[source])).any()
        severity: Severity = "warning" if by_pipeline else "note"
        cause = "rounding" if by_pipeline else "converting the inputs"
        yield Diagnostic(
            severity,
            "argmax-tie",
            f"{cause} makes the largest elements tie in {count:,} of {len(tied):,} rows; "
            f"the lowest index wins, which changes the answer in {changed:,}",
            dissection.bound.file,
            part.line,
            "keep the searched values in fp32: see the remedies",
            count,
        )


def _is_tied(rows: Array) -> np.typing.NDArray[np.bool_]:
    peaks = np.fmax.reduce(rows, axis=1, keepdims=True)
    return np.asarray((rows == peaks).sum(axis=1) > 1)
