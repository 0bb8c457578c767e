"""How calls get their names, and how a module of calls says which it offers."""

import sys
from collections.abc import Callable
from functools import wraps
from inspect import signature
from itertools import takewhile
from numbers import Integral
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def named(function: Function, name: str, doc: str) -> Function:
    """Give a call that was made by a factory its own name and docstring."""
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name)  # which tracebacks show
    function.__doc__ = doc
    return function


def templated(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Let a call's first keywords be given first and in order instead, as template arguments are in C++."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def call(*args: Any, **keywords: Any) -> None:
            given = dict(zip(names, takewhile(lambda arg: isinstance(arg, Integral), args), strict=False))
            function(*args[len(given) :], **given, **keywords)

        return named(call, function.__name__, function.__doc__ or "")

    return decorate


def usage(call: Callable[..., Any]) -> str:
    """The fix for a wrong argument: the call with its parameters."""
    written = signature(call)
    bare = [
        each.replace(annotation=each.empty) for each in written.parameters.values() if each.name != "self"
    ]
    return f"it is {call.__name__}{written.replace(parameters=bare, return_annotation=written.empty)}"


def calls_of(module: str) -> list[str]:
    """The `__all__` of a module of calls: the public functions that it defines, older spellings too."""
    names = vars(sys.modules[module])
    return [
        name
        for name, value in names.items()
        if callable(value) and not name.startswith("_") and getattr(value, "__module__", None) == module
    ]
