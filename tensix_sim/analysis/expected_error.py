"""The error to expect of a time, from the held-out record of the nearest family of measurements.

`python -m benchmarks.silicon TABLE.csv --record` rewrites a family's line in `held_out.json`.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from tensix_sim.trace.model import LaunchSummary

RECORD = Path(__file__).with_name("held_out.json")
SCHEMA = 1

Work = Literal["transfers", "elementwise", "reduction", "matmul"]


class Scope(msgspec.Struct, frozen=True):
    """The runs that a family of measurements stands for."""

    work: Work
    many_cores: bool = True
    ttnn: bool = False  # whether it times ttnn's own programs


class ExpectedError(msgspec.Struct, frozen=True):
    """|predicted / measured - 1| over a family's held-out `rows`. `fitted` says if its other rows were."""

    family: str
    rows: int
    median: float
    p90: float
    fitted: bool

    def __str__(self) -> str:
        rows = f"held-out rows of {self.family}" if self.fitted else f"rows of {self.family}, never fitted"
        return (
            f"Expected error: {self.median:.0%} (median), {self.p90:.0%} (9 in 10), as on {self.rows} {rows}."
        )


class FamilyRecord(msgspec.Struct, frozen=True):
    """A family with no `scope` tests one mechanism, and stands for no run."""

    error: ExpectedError
    scope: Scope | None = None


class Record(msgspec.Struct):
    families: list[FamilyRecord]
    schema: int = SCHEMA


@cache
def recorded() -> list[FamilyRecord]:
    return msgspec.json.decode(RECORD.read_bytes(), type=Record).families


def expected_error(launches: Iterable[LaunchSummary], ttnn: bool = False) -> ExpectedError | None:
    """That of the kind of launch that takes most cycles. `ttnn` says that the programs are ttnn's own."""
    cycles = Counter[Scope]()
    for launch in launches:
        cycles[Scope(_work(launch), launch.cores > 1, ttnn)] += launch.cycles
    return nearest(cycles.most_common(1)[0][0]) if cycles else None


def nearest(run: Scope) -> ExpectedError:
    """Of the families that are equally near, the one with the worst record."""

    def nearness(scope: Scope, error: ExpectedError) -> tuple[float, ...]:
        return (
            scope.work == run.work,
            scope.ttnn == run.ttnn,
            scope.many_cores == run.many_cores,
            error.median,
        )

    scoped = [(family.scope, family.error) for family in recorded() if family.scope]
    return max(scoped, key=lambda family: nearness(*family))[1]


def _work(launch: LaunchSummary) -> Work:
    if launch.multiplies or launch.reduces:
        return "matmul" if launch.multiplies else "reduction"
    return "elementwise" if launch.computes else "transfers"
