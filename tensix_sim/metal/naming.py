"""How calls get their names, and how a module of calls says which it offers."""

import sys
from collections.abc import Callable
from inspect import signature
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def named(function: Function, name: str, doc: str) -> Function:
    """Give a call that was made by a factory its own name and docstring."""
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name)  # which tracebacks show
    function.__doc__ = doc
    return function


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
