"""The warning for an `argmax` index that is stored in too narrow a format, whatever the data."""

from collections.abc import Iterator, Sequence

import msgspec

from tensix_sim.base.diagnostics import Diagnostic, Related
from tensix_sim.isa import ops
from tensix_sim.isa.bound import Bound, Step

_CODE = "index-format"


def index_warnings(bound: Bound) -> Iterator[Diagnostic]:
    """One at each store whose format cannot hold every index of the row that was searched."""
    made_by: dict[str | None, Step] = {}
    widths: dict[Step, int] = {}
    for step in bound.written_steps:
        match statement := step.statement:
            case ops.ArgMax():
                widths[step] = made_by[ops.reads(statement)[0]].length
            case ops.Store() if (search := made_by[statement.a]) in widths:
                fmt, last = bound.tensors[statement.tensor].format, widths[search] - 1
                if last > (exact := 2 ** (fmt.fraction_bits + 1)):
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
