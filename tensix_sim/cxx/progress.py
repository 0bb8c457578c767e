"""Tells loops that work from those that wait, and from those that will never end."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tensix_sim.cxx import accesses
from tensix_sim.cxx.places import FIRST_OPERAND, Place
from tensix_sim.cxx.riscv.translate import LAPS_PER_CHECK
from tensix_sim.machine.expr import variable
from tensix_sim.machine.instructions import Instr, SemaphoreWait
from tensix_sim.machine.live import ThreadFault

if TYPE_CHECKING:
    from tensix_sim.cxx.thread import Thread

MAX_SILENT_LAPS = 1 << 22
"""Of loops, with no call, load or store that the rest of the chip could see."""
MAX_FRUITLESS_LAPS = 1 << 16
"""Of a loop that loads from L1, and comes back to a state that it has been in."""


class Progress:
    def __init__(self, thread: "Thread") -> None:
        self._thread = thread
        self.last_load: tuple[Place, int, int, int] | None = None  # its place, address, size and value
        self._issued = self._loads = self._silent = self._fruitless = 0

    def poll(self, branch: Place, loads: int) -> Iterator[Instr]:
        """A loop must repeat until a load gives something else, and its last lap made `loads` from L1."""
        thread = self._thread
        if not loads:
            thread.place = branch
            raise self._endless(
                "nothing in this loop can change its condition", "if it polls L1, make the pointer volatile"
            )
        if loads > 1 or self.last_load is None:
            return
        thread.place, address, size, word = self.last_load
        if size < 4:  # the machine waits on whole words
            part, offset = word, address % 4
            address -= offset
            word = yield from accesses.load(thread, address, 4)
            if word >> 8 * offset & (1 << 8 * size) - 1 != part:
                return
        place = thread.place
        if SemaphoreWait not in place.templates:
            wait = SemaphoreWait("poll", variable(FIRST_OPERAND), variable(FIRST_OPERAND + 1), "differs")
            place.templates[SemaphoreWait] = (place.listed(wait),)
        thread.variables[FIRST_OPERAND : FIRST_OPERAND + 2] = address, word
        yield from thread.after_own_work(place.templates[SemaphoreWait])

    def check(self, seen: set[int], local_variables: dict[str, Any]) -> None:
        """Called every so many laps of a function's loops. `seen` has the states of its earlier calls."""
        thread = self._thread
        self._silent = self._silent + LAPS_PER_CHECK if thread.issued == self._issued else 0
        if self._silent >= MAX_SILENT_LAPS:
            raise self._endless(
                f"this loop has run {MAX_SILENT_LAPS:,} times without a call, which is the limit"
            )
        registers = [value for name, value in local_variables.items() if name[0] == "x" or name == "b"]
        state = hash((*registers, bytes(thread.bytes), *thread.arguments[0], *thread.arguments[1]))
        self._fruitless = self._fruitless + LAPS_PER_CHECK if state in seen else 0
        if thread.loads != self._loads and not self._fruitless:
            seen.clear()  # what it loaded may yet lead elsewhere, so only a run of repeats counts
        if self._fruitless and thread.loads == self._loads:
            raise self._endless("this loop has come back to a state that it was in before, so it never ends")
        if self._fruitless >= MAX_FRUITLESS_LAPS:
            raise self._endless(
                f"this loop has polled L1 {MAX_FRUITLESS_LAPS:,} times in vain, which is the limit"
            )
        seen.add(state)
        self._issued, self._loads = thread.issued, thread.loads

    def _endless(
        self, message: str, fix: str = "check its condition, and the type of its counter"
    ) -> ThreadFault:
        return self._thread.fault("endless-loop", message, fix)
