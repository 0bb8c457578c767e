"""The control flow of one function: its basic blocks, and the loops that only wait."""

import struct
from itertools import pairwise

from tensix_sim.cxx.image import Image
from tensix_sim.cxx.riscv.decode import RA, Instruction, decode

_MOST_POLLING_INSTRUCTIONS = 24


class Function:
    def __init__(self, image: Image, start: int) -> None:
        self.start, self.end = start, image.functions[start]
        words = struct.unpack_from(f"<{(self.end - start) // 4}I", image.code, start - image.code_address)
        self.instructions = [decode(word, start + 4 * place) for place, word in enumerate(words)]
        self.switch_targets: set[int] = set()
        if any(i.form == "jalr" and not i.rd and not is_return(i) for i in self.instructions):
            table = struct.unpack_from(f"<{len(image.data) // 4}I", image.data)
            self.switch_targets = {word for word in table if self.holds(word)}
        leaders = {start, *self.switch_targets}
        for instruction in self.instructions:
            if instruction.form in ("branch", "jal", "jalr") and not instruction.rd:
                leaders |= {instruction.address + 4, instruction.value}
        edges = [*sorted(filter(self.holds, leaders)), self.end]
        self.blocks = [self.between(low, high) for low, high in pairwise(edges)]
        self.block_at = {address: number for number, address in enumerate(edges[:-1])}

    def holds(self, address: int) -> bool:
        return self.start <= address < self.end and not (address - self.start) % 4

    def between(self, low: int, high: int) -> list[Instruction]:
        return self.instructions[(low - self.start) // 4 : (high - self.start) // 4]

    def only_polls(self, branch: Instruction) -> bool:
        """Whether the loop that `branch` closes must go round again until something that it loads changes.

        That holds if it has no effects and one path, and carries no register from one lap to the next.
        """
        if not 0 <= branch.address - branch.value < 4 * _MOST_POLLING_INSTRUCTIONS:
            return False
        body = self.between(branch.value, branch.address + 4)
        written = {instruction.rd for instruction in body} - {0}
        fresh: set[int] = set()
        for instruction in body:
            leaves = instruction.form == "branch" and not branch.value <= instruction.value <= branch.address
            harmless = instruction.form in ("constant", "immediate", "registers", "load")
            if not (harmless or leaves or instruction.name == "fence" or instruction is branch):
                return False
            if {instruction.rs1, instruction.rs2} & (written - fresh):
                return False
            fresh.add(instruction.rd)
        # A jump into the middle would start a lap with registers from elsewhere.
        return not any(
            other.form in ("branch", "jal") and branch.value < other.value <= branch.address
            for other in self.instructions
        )


def is_return(instruction: Instruction) -> bool:
    return instruction.form == "jalr" and (instruction.rd, instruction.rs1, instruction.value) == (0, RA, 0)
