"""Indices: those that an input gives to a `gather`, and those that are stored in too narrow a format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensix_sim.base.diagnostics import Diagnostic, Location, Related, bad_input
from tensix_sim.isa import moves, ops
from tensix_sim.isa.bound import BELOW, Bound, BoundTensor, Step
from tensix_sim.numerics import Format, quantize

_CODE = "index-format"


def _largest_index(fmt: Format) -> int:
    """The format holds every whole number up to this one."""
    return int(np.iinfo(fmt.dtype).max if fmt.is_integer else 2 ** (fmt.fraction_bits + 1))


def _loaded_indices(steps: Sequence[Step]) -> Iterator[tuple[str, str, int]]:
    """Each tensor that is loaded straight into a `gather`, with the table and the line."""
    made_by: dict[str | None, ops.Statement] = {}
    for step in steps:
        if isinstance(gather := step.statement, moves.Gather) and isinstance(
            load := made_by[ops.reads(gather)[0]], ops.Load
        ):
            yield load.tensor, gather.tensor, step.line
        made_by[ops.writes(step.statement)] = step.statement


def with_index_defaults(tensors: Mapping[str, BoundTensor], steps: Sequence[Step]) -> dict[str, BoundTensor]:
    """The indices that have no default, each given one: random rows that all its tables have."""
    rows: dict[str, int] = {}
    for name, table, _ in _loaded_indices(steps):
        if tensors[name].default is None:
            rows[name] = min(tensors[table].shape[0], rows.get(name, _largest_index(tensors[name].format)))
    return {name: replace(tensors[name], default=f"{BELOW}{count}") for name, count in rows.items()}


def require_indices(bound: Bound, inputs: Mapping[str, NDArray[Any]]) -> None:
    for name, table, line in _loaded_indices(bound.steps):
        if name in inputs:
            stored = quantize(inputs[name], bound.tensors[name].format)
            require_rows(stored, bound.tensors[table].shape[0], Location(bound.file, line))


def require_rows(indices: NDArray[Any], rows: int, where: Location) -> None:
    known = (indices >= 0) & (indices < rows) & (indices == np.rint(indices))
    if not known.all():
        message = f"gather has the index {indices[~known][0]:.9g}, but its table has rows 0 to {rows - 1:,}"
        raise bad_input("index-range", message, "give whole numbers in that range", where)


def index_warnings(bound: Bound) -> Iterator[Diagnostic]:
    """One at each store whose format cannot hold every index of the row that was searched."""
    made_by: dict[str | None, Step] = {}
    widths: dict[Step, int] = {}
    for step in bound.written_steps:
        match statement := step.statement:
            case ops.ArgMax() | moves.ArgTopK():
                widths[step] = made_by[ops.reads(statement)[0]].length
            case ops.Store() if (search := made_by[statement.a]) in widths:
                fmt, last = bound.tensors[statement.tensor].format, widths[search] - 1
                if last > (exact := _largest_index(fmt)):
                    yield Diagnostic(
                        "warning",
                        _CODE,
                        f"this index may reach {last:,}, but {fmt} holds whole numbers only up to {exact:,}",
                        bound.file,
                        step.line,
                        f"declare '{statement.tensor}' as fp32, which holds them up to 2^24",
                        related=(Related("the index is made here", bound.file, search.line),),
                    )
        made_by[ops.writes(statement)] = step


def merged(static: Sequence[Diagnostic], observed: Sequence[Diagnostic]) -> list[Diagnostic]:
    """All findings. Where a run saw an index change as was foreseen, the warning just takes its count."""
    findings, rest = [], list(observed)
    for found in static:
        lines = {found.line, *(other.line for other in found.related)}
        seen = [each for each in rest if each.code == found.code == _CODE and each.line in lines]
        rest = [each for each in rest if each not in seen]
        findings.append(msgspec.structs.replace(found, count=sum(each.count for each in seen) or found.count))
    return findings + rest
