"""Instructions that configure the unpacker, the FPU, the SFPU and the packer."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal

from tensix_sim.machine.instructions.base import MATH, PACK, UNPACK, Instr, Tariff, Terms
from tensix_sim.numerics import Format

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState

_UNIT_OF_THREAD = {UNPACK: "unpack", MATH: "fpu", PACK: "pack"}


class ReluType(StrEnum):
    """The packer's clamp: none, at zero, zero below a threshold, or between zero and a threshold."""

    NO_RELU = "no_relu"
    ZERO_RELU = "zero_relu"
    MIN_THRESHOLD_RELU = "min_threshold_relu"
    MAX_THRESHOLD_RELU = "max_threshold_relu"


@dataclass(slots=True)
class Startup(Instr):
    repeatable: bool  # older kernels call their full inits again and again

    def cost(self, tariff: Tariff) -> Terms:
        return ()  # its work is the SetFormats that follows it

    def apply(self, thread: ThreadState) -> None:
        thread.startup_formats = None
        for setting in ("tilize", "untilize"):
            thread.pack_modes.pop(setting, None)


@dataclass(slots=True)
class SetFormats(Instr):
    src_a: Format | None = None
    src_b: Format | None = None
    pack: Format | None = None

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term(f"{_UNIT_OF_THREAD[tariff.thread]}.reconfig"),)

    def shown(self) -> tuple[object, ...]:
        return self.src_a, self.src_b, self.pack

    def apply(self, thread: ThreadState) -> None:
        for unit, fmt in (("src_a", self.src_a), ("src_b", self.src_b), ("pack", self.pack)):
            if fmt:
                thread.formats[unit] = fmt, self
        if thread.startup_formats is None:
            thread.startup_formats = [fmt for fmt, _ in thread.formats.values()]
        thread.set_up_changed()


@dataclass(slots=True)
class Init(Instr):
    """Sets a unit up for the operations whose `init` is `name`."""

    unit: Literal["fpu", "sfpu"]
    name: str
    accumulate: bool = False
    transpose: bool = False
    stated: tuple[tuple[str, int], ...] = ()  # further arguments that it was given, which its calls repeat
    within_faces: bool = False  # a copy transposes each face, while `transpose` swaps two of them

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term(f"{'sfpu' if self.unit == 'sfpu' else _UNIT_OF_THREAD[tariff.thread]}.init"),)

    def apply(self, thread: ThreadState) -> None:
        thread.inits[self.unit] = self


@dataclass(slots=True)
class PackMode(Instr):
    """A mode that stays until it is set again: the unpacker's for "tilize", and otherwise the packer's."""

    setting: Literal["mask", "l1_acc", "relu", "tilize", "untilize"]
    value: Any

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term(f"{_UNIT_OF_THREAD[tariff.thread]}.reconfig"),)

    def shown(self) -> tuple[object, ...]:
        return (self.value,)

    def apply(self, thread: ThreadState) -> None:
        thread.pack_modes[self.setting] = self
        thread.accumulating = bool(thread.pack_mode("l1_acc"))
        thread.set_up_changed()
