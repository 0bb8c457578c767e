"""One thread's compiled program."""

import msgspec

from tensix_sim.base.diagnostics import Location

Operand = tuple[bool, int]
"""Whether it is a constant, and then its value, or else the number of its register."""


class Trap(msgspec.Struct, frozen=True, array_like=True):
    """An `ecall`, as the note beside it describes it."""

    name: str
    result: int  # the register that takes the answer; 0 for none
    operands: tuple[Operand, ...]


class Image(msgspec.Struct, eq=False):
    source: str
    entry: int
    code_address: int
    code: bytes
    data_address: int
    data: bytes
    functions: dict[int, int]  # where each ends, by where it starts
    variables: dict[str, int]  # the address of each global
    traps: dict[int, Trap]
    stacks: list[tuple[Location, ...]]  # through inlined calls, innermost first, without our own headers
    stack_of: list[int]  # for each instruction
    vendor: str | None
    called: dict[int, str] = {}  # the function of the kernel API that each trap or call is inlined from

    def lines(self, address: int) -> tuple[Location, ...]:
        return self.stacks[self.stack_of[(address - self.code_address) // 4]]
