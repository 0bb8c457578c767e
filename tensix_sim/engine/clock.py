"""Who runs next.

A thread runs ahead on its own local time and yields to SimPy only when it must block. What cores share
(links, DRAM banks, semaphores) goes on an agenda, which is worked through only while every thread is blocked,
in order of (time, core, thread). A woken thread can act no earlier than what woke it, so nothing is late.
"""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

import simpy

Stamp = tuple[int, int]
"""When something became ready, and the trace event that made it so."""

Action = Callable[[float, Any], None]

FROM_THE_START: Stamp = (0, -1)
_ROUNDS_BETWEEN_REPORTS = 2048


class Wakeup(simpy.Event):
    """The event that one thread blocks on. It is used again each time, which saves making a new one."""

    _ok, _value = True, None


class Clock(simpy.Environment):
    def __init__(self) -> None:
        super().__init__()
        self.woken: deque[Wakeup] = deque()  # threads keep their own time, so these need no sorting
        self._agenda: list[tuple[float, int, int, Action, Any]] = []
        self._serial = 0

    def at(self, time: float, rank: int, action: Action, subject: Any) -> None:
        """Call `action(time, subject)` in its turn. `rank` orders cores and threads at equal times."""
        self._serial = serial = self._serial + 1
        heappush(self._agenda, (time, rank, serial, action, subject))

    def run_to_rest(self, report: Callable[[], None]) -> None:
        """Run until every thread has ended, or is blocked with nothing on the agenda to free it."""
        self.run()  # starts each thread, and runs it until it first blocks
        woken, agenda = self.woken, self._agenda
        while woken or agenda:
            for _ in range(_ROUNDS_BETWEEN_REPORTS):
                if woken:
                    wakeup = woken.popleft()
                    wakeup.callbacks.pop()(wakeup)
                elif agenda:
                    time, _, _, action, subject = heappop(agenda)
                    action(time, subject)
                else:
                    break
            self.run()  # the ends of processes, where SimPy raises what they raised
            report()
