"""Arithmetic over dims and params. A program is data: its expressions are parsed here and never executed."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from numbers import Integral, Real

from tensix_sim.isa.kinds import Number
from tensix_sim.isa.limits import MAX_EXPRESSION_LENGTH, MAX_NESTING
from tensix_sim.isa.problems import Problem, SizeProblem, quote

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
RESERVED = ("inf", "sqrt")
_LITERAL = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TOKEN = re.compile(rf"{_LITERAL.pattern}|{NAME.pattern}|\S")
_SIGNED_LITERAL = re.compile(rf"[-+]?(?:{_LITERAL.pattern}|inf)", re.IGNORECASE)
_GRAMMAR = "an expression has numbers, dims, params, + - * /, brackets, sqrt(...) and inf"
_NEGATE = "~"
_UNARY: dict[str, Callable[[float], float]] = {_NEGATE: operator.neg, "sqrt": math.sqrt}
_BINARY: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_PRECEDENCE = (("+", "-"), ("*", "/"))


class _Parser:
    """Recursive descent, to postfix order."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]
        self.postfix: list[float | str] = []
        self.chain(0, 0)
        self.expect("")

    def unexpected(self, token: str) -> Problem:
        what = f"unexpected {quote(token)} in" if token else "unfinished"
        return Problem(
            "bad-expression", f"{what} expression {quote(self.text)}", _GRAMMAR, token or self.text
        )

    def expect(self, wanted: str) -> None:
        if (token := self.tokens.pop()) != wanted:
            raise self.unexpected(token)

    def chain(self, level: int, depth: int) -> None:
        if level == len(_PRECEDENCE):
            return self.factor(depth)
        self.chain(level + 1, depth)
        while self.tokens[-1] in _PRECEDENCE[level]:
            symbol = self.tokens.pop()
            self.chain(level + 1, depth)
            self.postfix.append(symbol)

    def factor(self, depth: int) -> None:
        if depth > MAX_NESTING:
            message = f"an expression is nested more than {MAX_NESTING} deep"
            raise Problem("limit", message, "give its parts names with .param", self.text)
        token = self.tokens.pop()
        if token in ("+", "-"):
            self.factor(depth + 1)
            self.postfix += [_NEGATE] if token == "-" else []
        elif token == "(":
            self.bracketed(depth)
        elif token.lower() == "sqrt":
            self.expect("(")
            self.bracketed(depth)
            self.postfix.append("sqrt")
        else:
            self.postfix.append(self.atom(token))

    def bracketed(self, depth: int) -> None:
        self.chain(0, depth + 1)
        self.expect(")")

    def atom(self, token: str) -> float | str:
        if token.lower() == "inf":
            return math.inf
        if NAME.fullmatch(token):
            return token
        if not _LITERAL.fullmatch(token):
            raise self.unexpected(token)
        if math.isinf(float(token)):
            raise Problem("bad-number", f"{quote(token)} is too large", "write inf for infinity", token)
        return float(token)


@lru_cache(maxsize=4096)
def _postfix(text: str) -> tuple[float | str, ...]:
    if len(text) > MAX_EXPRESSION_LENGTH:
        message = f"an expression is longer than {MAX_EXPRESSION_LENGTH} characters"
        raise Problem("limit", message, "give its parts names with .param", text)
    return tuple(_Parser(text).postfix)


def as_number(raw: object) -> Number:
    """`raw` in its one spelling: a plain number where it is one, else a well-formed expression."""
    if isinstance(raw, str):
        text = " ".join(raw.split())
        _postfix(text)
        if not _SIGNED_LITERAL.fullmatch(text):
            return text
        return int(text) if text.lstrip("+-").isdigit() and text != "-0" else float(text)
    if isinstance(raw, Integral) and not isinstance(raw, bool):
        if int(raw).bit_length() >= 1024:
            raise Problem("bad-number", "a whole number is too large", "write inf for infinity")
        return int(raw)
    if isinstance(raw, Real) and not isinstance(raw, bool) and not math.isnan(raw):
        return float(raw)
    raise Problem(
        "bad-number", f"{quote(raw)} is not a number", "give a number, or an expression in a string"
    )


def names_in(number: Number) -> list[str]:
    """The dims and params that `number` mentions, in order."""
    items = _postfix(number) if isinstance(number, str) else ()
    return [item for item in items if isinstance(item, str) and item not in _UNARY and item not in _BINARY]


def calculate(number: Number, values: Mapping[str, float]) -> float:
    """The value of `number`, all of whose names are in `values`."""
    if not isinstance(number, str):
        return float(number)
    try:
        if not math.isnan(result := _run(_postfix(number), values)):
            return result
        reason = "has no value"
    except ZeroDivisionError:
        reason = "divides by zero"
    except ValueError:
        reason = "takes the root of a negative number"
    raise SizeProblem("bad-value", f"{quote(number)} {reason}", "check the dims and params in it", number)


def _run(postfix: tuple[float | str, ...], values: Mapping[str, float]) -> float:
    stack: list[float] = []
    for item in postfix:
        if not isinstance(item, str):
            stack.append(item)
        elif item in _UNARY:
            stack.append(_UNARY[item](stack.pop()))
        elif item in _BINARY:
            right = stack.pop()
            stack.append(_BINARY[item](stack.pop(), right))
        else:
            stack.append(float(values[item]))
    return stack[0]


def nearest_whole(value: float, tolerance: float = 1e-13) -> int | None:
    """The whole number that `value` is, but for the rounding of the arithmetic that gave it."""
    return (
        round(value)
        if math.isfinite(value) and math.isclose(value, round(value), rel_tol=tolerance)
        else None
    )


def to_nanos(eps: Number) -> Number:
    """The `eps_nano` that `eps=` stands for."""
    nanos = None if isinstance(eps, str) else nearest_whole(eps * 1e9)
    return f"({eps})*1e9" if nanos is None else nanos


def from_nanos(eps_nano: Number) -> str | None:
    """The expression that `to_nanos` wrapped, if `eps_nano` looks like that."""
    wrapped = re.fullmatch(r"\(([^()]+)\)\*1e9", str(eps_nano))
    return wrapped[1] if wrapped and to_nanos(as_number(wrapped[1])) == eps_nano else None
