"""The stand-in that a kernel holds for a number that changes from one iteration to the next."""

import operator
from functools import lru_cache
from typing import NoReturn, SupportsIndex, TypeAlias

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import Expr, constant


class Symbol:
    """A `tt.loop` counter, a pointer taken inside such a loop, or arithmetic on them (`+ - * // %`)."""

    __slots__ = ("_expr",)
    __array_ufunc__ = None  # so that numpy integers defer to the reflected operators

    def __init__(self, expr: Expr) -> None:
        self._expr = expr

    def __add__(self, other: "Index") -> "Symbol":
        return Symbol(self._expr.plus(as_expr(other)))

    def __sub__(self, other: "Index") -> "Symbol":
        return Symbol(self._expr.plus(as_expr(other).scaled(-1)))

    def __rsub__(self, other: "Index") -> "Symbol":
        return -self + other

    def __neg__(self) -> "Symbol":
        return self * -1

    def __mul__(self, other: "Index") -> "Symbol":
        return Symbol(self._expr.combined("*", as_expr(other)))

    def __floordiv__(self, other: "Index") -> "Symbol":
        return Symbol(self._expr.combined("//", as_expr(other)))

    def __rfloordiv__(self, other: "Index") -> "Symbol":
        return Symbol(as_expr(other).combined("//", self._expr))

    def __mod__(self, other: "Index") -> "Symbol":
        return Symbol(self._expr.combined("%", as_expr(other)))

    def __rmod__(self, other: "Index") -> "Symbol":
        return Symbol(as_expr(other).combined("%", self._expr))

    def __divmod__(self, other: "Index") -> "tuple[Symbol, Symbol]":
        return self // other, self % other

    def __repr__(self) -> str:
        return "<a number that changes with a tt.loop>"

    __radd__ = __add__
    __rmul__ = __mul__

    def _needs_value(self, *_: object) -> NoReturn:
        raise bad_input(
            "loop-symbol",
            "this needs the value of a tt.loop counter or pointer, but the loop's body is recorded only "
            "once: its numbers take + - * // % and cannot be compared, branched on or looked up",
            "use a plain `range` loop here, or move the special iteration out of the tt.loop",
        )

    __bool__ = __index__ = __float__ = __hash__ = __truediv__ = __rtruediv__ = _needs_value
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _needs_value


class Pointer(int):
    """An address that is known already, and remembers its buffer when bytes are added to it."""

    buffer: Buffer

    def __add__(self, other: int) -> int:
        total = super().__add__(other)
        return pointer(self.buffer, total) if type(other) is int and other >= 0 else total

    __radd__ = __add__


def pointer(buffer: Buffer, address: int) -> Pointer:
    made = Pointer(address)
    made.buffer = buffer
    return made


Index: TypeAlias = int | Symbol


def as_int(value: SupportsIndex, what: str) -> int:
    """`value` as a plain integer; `what` names it in the error."""
    try:
        return operator.index(value)
    except TypeError:
        hint = "divide with // instead of /" if isinstance(value, float) else "check the order of arguments"
        shown = f"{type(value).__name__} '{value.name}'" if hasattr(value, "name") else f"{value!r:.60}"
        raise bad_input("bad-argument", f"{what} must be an integer, not {shown}", hint) from None


def as_index(value: Index, what: str) -> Index:
    return value if isinstance(value, Symbol) else as_int(value, what)


def as_expr(value: Index, what: str = "an index or offset") -> Expr:
    if type(value) is Pointer:
        return _within(int(value), value.buffer)
    return value._expr if isinstance(value, Symbol) else constant(as_int(value, what))


@lru_cache(maxsize=4096)
def _within(address: int, buffer: Buffer) -> Expr:
    return Expr(address, within=buffer)
