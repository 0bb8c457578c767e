"""Integer expressions over a thread's variables: its loop counters and the pointers it has taken."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

from tensix_sim.base.diagnostics import bad_input

if TYPE_CHECKING:
    from tensix_sim.machine.buffers import Buffer

MAX_OPERATIONS = 20_000  # in one expression, written out in full
MAX_NESTING = 100

# A variable's slot, or a product, quotient or remainder that has no linear form.
Atom: TypeAlias = "int | tuple[str, Expr, Expr]"
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}


@dataclass(frozen=True, slots=True)
class Expr:
    """`offset + sum(factor * atom)`. `at(variables)` evaluates it, on integers or on arrays of them."""

    offset: int
    terms: tuple[tuple[Atom, int], ...] = ()
    within: "Buffer | None" = field(default=None, compare=False, repr=False)
    """The buffer whose pointer it is, plus something: the checks expect the address to stay there."""
    at: Callable[[list[Any]], int] = field(init=False, compare=False, repr=False)
    _size: tuple[int, int] = field(init=False, compare=False, repr=False)  # operations, and their nesting
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        parts = [part._size for atom, _ in self.terms if not isinstance(atom, int) for part in atom[1:]]
        size = (
            (sum(count for count, _ in parts) + 1, max(depth for _, depth in parts) + 1) if parts else (0, 0)
        )
        if size[0] > MAX_OPERATIONS or size[1] > MAX_NESTING:
            raise bad_input(
                "loop-symbol",
                "this arithmetic on a loop counter is too long: written out, the limit is "
                f"{MAX_OPERATIONS:,} products, quotients and remainders, nested {MAX_NESTING} deep",
                "use a plain `range` loop, where Python does the arithmetic",
            )
        object.__setattr__(self, "_size", size)
        object.__setattr__(self, "_hash", hash((self.offset, self.terms)))
        object.__setattr__(self, "at", _evaluator(self.offset, self.terms))

    def __hash__(self) -> int:
        return self._hash

    def slots(self) -> set[int]:
        """The variables that the value depends on."""
        found: set[int] = set()
        for atom, _ in self.terms:
            found |= {atom} if isinstance(atom, int) else atom[1].slots() | atom[2].slots()
        return found

    def divisors(self) -> Iterator["Expr"]:
        """The divisors in it that are not constants, innermost first."""
        for atom, _ in self.terms:
            if not isinstance(atom, int):
                yield from (*atom[1].divisors(), *atom[2].divisors())
                if atom[0] != "*" and atom[2].terms:
                    yield atom[2]

    def plus(self, other: "Expr") -> "Expr":
        if not (other.terms or other.offset):
            return self
        # A difference of addresses may be meant to lead to another buffer.
        adds = min(self.offset, other.offset) >= 0 and not (self.within and other.within)
        within = (self.within or other.within) if adds else None
        if not other.terms:
            return Expr(self.offset + other.offset, self.terms, within)
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor
        terms = tuple(term for term in factors.items() if term[1])
        return Expr(self.offset + other.offset, terms, within if all(by > 0 for _, by in terms) else None)

    def scaled(self, by: int) -> "Expr":
        if by == 1:
            return self
        return Expr(self.offset * by, tuple((atom, factor * by) for atom, factor in self.terms if by))

    def combined(self, sign: str, other: "Expr") -> "Expr":
        """The product, quotient or remainder, for a `sign` of `*`, `//` or `%`."""
        if not other.terms:
            if sign == "*":
                return self.scaled(other.offset)
            folded = _OPERATORS[sign](self.offset, other.offset)  # raises on a zero divisor
            if not self.terms:
                return constant(folded)
            if other.offset == 1:
                return self if sign == "//" else constant(0)
        elif sign == "*" and not self.terms:
            return other.scaled(self.offset)
        return Expr(0, (((sign, self, other), 1),))

    def render(self, names: dict[int, str]) -> str:
        """The expression as text, with `names` for its variables."""
        parts = []
        for atom, factor in self.terms:
            if isinstance(atom, int):
                text = names[atom]
            else:
                text = f"({_bracketed(atom[1], names)} {atom[0]} {_bracketed(atom[2], names)})"
            parts.append(text if factor == 1 else f"{factor}*{text}")
        if self.offset or not parts:
            parts.append(str(self.offset))
        return " + ".join(parts).replace("+ -", "- ")


def _bracketed(expr: Expr, names: dict[int, str]) -> str:
    text = expr.render(names)
    return f"({text})" if len(expr.terms) + bool(expr.offset) > 1 else text


@lru_cache(maxsize=4096)
def constant(value: int) -> Expr:
    return Expr(value)


@lru_cache(maxsize=4096)
def variable(slot: int) -> Expr:
    return Expr(0, ((slot, 1),))


@lru_cache(maxsize=4096)
def _evaluator(offset: int, terms: tuple[tuple[Atom, int], ...]) -> Callable[[list[Any]], Any]:
    # Operands are evaluated once per simulated instruction, so the common shapes get one call each.
    if not terms:
        return lambda _: offset
    (first, a), rest = terms[0], terms[1:]
    if not isinstance(first, int):
        apply, left, right = _OPERATORS[first[0]], first[1].at, first[2].at
        others = _evaluator(offset, rest)
        return lambda v: a * apply(left(v), right(v)) + others(v)
    if not rest:
        return operator.itemgetter(first) if (offset, a) == (0, 1) else lambda v: offset + a * v[first]
    second, b = rest[0]
    if len(rest) == 1 and isinstance(second, int):
        return lambda v: offset + a * v[first] + b * v[second]
    if len(rest) == 2 and isinstance(second, int) and isinstance(third := rest[1][0], int):
        c = rest[1][1]
        return lambda v: offset + a * v[first] + b * v[second] + c * v[third]
    others = _evaluator(offset, rest)
    return lambda v: a * v[first] + others(v)
