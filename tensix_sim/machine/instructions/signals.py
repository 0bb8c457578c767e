"""Mailboxes between a core's threads, and asking whether a wait would pass. Only C++ kernels have these."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions.base import ONLY_VALUES, THREADS, Instr, Tariff, Terms
from tensix_sim.machine.instructions.buffers import Reserve, Wait
from tensix_sim.machine.instructions.noc import Barrier

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState


@dataclass(slots=True)
class MailboxOp(Instr):
    """Each thread has a queue of words to each other thread."""

    sender: int
    receiver: int

    def waits_for(self) -> str:
        return "mailbox"


@dataclass(slots=True)
class MailboxWrite(MailboxOp):
    value: Expr = field(metadata=ONLY_VALUES)

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.store_word"),)

    def shown(self) -> tuple[object, ...]:
        return THREADS[self.receiver], self.value

    def apply(self, thread: ThreadState) -> None:
        thread.core.mailboxes[self.sender, self.receiver].words.append(self.value.at(thread.variables))


@dataclass(slots=True)
class MailboxRead(MailboxOp):
    """Takes the oldest word into variable `slot`."""

    slot: int

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.load_word"),)

    def shown(self) -> tuple[object, ...]:
        return (THREADS[self.sender],)

    def apply(self, thread: ThreadState) -> None:
        thread.variables[self.slot] = thread.core.mailboxes[self.sender, self.receiver].words.popleft()


@dataclass(slots=True)
class Probe(Instr):
    """Sets variable `slot` to whether `wait` would pass at once. It orders nothing: the wait itself does."""

    wait: Reserve | Wait | Barrier
    slot: int

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.load_word"),)

    def shown(self) -> tuple[object, ...]:
        return self.wait.shown()
