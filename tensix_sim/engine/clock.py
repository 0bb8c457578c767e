"""Time is SimPy's: `env.now` is the cycle, and SimPy's queue is the only agenda.

Events of one cycle go by kind, then by core, then by thread. That order does not depend on when they were
scheduled, so a thread may run ahead of `env.now` and the run is the same as in lock step.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any, Final

import simpy
from simpy.core import EmptySchedule

Stamp = tuple[int, int]
"""When something became ready, and the trace event that made it so."""

FROM_THE_START: Final[Stamp] = (0, -1)

# SimPy's priorities for the kinds of event. A thread's rank, or a port's number, is added to them.
LANDING: Final = 1 << 20
TURN: Final = 2 << 20
NETWORK: Final = 3 << 20
ISSUE: Final = 4 << 20
DEPARTURE: Final = 5 << 20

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


Action = Callable[[float, Any], None]


class Clock:
    def __init__(self, start: int = 0) -> None:
        self.env = simpy.Environment(start)
        self.schedule: Callable[[simpy.Event, int, float], None] = self.env.schedule  # type: ignore[assignment]
        self._succeeded = vars(self.env.event().succeed())
        self.spare: list[_Appointment] = []

    def event(self) -> simpy.Event:
        """One that has succeeded already, and so can be put on SimPy's queue again and again."""
        event = simpy.Event(self.env)
        vars(event).update(self._succeeded)
        return event

    def at(self, time: float, priority: int, action: Action, subject: object) -> None:
        """Have SimPy call `action(time, subject)`."""
        appointment = self.spare.pop() if self.spare else _Appointment(self, action)
        appointment.time, appointment.action, appointment.subject = time, action, subject
        appointment.event.callbacks = appointment.callbacks
        self.schedule(appointment.event, priority, time - self.env.now)

    def run_to_rest(self, report: Callable[[], None] | None = None) -> None:
        """Run until every thread has ended, or is blocked with nothing left that could free it."""
        while report and self.env.peek() < math.inf:
            with suppress(EmptySchedule):
                for _ in range(_EVENTS_BETWEEN_REPORTS):
                    self.env.step()
            report()
        self.env.run()


class _Appointment:
    def __init__(self, clock: Clock, action: Action) -> None:
        self._clock, self.event, self.action = clock, clock.event(), action
        self.callbacks: Any = [self._keep]
        self.time = 0.0
        self.subject: object = None

    def _keep(self, _: simpy.Event) -> None:
        self._clock.spare.append(self)
        self.action(self.time, self.subject)
