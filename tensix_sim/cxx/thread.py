"""One RISC-V core running one thread of a kernel, as a source of the machine's instructions."""

import struct
import sys
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, NoReturn, TypeVar

from tensix_sim.base.diagnostics import BadInput, Diagnostic, Related, bad_input
from tensix_sim.chip import Chip
from tensix_sim.cxx import accesses
from tensix_sim.cxx.calls import Meaning, meanings, write_trap
from tensix_sim.cxx.image import Image
from tensix_sim.cxx.messages import NOT_MODELLED
from tensix_sim.cxx.noc_map import NocMap
from tensix_sim.cxx.places import CYCLES, FIRST_OPERAND, Frame, Place
from tensix_sim.cxx.progress import Progress
from tensix_sim.cxx.riscv.pipeline import Pipeline
from tensix_sim.cxx.riscv.translate import PASSED, SLACK_BYTES, Translated, translate
from tensix_sim.cxx.templates import record
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import variable
from tensix_sim.machine.instructions import Instr
from tensix_sim.machine.launch import Core, Settings
from tensix_sim.machine.live import ThreadFault
from tensix_sim.machine.placement import Placement

_State = TypeVar("_State")
_MOST_CALLERS_SHOWN = 3


@dataclass(frozen=True)
class Setting:
    """What a thread finds when it starts."""

    role: int
    chip: Chip
    settings: Settings
    noc_map: NocMap
    noc: int
    core: Core
    buffers: Mapping[int, Buffer]
    arguments: tuple[Sequence[int], Sequence[int]]  # its own, and the common ones
    globals: Mapping[str, bytes]  # what the firmware would have put in variables, by their names
    placements: tuple[Sequence[Placement], Sequence[Placement]]  # of the tensors in L1, and in DRAM
    shared: dict[type, Any] = field(default_factory=dict)  # by the threads of its core


class Thread:
    """Translated code calls these methods and the handlers, having set `place` to where it is."""

    def __init__(
        self, setting: Setting, frame: Frame, variables: list[int], say: Callable[[str], None]
    ) -> None:
        self.setting, self.variables, self.say = setting, variables, say
        self.role, self.chip, self.settings, self.core = (
            setting.role,
            setting.chip,
            setting.settings,
            setting.core,
        )
        self.arguments = [list(words) for words in setting.arguments]
        self._frame, self.image = frame, frame.image
        self.place = frame[self.image.entry]
        self.pipeline = Pipeline.of(setting.chip)
        self._functions = _translations(self.image, self.pipeline)
        self._states: dict[type, Any] = {}
        self.cycles = 0.0  # spent since the last instruction that it gave
        self.stopped_at: list[float] = []  # its cycles, at each clock_stop that is in force
        self.issued = self.loads = self.arguments_read = 0
        self.stored_to = -1  # the end of its last store to L1
        # Ends the SFPU code that has begun, and gives its instructions.
        self.unfinished: Callable[[Thread], tuple[Instr, ...]] | None = None
        self.progress = Progress(self)
        self.l1_bytes, self.argument_cycles = self.chip["l1.bytes"], self.chip["risc.argument"]

        stack = self.pipeline.stack_bytes // 16 * 16
        self.base = self.image.data_address - stack
        self.bytes = bytearray(stack) + self.image.data + bytearray(SLACK_BYTES + -len(self.image.data) % 4)
        self.halves, self.words = memoryview(self.bytes).cast("H"), memoryview(self.bytes).cast("I")
        for name, value in setting.globals.items():
            if name in self.image.variables:
                struct.pack_into(f"{len(value)}s", self.bytes, self.image.variables[name] - self.base, value)

    def run(self) -> Iterator[Instr]:
        registers = [self.image.data_address, *[0] * (len(PASSED) - 1)]
        try:
            cycles, *_ = yield from self.function(self.place, self.image.entry)(
                self, self._frame, 0, 0, *registers
            )
        except RecursionError:
            message = f"calls are nested about {sys.getrecursionlimit():,} deep, which is the limit"
            raise self.fault("stack-overflow", message, "look for a recursion that never ends") from None
        self.charge(cycles)
        yield from self.after_own_work(self.unfinished(self) if self.unfinished else ())

    # For handlers

    def state(self, kind: type[_State]) -> _State:
        """This thread's own instance of a class, made on first use."""
        return _instance(self._states, kind)

    def shared(self, kind: type[_State]) -> _State:
        """The instance that the threads of this core's kernel share."""
        return _instance(self.setting.shared, kind)

    def charge(self, cycles: float) -> None:
        self.cycles += cycles

    def read(self, address: int, size: int) -> bytes:
        """Bytes of the core's own memory."""
        start = address - self.base
        if not 0 <= start <= len(self.bytes) - size:
            raise self.fault(
                "wild-pointer", f"{address:#x} is not in the kernel's own variables or constants"
            )
        return bytes(self.bytes[start : start + size])

    def text(self, address: int) -> str:
        self.read(address, 1)
        start = address - self.base
        return self.bytes[start : self.bytes.find(0, start)].decode(errors="replace")

    def buffer(self, index: int) -> Buffer:
        if index not in self.setting.buffers:
            known = ", ".join(
                f"{number} ('{cb.name}')" for number, cb in sorted(self.setting.buffers.items())
            )
            fix = f"this core has {known or 'none'}; the host chooses a buffer's index"
            raise self.fault("no-such-buffer", f"there is no circular buffer {index} on this core", fix)
        return self.setting.buffers[index]

    def noc(self, number: int) -> int:
        if number > 1:
            raise self.fault("bad-argument", f"the NoCs are 0 and 1, not {number}")
        return number

    def recorded(self, function: Callable[..., None], *arguments: Hashable) -> tuple[Instr, ...]:
        """This thread's instructions for a call of a function of the kernel API, or of one that uses it."""
        changing = _operands(function, len(arguments))
        fixed = tuple([value for value, changes in zip(arguments, changing, strict=True) if not changes])
        operands = [value for value, changes in zip(arguments, changing, strict=True) if changes]
        return self.issue(function, changing, fixed, operands)

    def issue(
        self,
        function: Callable[..., None],
        changing: tuple[bool, ...],
        fixed: tuple[Any, ...],
        operands: Sequence[Any],
    ) -> tuple[Instr, ...]:
        """As `recorded`, with the arguments already sorted into those of the template and its operands."""
        templates = self.place.templates
        instrs = templates.get((function, fixed))
        if instrs is None:
            instrs = templates[function, fixed] = record(self, function, changing, fixed)
        if not instrs:
            return instrs
        if self.unfinished:
            instrs = self.unfinished(self) + instrs
        self.variables[FIRST_OPERAND : FIRST_OPERAND + len(operands)] = operands
        return self.after_own_work(instrs)

    def made(self, make: Callable[..., Instr], fixed: tuple[Any, ...], *operands: int) -> tuple[Instr, ...]:
        """The instruction that `make` gives for `fixed`, followed by a variable for each operand."""
        place, end = self.place, FIRST_OPERAND + len(operands)
        instrs = place.templates.get((make, fixed))
        if instrs is None:
            made = make(*fixed, *map(variable, range(FIRST_OPERAND, end)))
            instrs = place.templates[make, fixed] = (place.listed(made),)
        self.variables[FIRST_OPERAND:end] = operands
        return self.after_own_work(instrs)

    def after_own_work(self, instrs: tuple[Instr, ...]) -> tuple[Instr, ...]:
        self.issued += 1
        if self.stopped_at:
            cycles, self.stopped_at = self.stopped_at[0], [0.0] * len(self.stopped_at)
        else:
            cycles = self.cycles
        self.cycles = 0.0
        if cycles <= 0:
            return instrs
        self.variables[CYCLES] = round(cycles)
        return self.place.execute, *instrs

    def fault(self, code: str, message: str, fix: str | None = None) -> ThreadFault:
        """A finding at the current line, which ends the thread when it is raised."""
        at, *callers = self.place.site
        related = tuple(Related("called from here", by.file, by.line) for by in callers[:_MOST_CALLERS_SHOWN])
        where = f"core ({self.core.x}, {self.core.y})"
        return ThreadFault(
            Diagnostic("error", code, f"{message}, on {where}", at.file, at.line or None, fix, 1, related)
        )

    def refusal(self, message: str, fix: str = NOT_MODELLED) -> BadInput:
        return bad_input("unsupported-call", message, fix, self.place.site[0])

    def refuse(self, name: str) -> NoReturn:
        raise self.refusal(f"{name} is not modelled")

    # For translated code

    def function(self, place: Place, address: int) -> Translated:
        self.place = place
        if address not in self._functions:
            if address not in self.image.functions:
                fix = "look for a function pointer that is unset or overwritten"
                raise self.fault(
                    "wild-pointer", f"this jumps to {address:#x}, where there is no function", fix
                )
            self._functions[address] = translate(self.image, address, self.pipeline, write_trap)
        return self._functions[address]

    def load(self, place: Place, cycles: int, address: int, size: int) -> Generator[Instr, None, int]:
        self.place = place
        self.cycles += cycles
        return accesses.load(self, address, size)

    def store(self, place: Place, cycles: int, address: int, size: int, value: int) -> Iterable[Instr]:
        self.place = place
        self.cycles += cycles
        return accesses.store(self, address, size, value)

    def poll(self, place: Place, cycles: int, loads: int) -> Iterable[Instr]:
        self.cycles += cycles
        return self.progress.poll(place, loads)

    def check_progress(self, place: Place, seen: set[int], registers: dict[str, Any]) -> None:
        self.place = place
        self.progress.check(seen, registers)

    def stack_overflow(self, place: Place, pointer: int) -> ThreadFault:
        self.place = place
        needed, limit = self.image.data_address - pointer, self.pipeline.stack_bytes
        message = f"the stack needs {needed:,} bytes here, and a RISC-V core has {limit:,} of its own"
        return self.fault("stack-overflow", message, "keep large arrays in L1, and bound any recursion")

    def wild_return(self, place: Place) -> ThreadFault:
        self.place = place
        fix = "look for a store past the end of a local array"
        return self.fault("wild-pointer", "this function's return address has been overwritten", fix)

    def bad_instruction(self, place: Place, name: str, word: int) -> Exception:
        self.place = place
        if name == "unimp":
            fix = "look for a missing return, or an index or a pointer that the compiler can tell is wrong"
            return self.fault(
                "undefined-behaviour", "the kernel reaches code whose behaviour is undefined", fix
            )
        if name in ("ebreak", "ecall"):
            return self.fault(
                "core-halted", f"{name} halts the RISC-V core", "remove it: there is no system to call"
            )
        return self.refusal(
            f"the instruction {word:#010x} is not one of RV32IM's", "remove the inline assembly"
        )


def _instance(instances: dict[type, Any], kind: type[_State]) -> _State:
    if kind not in instances:
        instances[kind] = kind()
    instance: _State = instances[kind]
    return instance


@lru_cache(maxsize=1024)
def _translations(image: Image, pipeline: Pipeline) -> dict[int, Translated]:
    return {}


@cache
def _operands(function: Callable[..., None], count: int) -> tuple[bool, ...]:
    return tuple(meaning is Meaning.OPERAND for meaning in meanings(function, count))
