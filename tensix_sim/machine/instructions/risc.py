"""What a RISC-V core does by itself: loads, stores, polling and plain arithmetic."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions.base import ONLY_VALUES, Instr, Tariff, Terms, Touched
from tensix_sim.numerics import Format

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState
    from tensix_sim.machine.memory import Space
    from tensix_sim.machine.values.handles import Tile

WORD_VALUES = 2**32


@dataclass(slots=True)
class Load(Instr):
    """Copies `size` bytes of L1 into variable `slot`."""

    address: Expr
    size: int
    slot: int
    signed: bool = False

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.load_word"),)

    def shown(self) -> tuple[object, ...]:
        return (self.address,)

    def touched(self, thread: ThreadState) -> Touched:
        return thread.pages_at(self.address.at(thread.variables), self.size)

    def apply(self, thread: ThreadState) -> None:
        if thread.data:
            thread.variables[self.slot] = thread.data.load(self, self.address.at(thread.variables))


@dataclass(slots=True)
class Store(Instr):
    """Copies the low `size` bytes of `value` into L1."""

    address: Expr
    size: int
    value: Expr = field(metadata=ONLY_VALUES)
    follows_on: bool = False  # from the bytes of the thread's last store

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.store_next" if self.follows_on else "risc.store_word"),)

    def shown(self) -> tuple[object, ...]:
        return self.address, self.value

    def touched(self, thread: ThreadState) -> Touched:
        return thread.pages_at(self.address.at(thread.variables), self.size)

    def store(self, l1: Space, variables: list[int]) -> None:
        l1.set_word(self.address.at(variables), self.value.at(variables), self.size)


@dataclass(slots=True)
class StoreTile(Instr):
    """Makes a tile in L1: it stores `words` words, into a page cleared first if `clears`."""

    local: Expr
    format: Format
    values: bytes  # 32 x 32 float32
    words: int
    clears: bool

    def cost(self, tariff: Tariff) -> Terms:
        return tariff.term("risc.store_next", self.words), tariff.term("risc.clear_page", self.clears)

    def shown(self) -> tuple[object, ...]:
        return (self.local,)

    def touched(self, thread: ThreadState) -> Touched:
        return thread.pages_at(self.local.at(thread.variables), 1)

    def apply(self, thread: ThreadState) -> Tile | None:
        return thread.data.store_tile(self, self.local.at(thread.variables)) if thread.data else None


@dataclass(slots=True)
class _SemaphoreOp(Instr):
    """A semaphore is any word of L1."""

    address: Expr
    value: Expr

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.semaphore_call"),)

    def shown(self) -> tuple[object, ...]:
        return self.address if self.address.terms else f"{self.address.offset:#x}", self.value


@dataclass(slots=True)
class SemaphoreSet(_SemaphoreOp):
    adds: bool = False

    def leaves(self, old: int, variables: list[int]) -> int:
        return (self.value.at(variables) + old * self.adds) % WORD_VALUES

    def store(self, l1: Space, variables: list[int]) -> None:
        address = self.address.at(variables)
        l1.set_word(address, self.leaves(l1.word(address), variables))


@dataclass(slots=True)
class SemaphoreWait(_SemaphoreOp):
    """Polls the word. It sees only what is there while it polls, so a short pulse can be missed."""

    until: Literal["equal", "at_least", "differs"]

    def passes(self, word: int, variables: list[int]) -> bool:
        wanted = self.value.at(variables)
        return word >= wanted if self.until == "at_least" else (word == wanted) == (self.until == "equal")

    def waits_for(self) -> str:
        return "semaphore"


@dataclass(slots=True)
class Execute(Instr):
    """The RISC-V core's own instructions between two calls. Their source has priced them already."""

    cycles: Expr = field(metadata=ONLY_VALUES)

    def cost(self, tariff: Tariff) -> Terms:
        return ()


@dataclass(slots=True)
class Zone(Instr):
    name: str
    begins: bool

    def cost(self, tariff: Tariff) -> Terms:
        return ()
