"""The calls that ask whether a wait would pass."""

from collections.abc import Callable, Generator
from typing import Any

from tensix_sim.cxx.calls import live
from tensix_sim.cxx.places import ANSWER
from tensix_sim.cxx.thread import Thread
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import Expr

Answer = Generator[ins.Instr, None, int]


@live
def can_reserve(thread: Thread, cb: Buffer, pages: int) -> Answer:
    return _ask(thread, ins.Reserve, ("cb_pages_reservable_at_back", cb), pages)


@live
def has_pages(thread: Thread, cb: Buffer, pages: int) -> Answer:
    return _ask(thread, ins.Wait, ("cb_pages_available_at_front", cb), pages)


@live
def reads_have_landed(thread: Thread, trid: int, noc: int) -> Answer:
    fixed = "ncrisc_noc_read_with_transaction_id_flushed", "reads", thread.noc(noc)
    return _ask(thread, ins.Barrier, fixed, trid)


def _ask(thread: Thread, wait: Callable[..., ins.Instr], fixed: tuple[Any, ...], operand: int) -> Answer:
    """A yes is as good as the wait, so that follows it."""
    thread.loads += 1
    yield from thread.made(_probe, (wait, fixed), operand)
    if passes := thread.variables[ANSWER]:
        yield from thread.made(wait, fixed, operand)
    return passes


def _probe(wait: Callable[..., Any], fixed: tuple[Any, ...], operand: Expr) -> ins.Instr:
    return ins.Probe(fixed[0], wait(*fixed, operand), ANSWER)
