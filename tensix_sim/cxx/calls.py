"""Binds the traps in our headers, `TT_SIM_CALL(name, ...)`, to Python functions of that name.

A name with no handler here is the Python kernel API's own call, so the two agree by construction.
"""

import inspect
import struct
from collections.abc import Callable
from enum import Enum, auto
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints, overload

from tensix_sim import metal
from tensix_sim.cxx.image import Operand, Trap
from tensix_sim.cxx.riscv.arithmetic import register
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.launch import Semaphore
from tensix_sim.metal.symbol import Symbol

Function = TypeVar("Function", bound=Callable[..., Any])


class Word(NamedTuple):
    """An argument of a direct handler that also needs to know whether the compiler knew its value."""

    value: int
    is_constant: bool


class Meaning(Enum):
    """What a function makes of 32 bits, by the annotation of its parameter."""

    BUFFER = auto()  # an index
    OPERAND = auto()  # may change without a new template
    FLOAT = auto()
    FLAG = auto()
    TEXT = auto()  # the address of a C string
    WORD = auto()
    PLAIN = auto()


class Style(Enum):
    RECORDED = auto()
    DIRECT = auto()
    LIVE = auto()


_MEANINGS = (
    (Buffer, Meaning.BUFFER),
    (float, Meaning.FLOAT),
    (Symbol, Meaning.OPERAND),
    (Semaphore, Meaning.OPERAND),
    (bool, Meaning.FLAG),
    (Word, Meaning.WORD),
)
_handlers: dict[str, tuple[Style, Callable[..., Any]]] = {}


class _Binder:
    """A decorator: `@direct`, or `@direct(name="...")` where the trap's name is not the function's."""

    def __init__(self, style: Style) -> None:
        self._style = style

    @overload
    def __call__(self, function: Function, *, name: str | None = None) -> Function: ...
    @overload
    def __call__(self, *, name: str) -> Callable[[Function], Function]: ...
    def __call__(self, function: Callable[..., Any] | None = None, *, name: str | None = None) -> Any:
        if function is None:
            return partial(self, name=name)
        name = name or function.__name__
        if name in _handlers:
            raise ValueError(f"the trap {name} has two handlers")
        _handlers[name] = self._style, function
        return function


recorded = _Binder(Style.RECORDED)
"""The function calls the kernel API. It runs once for each call site and set of fixed arguments."""
direct = _Binder(Style.DIRECT)
"""The function takes the thread and plain numbers, makes no instruction, and may give a result."""
live = _Binder(Style.LIVE)
"""As `direct`, but it gives the instructions to execute. A generator may return a result too."""


def handler(name: str) -> tuple[Style, Callable[..., Any]] | None:
    if name in _handlers:
        return _handlers[name]
    function = getattr(metal, name) if name in metal.__all__ else None
    return (Style.RECORDED, function) if inspect.isfunction(function) else None


@cache
def meanings(function: Callable[..., Any], count: int, skipped: int = 0) -> tuple[Meaning, ...]:
    """Those of `count` arguments. Raises `TypeError` if the function cannot take that many."""
    signature, hints = inspect.signature(function), get_type_hints(function, localns={"Thread": object})
    signature.bind(*range(skipped + count))
    names = [name for name, each in signature.parameters.items() if each.kind != each.KEYWORD_ONLY][skipped:]
    return tuple(_meaning(hints.get(names[min(place, len(names) - 1)])) for place in range(count))


def _meaning(annotation: Any) -> Meaning:
    types = [each for each in get_args(annotation) or (annotation,) if isinstance(each, type)]
    for wanted, meaning in _MEANINGS:
        if any(issubclass(each, wanted) for each in types):
            return meaning
    return Meaning.TEXT if annotation is str else Meaning.PLAIN


def as_float(bits: int) -> float:
    value: float = struct.unpack("<f", bits.to_bytes(4, "little"))[0]
    return value


def write_trap(trap: Trap, named: Callable[[object], str]) -> str:
    """The Python expression that carries a trap out, for the translator."""
    found = handler(trap.name)
    try:
        if found is None:
            raise TypeError
        style, function = found
        wanted = meanings(function, len(trap.operands), skipped=style is not Style.RECORDED)
    except TypeError:
        return f"t.refuse({named(trap.name)})"
    pairs = list(zip(wanted, trap.operands, strict=True))
    if style is Style.RECORDED:
        changing = tuple(meaning is Meaning.OPERAND and not constant for meaning, (constant, _) in pairs)
        texts = [f"{_text(operand)}, " for operand in trap.operands]
        fixed, operands = (
            "".join(text for text, c in zip(texts, changing, strict=True) if c is want)
            for want in (False, True)
        )
        return f"yield from t.issue({named(function)}, {changing}, ({fixed}), ({operands}))"
    call = f"{named(function)}(t, {', '.join(_argument(*pair, named) for pair in pairs)})"
    return call if style is Style.DIRECT else f"yield from {call}"


def _text(operand: Operand) -> str:
    constant, number = operand
    return str(number) if constant else register(number)


def _argument(meaning: Meaning, operand: Operand, named: Callable[[object], str]) -> str:
    text = _text(operand)
    match meaning:
        case Meaning.WORD:
            return named(Word(operand[1], True)) if operand[0] else f"{named(Word)}({text}, False)"
        case Meaning.FLOAT:
            return f"{named(as_float)}({text})"
        case Meaning.FLAG:
            return f"({text} != 0)"
        case Meaning.TEXT:
            return f"t.text({text})"
        case Meaning.BUFFER:
            return f"t.buffer({text})"
    return text
