"""Translates a RISC-V function to a Python generator, which all cores that run it share.

Registers are its local variables `x1` to `x31`, `b` is the basic block to run next, and `c` counts the cycles
that the thread `t` has not been told of. `frame[address]` is that instruction's place in this call.
"""

from collections.abc import Callable, Generator
from typing import Any

from tensix_sim.cxx.image import Image, Trap
from tensix_sim.cxx.riscv.arithmetic import condition, quotient, register, result
from tensix_sim.cxx.riscv.decode import MASK, RA, SP, Instruction
from tensix_sim.cxx.riscv.flow import Function, is_return
from tensix_sim.cxx.riscv.pipeline import DIVISIONS, Pipeline

Translated = Callable[..., Generator[Any, None, tuple[int, ...]]]
"""Takes the thread, a frame, the cycles, the return address and `PASSED`; gives the cycles and `PASSED`."""
TrapWriter = Callable[[Trap, Callable[[object], str]], str]
"""Gives a trap's expression, and may ask for names under which it can use objects."""

PASSED = (SP, 7, *range(10, 18), *range(28, 32))  # clang passes a local function's arguments in t2 to t6 too
LAPS_PER_CHECK = 1024
SLACK_BYTES = 2048  # after the data, so that no offset from the stack pointer needs a check

_PASSED = ", ".join(map(register, PASSED))
_SIZES = {"b": 1, "h": 2, "w": 4}
_VIEWS = {1: "B[a]", 2: "H[a >> 1]", 4: "W[a >> 2]"}
_BLOCKS_PER_GROUP = 6


def translate(image: Image, start: int, pipeline: Pipeline, write_trap: TrapWriter) -> Translated:
    writer = _Writer(image, Function(image, start), pipeline, write_trap)
    exec(compile(writer.text(), f"<RISC-V function at {start:#x}>", "exec"), writer.names)
    function: Translated = writer.names["function"]
    return function


class _Writer:
    def __init__(self, image: Image, function: Function, pipeline: Pipeline, write_trap: TrapWriter) -> None:
        self._image, self._function, self._pipeline, self._write_trap = image, function, pipeline, write_trap
        self.names: dict[str, Any] = {"quotient": quotient, "division": pipeline.division}
        self._base = image.data_address - pipeline.stack_bytes // 16 * 16
        self._size = image.data_address + len(image.data) // 4 * 4 - self._base
        self._locals = {"b", "laps", *(register(n) for n in range(3, 32) if n not in PASSED)}
        jumps = (i for i in function.instructions if i.form in ("branch", "jal") and not i.rd)
        self._polling = {jump.address: jump.value for jump in jumps if function.only_polls(jump)}
        self._cycles = 0  # of the current block so far, which `c` does not count yet

    def text(self) -> str:
        body = self._dispatch(0, len(self._function.blocks))
        last = self._function.end - 4
        lines = [
            "W, H, B, seen, back = t.words, t.halves, t.bytes, set(), x1",
            " = ".join(sorted(self._locals)) + " = 0",
            f"s = x2 - {self._base} >> 2",
            "while True:",
            *_indented([*body, f"raise t.bad_instruction(frame[{last}], 'unimp', 0)"]),
            "yield",
        ]
        return "\n".join([f"def function(t, frame, c, x1, {_PASSED}):", *_indented(lines)])

    def _dispatch(self, first: int, end: int) -> list[str]:
        """Blocks run in order, each if `b` names it, in nested groups so that a jump skips most tests."""
        if end - first == 1:
            return [f"if b == {first}:", *_indented(self._block(first))]
        step = -(-(end - first) // _BLOCKS_PER_GROUP)
        lines = []
        for low in range(first, end, step):
            high = min(low + step, end)
            group = self._dispatch(low, high)
            lines += group if high - low == 1 or high == end else [f"if b < {high}:", *_indented(group)]
        return lines

    def _block(self, number: int) -> list[str]:
        block = self._function.blocks[number]
        lines = ["loads = t.loads"] if block[0].address in self._polling.values() else []
        if lines:
            self._locals.add("loads")
        self._cycles, elapsed, ready = 0, 0, {0: 0}
        for instruction in block:
            start = max(elapsed, ready.get(instruction.rs1, 0), ready.get(instruction.rs2, 0))
            if instruction.rd:
                ready[instruction.rd] = start + self._pipeline.latency(instruction)
            cost = start - elapsed + self._pipeline.busy(instruction)
            elapsed, self._cycles = elapsed + cost, self._cycles + cost
            lines += self._statements(instruction)
            if instruction.rd == SP:
                lines += [
                    f"s = x2 - {self._base} >> 2",
                    f"if not 0 <= s <= {self._pipeline.stack_bytes // 16 * 4}:",
                    f" raise t.stack_overflow(frame[{instruction.address}], x2)",
                ]
        if block[-1].form not in ("branch", "jal", "jalr") or block[-1].rd:
            lines += [*self._settled(), f"b = {number + 1}"]
        return lines

    def _settled(self) -> list[str]:
        cycles, self._cycles = self._cycles, 0
        return [f"c += {cycles}"] if cycles else []

    def _statements(self, instruction: Instruction) -> list[str]:
        target = f"x{instruction.rd}"  # x0 is written, and never read
        match instruction.form:
            case "registers" if instruction.name in DIVISIONS:
                operands = register(instruction.rs1), register(instruction.rs2), instruction.name[-1] != "u"
                return ["c += division({}, {}, {})".format(*operands), f"{target} = {result(instruction)}"]
            case "constant" | "immediate" | "registers":
                return [f"{target} = {result(instruction)}"]
            case "load" | "store":
                return self._access(instruction)
            case "branch":
                return [*self._settled(), *self._branch(instruction)]
            case "jal" | "jalr":
                return [*self._settled(), *self._jump(instruction)]
        place = f"frame[{instruction.address}]"
        if instruction.name == "ecall" and (trap := self._image.traps.get(instruction.address)):
            call = self._write_trap(trap, self._named)
            told = f"t.place = {place}; t.cycles += c + {self._cycles}; c = 0"
            self._cycles = 0
            return [told, f"x{trap.result} = ({call}) & {MASK}" if trap.result else call]
        if instruction.name == "fence":
            return []
        return [f"raise t.bad_instruction({place}, {instruction.name!r}, {instruction.value})"]

    def _named(self, thing: object) -> str:
        name = f"k{len(self.names)}"
        self.names[name] = thing
        return name

    def _access(self, instruction: Instruction) -> list[str]:
        """The core's own memory is reached directly, and anything else through the thread."""
        size, offset = _SIZES[instruction.name[1]], instruction.value
        target, value = f"x{instruction.rd}", register(instruction.rs2)
        loads = instruction.form == "load"
        if instruction.rs1 == SP and size == 4 and offset >= 0 and offset % 4 == 0:
            return [f"{target} = W[s + {offset // 4}]" if loads else f"W[s + {offset // 4}] = {value}"]
        if size < 4:
            value = f"{value} & {(1 << 8 * size) - 1}"
        # The engine prices an access to L1, so the instruction's own cycle is not counted twice.
        operands = f"frame[{instruction.address}], c + {self._cycles - 1}, a + {self._base} & {MASK}, {size}"
        near = f"{target} = {_VIEWS[size]}" if loads else f"{_VIEWS[size]} = {value}"
        far = (
            f"{target} = yield from t.load({operands})"
            if loads
            else f"yield from t.store({operands}, {value})"
        )
        lines = [
            f"a = {register(instruction.rs1)} + {offset - self._base}",
            f"if 0 <= a < {self._size}{f' and not a & {size - 1}' if size > 1 else ''}: {near}",
            f"else: {far}; c = {-self._cycles}",
        ]
        if instruction.name in ("lb", "lh"):
            sign = 1 << 8 * size - 1
            lines.append(f"{target} = ({target} ^ {sign}) - {sign} & {MASK}")
        return lines

    def _branch(self, branch: Instruction) -> list[str]:
        """A loop's branch is predicted to be taken, and any other to go as it last did."""
        taken, onward = self._go(branch), [f"b = {self._function.block_at.get(branch.address + 4, -1)}"]
        missed = f"c += {self._pipeline.mispredict}"
        if branch.value <= branch.address:
            onward.insert(0, missed)
        else:
            last = f"p{branch.address - self._function.start}"
            self._locals.add(last)
            taken.insert(0, f"if not {last}: {last} = 1; {missed}")
            onward.insert(0, f"if {last}: {last} = 0; {missed}")
        return [f"if {condition(branch)}:", *_indented(taken), "else:", *_indented(onward)]

    def _go(self, jump: Instruction) -> list[str]:
        if jump.value not in self._function.block_at:
            return self._tail_call(jump, str(jump.value))
        lines = [f"b = {self._function.block_at[jump.value]}"]
        if jump.value > jump.address:
            return lines
        if jump.address in self._polling:
            lines.append(f"yield from t.poll(frame[{jump.address}], c, t.loads - loads); c = 0")
        return [*lines, *self._lap(jump)]

    def _lap(self, jump: Instruction) -> list[str]:
        check = f"t.check_progress(frame[{jump.address}], seen, locals())"
        return ["laps += 1", f"if laps == {LAPS_PER_CHECK}: laps = 0; {check}", "continue"]

    def _jump(self, jump: Instruction) -> list[str]:
        place = f"frame[{jump.address}]"
        if is_return(jump):
            return [f"if x{RA} != back: raise t.wild_return({place})", f"return c, {_PASSED}"]
        if jump.form == "jal":
            return self._call(jump, str(jump.value)) if jump.rd else self._go(jump)
        target = f"{register(jump.rs1)} + {jump.value} & {MASK}"
        if jump.rd:
            return self._call(jump, target)
        cases = self._named(
            {address: self._function.block_at[address] for address in self._function.switch_targets}
        )
        switch = [f"b = {cases}[{target}]", f"c += {self._pipeline.mispredict}", *self._lap(jump)]
        return [f"if {target} in {cases}:", *_indented(switch), *self._tail_call(jump, target)]

    def _call(self, jump: Instruction, target: str) -> list[str]:
        place = f"frame[{jump.address}]"
        call = f"t.function({place}, {target})(t, {place}.callee, c, {jump.address + 4}, {_PASSED})"
        return [f"c, {_PASSED} = yield from {call}"]

    def _tail_call(self, jump: Instruction, target: str) -> list[str]:
        return [*self._call(jump, target), f"return c, {_PASSED}"]


def _indented(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines]
