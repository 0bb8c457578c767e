"""Who runs next.

A thread runs ahead on its own local time and yields to SimPy only when it must block. What cores share
(links, DRAM banks, semaphores) goes on an agenda, which is worked through only while every thread is blocked,
in order of (time, core, thread). A woken thread can act no earlier than what woke it, so nothing is late.
"""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

import simpy
from simpy.events import NORMAL

Stamp = tuple[int, int]
"""When something became ready, and the trace event that made it so."""

FROM_THE_START: Stamp = (0, -1)
_ROUNDS_BETWEEN_REPORTS = 2048


class Wakeup(simpy.Event):
    """The event that one thread blocks on. It is used again each time, which saves making a new one."""

    _ok, _value = True, None

    def fire(self, delay: float = 0) -> None:
        self.env.schedule(self, NORMAL, delay)


class Clock(simpy.Environment):
    def __init__(self) -> None:
        super().__init__()
        self._agenda: list[tuple[float, int, int, Callable[[float, Any], None], Any]] = []
        self._serial = count()

    def at(self, time: float, rank: int, action: Callable[[float, Any], None], subject: Any) -> None:
        """Call `action(time, subject)` in its turn. `rank` orders cores and threads at equal times."""
        heappush(self._agenda, (time, rank, next(self._serial), action, subject))

    def run_to_rest(self, report: Callable[[], None]) -> None:
        """Run until every thread has ended, or is blocked with nothing on the agenda to free it."""
        runnable, agenda, step = self._queue, self._agenda, self.step
        while runnable or agenda:
            for _ in range(_ROUNDS_BETWEEN_REPORTS):
                while runnable:
                    step()
                while agenda and not runnable:
                    time, _, _, action, subject = heappop(agenda)
                    action(time, subject)
                if not runnable:
                    break
            report()
