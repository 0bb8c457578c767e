"""Time is SimPy's: `env.now` is the cycle, and SimPy's queue is the only agenda.

Events of one cycle go by kind, then by core, then by thread. That order does not depend on when they were
scheduled, so a thread may run ahead of `env.now` and the run is the same as in lock step.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from enum import Enum
from typing import Any

import simpy
from simpy.core import EmptySchedule

Stamp = tuple[int, int]
"""When something became ready, and the trace event that made it so."""

FROM_THE_START: Stamp = (0, -1)

# SimPy's priorities for the kinds of event. A thread's rank is added to them.
LANDING, TURN, NETWORK, ISSUE = (kind << 20 for kind in (1, 2, 3, 4))

_EVENTS_BETWEEN_REPORTS = 4096
_TICKS = 2**20


class Pace(Enum):
    """Which instructions wait until `env.now` has caught up with their thread."""

    RUN_AHEAD = "only those on semaphores: the checks have shown that no other order matters"
    MEMORY_IN_ORDER = "those that use memory too, as a thread's path may depend on what it finds there"
    LOCK_STEP = "all of them"


def exact(cycles: float) -> float:
    """`cycles` in whole ticks, whose sums a float holds exactly, in whatever order they are made."""
    return round(cycles * _TICKS) / _TICKS


class Appointment(simpy.Event):
    """An event that has succeeded once, and so can be put on SimPy's queue again and again."""

    time: float
    action: Callable[[float, Any], None]
    subject: Any


class Clock:
    def __init__(self, start: int = 0) -> None:
        self.env = simpy.Environment(start)
        self.schedule: Callable[[simpy.Event, int, float], None] = self.env.schedule  # type: ignore[assignment]
        self._succeeded = Appointment(self.env)
        self._succeeded.succeed()
        self._spare: list[Appointment] = []
        self._callbacks: Any = [self._keep]

    def appointment(self) -> Appointment:
        return copy(self._succeeded)

    def at(self, time: float, priority: int, action: Callable[[float, Any], None], subject: Any) -> None:
        """Have SimPy call `action(time, subject)`."""
        event = self._spare.pop() if self._spare else self.appointment()
        event.callbacks, event.time, event.action, event.subject = self._callbacks, time, action, subject
        self.schedule(event, priority, time - self.env.now)

    def _keep(self, event: Appointment) -> None:
        self._spare.append(event)
        event.action(event.time, event.subject)

    def run_to_rest(self, report: Callable[[], None] | None = None) -> None:
        """Run until every thread has ended, or is blocked with nothing left that could free it."""
        while report and self.env.peek() < math.inf:
            with suppress(EmptySchedule):
                for _ in range(_EVENTS_BETWEEN_REPORTS):
                    self.env.step()
            report()
        self.env.run()
