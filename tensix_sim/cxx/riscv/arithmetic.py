"""What each instruction computes, as a Python expression over unsigned 32-bit numbers."""

from tensix_sim.cxx.riscv.decode import MASK, Instruction, signed

_SIGN = 0x80000000
_A, _B = f"(({{a}} ^ {_SIGN}) - {_SIGN})", f"(({{b}} ^ {_SIGN}) - {_SIGN})"
_LESS = f"({{a}} ^ {_SIGN}) < ({{b}} ^ {_SIGN})"

_RESULTS = {
    "add": f"{{a}} + {{b}} & {MASK}",
    "sub": f"{{a}} - {{b}} & {MASK}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "sll": f"{{a}} << ({{b}} & 31) & {MASK}",
    "srl": "{a} >> ({b} & 31)",
    "sra": f"{_A} >> ({{b}} & 31) & {MASK}",
    "slt": f"1 if {_LESS} else 0",
    "sltu": "1 if {a} < {b} else 0",
    "mul": f"{{a}} * {{b}} & {MASK}",
    "mulh": f"{_A} * {_B} >> 32 & {MASK}",
    "mulhsu": f"{_A} * {{b}} >> 32 & {MASK}",
    "mulhu": "{a} * {b} >> 32",
    "div": "quotient({a}, {b})",
    "divu": f"{{a}} // {{b}} if {{b}} else {MASK}",
    "rem": f"{{a}} - quotient({{a}}, {{b}}) * {{b}} & {MASK}",
    "remu": "{a} % {b} if {b} else {a}",
}
_CONDITIONS = {
    "beq": "{a} == {b}",
    "bne": "{a} != {b}",
    "blt": _LESS,
    "bge": f"not {_LESS}",
    "bltu": "{a} < {b}",
    "bgeu": "{a} >= {b}",
}


def register(number: int) -> str:
    return f"x{number}" if number else "0"


def result(instruction: Instruction) -> str:
    if instruction.form == "constant":
        return str(instruction.value)
    a, immediate = register(instruction.rs1), instruction.form == "immediate"
    if immediate and instruction.name == "add" and not instruction.value:
        return a
    b = str(instruction.value & MASK) if immediate else register(instruction.rs2)
    return _RESULTS[instruction.name].format(a=a, b=b)


def condition(branch: Instruction) -> str:
    return _CONDITIONS[branch.name].format(a=register(branch.rs1), b=register(branch.rs2))


def quotient(a: int, b: int) -> int:
    """Signed division, towards zero. It never traps: by zero it gives all ones."""
    if not b:
        return MASK
    size = abs(signed(a)) // abs(signed(b))
    return (-size if (a ^ b) & _SIGN else size) & MASK
