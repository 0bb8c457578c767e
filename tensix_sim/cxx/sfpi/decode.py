"""Turns a Tensix instruction for the vector unit into steps, by Tenstorrent's ISA documentation."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from tensix_sim.cxx.sfpi.ops import (
    FIRST_TEMPORARY,
    FLOAT_ONE,
    NOWHERE,
    SPARE,
    Constant,
    Dialect,
    Op,
    Source,
    Unsupported,
    signed,
)
from tensix_sim.numerics.bits import HIDDEN_BIT, MAGNITUDE

SCRATCH = range(FIRST_TEMPORARY, FIRST_TEMPORARY + 5)
"""For results within one instruction."""
_X, _Y, _Z, _HALF, _FLAG = SCRATCH


class Fields(NamedTuple):
    """Most instructions read `c` and `b`, and write `d`. Outside a load macro, `b` is often `d`."""

    word: int
    a: int
    b: int
    c: int
    d: int
    mode: int
    dialect: Dialect

    @property
    def immediate(self) -> int:
        return signed(self.word >> 12, 12)

    def b_or_immediate(self, shift: int = 0) -> Source:
        return Constant(signed((self.immediate & 0xFFF) << shift)) if self.mode & 1 else self.b

    def require(self, *modes: int) -> None:
        if self.mode not in modes:
            raise Unsupported(f"{NAMES[self.word >> 24]} in mode {self.mode}")


Steps = list[Op]


def _op(name: str, result: int, *sources: Source, detail: int = 0) -> Op:
    return Op(name, result, sources, 0, detail)


def _narrow(test: str, *sources: Source, opposite: object = False) -> Steps:
    return [_op(test, _FLAG, *sources), _op("narrow", NOWHERE, _FLAG, detail=bool(opposite))]


def _tested(
    f: Fields, result: Op, tests: object, test: str = "is_negative", opposite: object = False
) -> Steps:
    """An instruction that may also narrow the lanes. Its result goes to those that were enabled before."""
    steps = [result, _op("move", f.d, result.result)]
    if tests:
        return steps + _narrow(test, _X, opposite=bool(opposite) ^ bool(f.mode & 8))
    return steps


def _load_immediate(f: Fields) -> Steps:
    d, mode, half = f.word >> 20 & 15, f.word >> 16 & 15, f.word & 0xFFFF
    if mode in (8, 10):
        kept, value = (0xFFFF, half << 16) if mode == 8 else (-0x10000, half)
        return [_op("set_half", d, d, Constant(signed(value)), detail=kept)]
    fp16 = (half & 0x8000) << 16 | ((half & 0x7FFF) + (112 << 10)) << 13
    values = {0: half << 16, 1: fp16, 2: half, 4: signed(half, 16)}
    f._replace(mode=mode).require(*values)
    return [_op("move", d, Constant(signed(values[mode])))]


def _multiply_add(f: Fields) -> Steps:
    f.require(*(range(16) if f.dialect.extended else (0, 4, 8, 12)))
    a = [_op("indirect", _X) if f.mode & 4 else _op("move", _X, f.a), *[_op("negate", _X, _X)] * (f.mode & 1)]
    operands = [*a, _op("negate" if f.mode & 2 else "move", _Y, f.c)]
    if f.mode & 8 and f.d != SPARE:
        return [*operands, _op("mad", _X, _X, f.b, _Y), _op("to_indirect", _X, _X)]
    return [*operands, _op("mad", f.d, _X, f.b, _Y)]


def _with_bf16(f: Fields, adds: bool) -> Steps:
    f.require(0)
    number = Constant(signed((f.word >> 8) << 16))
    return [_op("mad", f.d, number, *((Constant(FLOAT_ONE), f.c) if adds else (f.c, Constant(0))))]


def _integer_add(f: Fields) -> Steps:
    other = Constant(f.immediate) if f.mode & 1 else f.b
    total = _op("minus" if f.mode & 3 == 2 else "plus", _X, f.c, other)
    return _tested(f, total, f.mode & 12 != 4)


def _shift(f: Fields) -> Steps:
    name = "signed_shift" if f.dialect.extended and f.mode & 2 else "shift"
    if f.mode & 1:
        return [_op(name, f.d, f.c if f.dialect.extended and f.mode & 4 else f.b, Constant(f.immediate))]
    return [_op(name, f.d, f.b, f.c)]


def _shift_2(f: Fields) -> Steps:
    f.require(3, 5, 6, *[4] * f.dialect.extended)
    if f.mode >= 5:
        return [_op("shift", f.d, f.b, f.c if f.mode == 5 else Constant(f.immediate))]
    if f.mode == 3:
        return [_op("rotate", f.d, f.c)]
    first = [_op("lane", _Y), _op("and", _Y, _Y, Constant(7)), _op("is_zero", _FLAG, _Y)]
    return [*first, _op("rotate", _X, f.c), _op("choose", f.d, _FLAG, Constant(0), _X)]


def _set_condition(f: Fields) -> Steps:
    if f.mode & 9:
        return _narrow("is_zero", Constant(f.immediate & 1 and not f.mode & 8), opposite=True)
    return _narrow("is_zero" if f.mode & 2 else "is_negative", f.c, opposite=f.mode in (2, 4))


def _compare(f: Fields, opposite: bool) -> Steps:
    f.require(1, 8)
    if f.mode == 1:
        return _narrow("below", f.c, f.b, opposite=opposite)
    choices = (Constant(0), Constant(-1)) if opposite else (Constant(-1), Constant(0))
    return [_op("below", _FLAG, f.c, f.b), _op("choose", f.d, _FLAG, *choices)]


def _move(f: Fields) -> Steps:
    if f.mode & 8:
        raise Unsupported("the vector unit's random numbers" if f.c == 9 else "reading the unit's settings")
    return [_op("negate" if f.mode & 1 else "move_all" if f.mode == 2 else "move", f.d, f.c)]


def _leading_zeros(f: Fields) -> Steps:
    operand = _op("and", _X, f.c, Constant(MAGNITUDE if f.mode & 4 else -1))
    return [operand, *_tested(f, _op("leading_zeros", _Y, _X), f.mode & 2, "is_zero", opposite=True)]


def _bitwise(f: Fields, name: str) -> Steps:
    return [_op(name, f.d, f.immediate & 15 if f.dialect.extended and f.mode == 1 else f.b, f.c)]


def rounded(result: int, x: Source, count: Source, kind: int, rounding: int) -> Steps:
    """SFP_STOCH_RND. `kind` says from what to what, and `count` is the shift between integers."""
    if rounding:
        raise Unsupported("stochastic rounding" if rounding == 1 else "the unit's rounding toward zero")
    if kind < 2:
        return [_op("to_bf16" if kind else "to_tf32", result, x)]
    largest = Constant((255, 127, 255, 127, 65535, 32767)[kind - 2])
    size = _op("descale", _X, x, count, largest) if kind in (4, 5) else _op("to_whole", _X, x, largest)
    return [size, _op("sign_unless_zero", result, _X, x) if kind & 1 else _op("move", result, _X)]


def _round(f: Fields) -> Steps:
    count = Constant(f.word >> 16 & 31) if f.mode & 8 else f.b
    return rounded(f.d, f.c, count, f.mode & 7, f.word >> 21 & 3)


def _cast(f: Fields) -> Steps:
    if f.mode == 1:
        raise Unsupported("stochastic rounding")
    f.require(0, *(2, 3) * f.dialect.extended)
    return [_op({0: "to_float", 2: "size", 3: "to_sign_magnitude"}[f.mode], f.d, f.c)]


def looked_up(result: int, x: Source, mode: int | None, keeps_sign: object) -> Steps:
    """A line through |x| whose slope and intercept are in registers. `mode` is None for 8-bit entries."""
    steps = [_op("and", _Z, x, Constant(MAGNITUDE))]

    def by_range(target: int, bounds: tuple[int, ...], choices: tuple[Source, ...]) -> None:
        steps.append(_op("move", target, choices[-1]))
        for bound, choice in zip(bounds[::-1], choices[-2::-1], strict=True):
            steps.extend(
                [_op("below", _FLAG, _Z, Constant(bound << 20)), _op("choose", target, _FLAG, choice, target)]
            )

    one, two = 0x3F8, 0x400  # the upper bits of floats
    by_range(_X, (one, two), (0, 1, 2))
    if mode is None or mode == 10:
        steps += [_op("move", _Y, _X), _op("shift", _X, _X, Constant(-16 if mode else -8))]
    else:
        by_range(_Y, (one, two), (4, 5, 6))
    if mode in (2, 3):
        bounds = 0x3F0, one, 0x3FC, two, 0x404 if mode == 2 else 0x408
        by_range(_HALF, bounds, (Constant(0), Constant(-16)) * 3)
        steps += [_op("shift", each, each, _HALF) for each in (_X, _Y)]
    if mode != 0:
        steps += [_op("table_byte" if mode is None else "table_half", each, each) for each in (_X, _Y)]
    if keeps_sign:
        return [*steps, _op("mad", _X, _X, _Z, _Y), _op("copy_sign", result, _X, x)]
    return [*steps, _op("mad", result, _X, _Z, _Y)]


def _look_up_wide(f: Fields) -> Steps:
    f.require(0, 2, 3, 4, 6, 7)
    return looked_up(f.d, 3, f.mode & 3, f.mode & 4)


def _one(name: str, *modes: int) -> Callable[[Fields], Steps]:
    def steps(f: Fields) -> Steps:
        f.require(*modes or range(16))
        return [_op(name, f.d, f.c)]

    return steps


def _action(name: str) -> Callable[[Fields], Steps]:
    def steps(f: Fields) -> Steps:
        f.require(0)
        return [_op(name, NOWHERE)]

    return steps


def _whole(name: str) -> Callable[[Fields], Steps]:
    """An action that takes the instruction apart itself."""
    return lambda f: [_op(name, NOWHERE, detail=f.word)]


def _access(f: Fields, name: str) -> Steps:
    register = f.word >> 20 & 15
    return [
        Op(name, register, (), 0, f.word) if name == "load" else _op(name, NOWHERE, register, detail=f.word)
    ]


def _set_exponent(f: Fields) -> Steps:
    return [_op("copy_exponent" if f.mode == 2 else "set_exponent", f.d, f.c, f.b_or_immediate())]


def _product_24(f: Fields) -> Steps:
    f.require(0, 1)
    return [_op("upper_product" if f.mode else "lower_product", f.d, f.a, f.b)]


_INSTRUCTIONS: dict[int, tuple[str, Callable[[Fields], Steps]]] = {
    0x02: ("NOP", lambda f: []),
    0x37: ("SETRWC", _whole("set_counter")),
    0x38: ("INCRWC", _whole("step_counter")),
    0x60: ("DMANOP", lambda f: []),
    0x70: ("SFPLOAD", lambda f: _access(f, "load")),
    0x71: ("SFPLOADI", _load_immediate),
    0x72: ("SFPSTORE", lambda f: _access(f, "store")),
    0x73: ("SFPLUT", lambda f: looked_up(f.word >> 20 & 15, 3, None, f.word >> 16 & 4)),
    0x74: ("SFPMULI", lambda f: _with_bf16(f, adds=False)),
    0x75: ("SFPADDI", lambda f: _with_bf16(f, adds=True)),
    0x76: (
        "SFPDIVP2",
        lambda f: [_op("add_to_exponent" if f.mode & 1 else "set_exponent", f.d, f.c, Constant(f.immediate))],
    ),
    0x77: (
        "SFPEXEXP",
        lambda f: _tested(f, _op("exponent", _X, f.c, Constant(0 if f.mode & 1 else 127)), f.mode & 2),
    ),
    0x78: ("SFPEXMAN", lambda f: [_op("fraction", f.d, f.c, Constant(0 if f.mode & 1 else HIDDEN_BIT))]),
    0x79: ("SFPIADD", _integer_add),
    0x7A: ("SFPSHFT", _shift),
    0x7B: ("SFPSETCC", _set_condition),
    0x7C: ("SFPMOV", _move),
    0x7D: ("SFPABS", lambda f: [_op("absolute" if f.mode & 1 else "size", f.d, f.c)]),
    0x7E: ("SFPAND", lambda f: _bitwise(f, "and")),
    0x7F: ("SFPOR", lambda f: _bitwise(f, "or")),
    0x80: ("SFPNOT", _one("not")),
    0x81: ("SFPLZ", _leading_zeros),
    0x82: ("SFPSETEXP", _set_exponent),
    0x83: ("SFPSETMAN", lambda f: [_op("set_fraction", f.d, f.c, f.b_or_immediate(11))]),
    0x84: ("SFPMAD", _multiply_add),
    0x85: ("SFPADD", _multiply_add),
    0x86: ("SFPMUL", _multiply_add),
    0x87: ("SFPPUSHC", _action("push")),
    0x88: ("SFPPOPC", _action("pop")),
    0x89: ("SFPSETSGN", lambda f: [_op("copy_sign", f.d, f.c, f.b_or_immediate(31))]),
    0x8A: ("SFPENCC", _whole("enable")),
    0x8B: ("SFPCOMPC", _action("otherwise")),
    0x8C: ("SFPTRANSP", lambda f: [_op("transpose", NOWHERE)]),
    0x8D: ("SFPXOR", lambda f: [_op("xor", f.d, f.b, f.c)]),
    0x8E: ("SFP_STOCH_RND", _round),
    0x8F: ("SFPNOP", lambda f: []),
    0x90: ("SFPCAST", _cast),
    0x91: ("SFPCONFIG", lambda f: [_op("configure", NOWHERE, detail=f.word)]),
    0x92: ("SFPSWAP", lambda f: [_op("swap", f.d, f.c, f.b, detail=f.mode)]),
    0x93: ("SFPLOADMACRO", _whole("macro")),
    0x94: ("SFPSHFT2", _shift_2),
    0x95: ("SFPLUTFP32", _look_up_wide),
    0x96: ("SFPLE", lambda f: _compare(f, opposite=True)),
    0x97: ("SFPGT", lambda f: _compare(f, opposite=False)),
    0x98: ("SFPMUL24", _product_24),
    0x99: ("SFPARECIP", _one("reciprocal", 0)),
    0xA2: ("STALLWAIT", lambda f: []),  # the units of one thread work in turn anyway
    0xB2: ("SETC16", _whole("set")),
}
NAMES = {opcode: name for opcode, (name, _) in _INSTRUCTIONS.items()}
_NAME_THEIR_B = ("SFPMAD", "SFPADD", "SFPMUL", "SFPMUL24", "SFP_STOCH_RND", "SFPSHFT2")


def fields(word: int, dialect: Dialect) -> Fields:
    name = NAMES.get(word >> 24)
    if name is None:
        raise Unsupported(f"the Tensix instruction {word:#010x}, which is not for the vector unit,")
    d = word >> 4 & 15
    b = word >> 12 & 15 if name in _NAME_THEIR_B else d
    c = d if name in ("SFPMULI", "SFPADDI") else word >> 8 & 15
    return Fields(word, word >> 16 & 15, b, c, d, word & 15, dialect)


@lru_cache(maxsize=16384)
def decoded(f: Fields) -> tuple[Op, ...]:
    return tuple(_INSTRUCTIONS[f.word >> 24][1](f))
