"""The interface between the driver and the named schedules."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tensix_sim import metal as tt
from tensix_sim.compiler.graph import Value
from tensix_sim.compiler.layout import RowLayout
from tensix_sim.compiler.passes import Pass
from tensix_sim.compiler.schedule import Target


@dataclass(frozen=True)
class Work:
    """What is left to schedule. `pending` is in an order that would do, and its first value is next.

    A value has a pass unless it takes a launch of its own. `readers` are the values whose pass or launch
    reads it.
    """

    pending: Sequence[Value]
    passes: Mapping[Value, Pass]
    readers: Mapping[Value, set[Value]]
    target: Target
    layout: RowLayout

    @property
    def next(self) -> Value:
        return self.pending[0]

    def read_outside(self, values: Collection[Value]) -> set[Value]:
        """Those of `values` that a later launch reads, so that they have to be written to their homes."""
        inside = set(values)
        return {value for value in inside if not inside.issuperset(self.readers.get(value, ()))}


class Stage(Protocol):
    """A schedule's plan for the next value, and for any others that it takes along.

    It reads its operands from their `home`. It writes a value to its `output` if it has one, and to its
    `home` if a later launch reads it.
    """

    @property
    def values(self) -> Sequence[Value]: ...

    @property
    def reason(self) -> str:
        """Why the schedule suits this work."""

    @property
    def bytes(self) -> int:
        """The L1 that its buffers take on a core."""

    @property
    def block(self) -> int: ...

    @property
    def depth(self) -> int: ...

    def notes(self) -> Iterable[str]: ...

    def launches(self) -> list[tt.Program]: ...


class Declined(NamedTuple):
    """A schedule's answer to work that it cannot take. A reason is given only if a user might wonder."""

    reason: str = ""


class NamedSchedule(NamedTuple):
    name: str
    plan: Callable[[Work], Stage | Declined]


class Choice(NamedTuple):
    """The first schedule that took the work, and the better ones that gave a reason not to."""

    name: str
    stage: Stage
    declined: dict[str, str]

    def notes(self) -> list[str]:
        passed_over = [f"not {name}: {reason}" for name, reason in self.declined.items()]
        return [f"schedule {self.name}: {self.stage.reason}", *passed_over, *self.stage.notes()]


def choose(schedules: Sequence[NamedSchedule], work: Work) -> Choice:
    """The last of `schedules` must take any work of its kind, or raise `BadInput`."""
    declined: dict[str, str] = {}
    for name, plan in schedules:
        answer = plan(work)
        if not isinstance(answer, Declined):
            return Choice(name, answer, declined)
        if answer.reason:
            declined[name] = answer.reason
    raise AssertionError(f"no schedule takes '{work.next.op}'")
