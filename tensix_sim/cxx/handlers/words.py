"""A core's own semaphores. In C++ they are any word of its L1."""

from collections.abc import Iterable

from tensix_sim.cxx.accesses import require_in_l1
from tensix_sim.cxx.calls import live
from tensix_sim.cxx.thread import Thread
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions import Instr, SemaphoreSet, SemaphoreWait


@live
def noc_semaphore_set(thread: Thread, word: int, value: int) -> Iterable[Instr]:
    return thread.made(SemaphoreSet, ("noc_semaphore_set",), require_in_l1(thread, word), value)


@live
def add_to_semaphore(thread: Thread, word: int, amount: int) -> Iterable[Instr]:
    return thread.made(_add, (), require_in_l1(thread, word), amount)


def _add(word: Expr, amount: Expr) -> Instr:
    return SemaphoreSet("up", word, amount, adds=True)


@live
def noc_semaphore_wait(thread: Thread, word: int, value: int) -> Iterable[Instr]:
    return thread.made(_wait, (True,), require_in_l1(thread, word), value)


@live
def noc_semaphore_wait_min(thread: Thread, word: int, value: int) -> Iterable[Instr]:
    return thread.made(_wait, (False,), require_in_l1(thread, word), value)


def _wait(exact: bool, word: Expr, value: Expr) -> Instr:
    if exact:
        return SemaphoreWait("noc_semaphore_wait", word, value, "equal")
    return SemaphoreWait("noc_semaphore_wait_min", word, value, "at_least")
