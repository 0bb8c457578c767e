"""The Tensix coprocessor's own semaphores, by which a compute kernel's threads signal to each other.

A post travels through the mailbox to the thread that waits, so that it orders what a mailbox orders. That
thread keeps count of the posts that it has taken out.
"""

from collections import Counter
from collections.abc import Iterator

from tensix_sim import metal as tt
from tensix_sim.cxx.calls import direct, live
from tensix_sim.cxx.places import ANSWER
from tensix_sim.cxx.thread import Thread
from tensix_sim.machine.instructions import MATH, PACK, THREADS, UNPACK, Instr, MailboxRead, MailboxWrite

_RECEIVER_OF = {PACK: UNPACK, MATH: PACK}
_SENDER_TO = {receiver: sender for sender, receiver in _RECEIVER_OF.items()}
_DST_HANDSHAKE = 1 << 1  # the semaphore behind tile_regs_commit and tile_regs_wait
_WHILE_ZERO = 1


class _Received(Counter[int]):
    pass


@direct
def tensix_semaphore_init(thread: Thread, value: int, selected: int) -> None:
    if value or selected & _DST_HANDSHAKE:
        thread.refuse("starting a Tensix semaphore above zero, or restarting that of Dst,")


@live
def tensix_semaphore_post(thread: Thread, selected: int) -> Iterator[Instr]:
    receiver = _partner(thread, _RECEIVER_OF, selected, "posting")
    yield from _unfinished(thread)
    yield from thread.made(MailboxWrite, ("t6_semaphore_post", thread.role, receiver), selected)


@live
def tensix_semaphore_wait(thread: Thread, selected: int, condition: int) -> Iterator[Instr]:
    if condition != _WHILE_ZERO:
        thread.refuse("waiting for a Tensix semaphore to fall below its maximum")
    if selected == _DST_HANDSHAKE and thread.role == PACK:
        yield from thread.recorded(tt.tile_regs_wait)
        return
    sender, received = _partner(thread, _SENDER_TO, selected, "waiting for"), thread.state(_Received)
    yield from _unfinished(thread)
    while not received[selected]:
        yield from thread.made(MailboxRead, ("t6_semaphore_wait_on_zero", sender, thread.role, ANSWER))
        received[thread.variables[ANSWER]] += 1


@direct
def tensix_semaphore_get(thread: Thread, selected: int) -> None:
    received = thread.state(_Received)
    if not received[selected]:
        thread.refuse("lowering a Tensix semaphore that this thread has not waited for")
    received[selected] -= 1


def _partner(thread: Thread, partners: dict[int, int], selected: int, action: str) -> int:
    if thread.role not in partners or selected == _DST_HANDSHAKE or selected.bit_count() != 1:
        thread.refuse(f"{action} the Tensix semaphores {selected:#b} on the {THREADS[thread.role]} thread")
    return partners[thread.role]


def _unfinished(thread: Thread) -> tuple[Instr, ...]:
    return thread.after_own_work(thread.unfinished(thread)) if thread.unfinished else ()
