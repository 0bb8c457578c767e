"""Instructions on circular buffers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions.base import Instr, Tariff, Terms, Touched

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState


@dataclass(slots=True)
class BufferOp(Instr):
    cb: Buffer
    pages: Expr

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.buffer_call"),)

    def shown(self) -> tuple[object, ...]:
        return self.cb.name, self.pages

    def touched(self, thread: ThreadState) -> Touched:
        page = thread.pointers(write=isinstance(self, Reserve | Push))[self.cb.number]
        return {"buffer": self.cb.number, "page": page, "count": self.pages.at(thread.variables)}


class Reserve(BufferOp):
    __slots__ = ()

    def waits_for(self) -> str:
        return f"cb_full:{self.cb.name}"


class Push(BufferOp):
    __slots__ = ()


class Wait(BufferOp):
    __slots__ = ()

    def waits_for(self) -> str:
        return f"cb_empty:{self.cb.name}"


class Pop(BufferOp):
    __slots__ = ()


@dataclass(slots=True)
class _PointerOp(Instr):
    cb: Buffer
    write: bool

    def cost(self, tariff: Tariff) -> Terms:
        return ()

    def shown(self) -> tuple[object, ...]:
        return (self.cb.name,)


@dataclass(slots=True)
class TakePointer(_PointerOp):
    """Copies the thread's write or read pointer into variable `slot`."""

    slot: int

    def apply(self, thread: ThreadState) -> None:
        cb, pages = self.cb, thread.write_page if self.write else thread.read_page
        thread.variables[self.slot] = cb.address + pages[cb.number] * cb.page_bytes


@dataclass(slots=True)
class MovePointer(_PointerOp):
    """Aims the thread's write or read pointer at the page that begins at `address`."""

    address: Expr

    def apply(self, thread: ThreadState) -> None:
        cb = self.cb
        page = (self.address.at(thread.variables) - cb.address) // cb.page_bytes
        thread.pointers(self.write)[cb.number] = page
