"""RV32IM's encodings."""

from typing import Literal, NamedTuple

MASK = 0xFFFFFFFF
RA, SP = 1, 2

_NAMES = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"
REGISTER_NUMBERS = {name: number for number, name in enumerate(_NAMES.split())}

Form = Literal["constant", "immediate", "registers", "load", "store", "branch", "jal", "jalr", "system"]

_ARITHMETIC = {
    0x00: ("add", "sll", "slt", "sltu", "xor", "srl", "or", "and"),
    0x20: ("sub", None, None, None, None, "sra", None, None),
    0x01: ("mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu"),
}
_LOADS = ("lb", "lh", "lw", None, "lbu", "lhu", None, None)
_STORES = ("sb", "sh", "sw", None, None, None, None, None)
_BRANCHES = ("beq", "bne", None, None, "blt", "bge", "bltu", "bgeu")
_SYSTEM = {0x00000073: "ecall", 0x00100073: "ebreak", 0xC0001073: "unimp"}


class Instruction(NamedTuple):
    """Registers that it does not use are 0. `value` is its immediate, or the address that it goes to."""

    address: int
    form: Form
    name: str
    rd: int = 0
    rs1: int = 0
    rs2: int = 0
    value: int = 0


def signed(value: int, bits: int = 32) -> int:
    sign = 1 << bits - 1
    return (value ^ sign) - sign


def decode(word: int, address: int) -> Instruction:
    """Whatever is not RV32IM is named `illegal`."""
    opcode, rd, minor = word & 0x7F, word >> 7 & 31, word >> 12 & 7
    rs1, rs2, major, immediate = word >> 15 & 31, word >> 20 & 31, word >> 25, signed(word >> 20, 12)
    match opcode:
        case 0x37:
            return Instruction(address, "constant", "lui", rd, value=word & 0xFFFFF000)
        case 0x17:
            return Instruction(address, "constant", "auipc", rd, value=address + (word & 0xFFFFF000) & MASK)
        case 0x13 if minor not in (1, 5):
            return Instruction(address, "immediate", str(_ARITHMETIC[0][minor]), rd, rs1, value=immediate)
        case 0x13 if major in (0, 0x20) and (name := _ARITHMETIC[major][minor]):
            return Instruction(address, "immediate", name, rd, rs1, value=rs2)
        case 0x33 if major in _ARITHMETIC and (name := _ARITHMETIC[major][minor]):
            return Instruction(address, "registers", name, rd, rs1, rs2)
        case 0x03 if name := _LOADS[minor]:
            return Instruction(address, "load", name, rd, rs1, value=immediate)
        case 0x23 if name := _STORES[minor]:
            return Instruction(address, "store", name, 0, rs1, rs2, signed(major << 5 | rd, 12))
        case 0x63 if name := _BRANCHES[minor]:
            offset = major >> 6 << 12 | (rd & 1) << 11 | (major & 0x3F) << 5 | rd & 0x1E
            return Instruction(address, "branch", name, 0, rs1, rs2, address + signed(offset, 13))
        case 0x6F:
            offset = word >> 31 << 20 | word & 0xFF000 | (word >> 20 & 1) << 11 | word >> 20 & 0x7FE
            return Instruction(address, "jal", "jal", rd, value=address + signed(offset, 21))
        case 0x67 if minor == 0:
            return Instruction(address, "jalr", "jalr", rd, rs1, value=immediate)
        case 0x0F:
            return Instruction(address, "system", "fence")
    return Instruction(address, "system", _SYSTEM.get(word, "illegal"), value=word)
