"""The cycles of a RISC-V core: in order, one instruction at a time, with results forwarded."""

from dataclasses import dataclass, fields

from tensix_sim.chip import Chip
from tensix_sim.cxx.riscv.decode import Instruction, signed

DIVISIONS = ("div", "divu", "rem", "remu")


@dataclass(frozen=True)
class Pipeline:
    """Each field is the chip's parameter `risc.<field>`."""

    multiply: int
    multiply_latency: int
    divide_trivial: int
    divide_least: int
    divide_most: int
    local_load: int
    mispredict: int
    stack_bytes: int

    @classmethod
    def of(cls, chip: Chip) -> "Pipeline":
        return cls(*(round(chip[f"risc.{field.name}"]) for field in fields(cls)))

    def busy(self, instruction: Instruction) -> int:
        """The cycles until the next instruction can start. A division adds its own as it runs."""
        if instruction.name in DIVISIONS or instruction.name == "ecall":
            return 0
        return self.multiply if instruction.name.startswith("mul") else 1

    def latency(self, instruction: Instruction) -> int:
        """The cycles until an instruction that needs its result can start."""
        if instruction.form == "load":
            return self.local_load
        return self.multiply_latency if instruction.name.startswith("mul") else 0

    def division(self, dividend: int, divisor: int, is_signed: bool) -> int:
        """The divider finds a bit of the quotient in each cycle, from the dividend's highest."""
        if divisor <= 1:
            return self.divide_trivial
        unused_bits = 32 - (signed(dividend) if is_signed else dividend).bit_length()
        return max(self.divide_least, self.divide_most - unused_bits)
