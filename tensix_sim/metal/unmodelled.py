"""What to say about a call that the kernel API lacks: that it is not modelled, or what was meant."""

from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NoReturn

from tensix_sim.base.diagnostics import BadInput, Diagnostic

VENDOR_CALLS = Path(__file__).with_name("vendor_calls.txt")

_INSTEAD = {
    ("get_arg_", "get_compile_time_arg", "get_named_compile_time_arg", "get_common_arg"): (
        "use a Python variable, an argument of build(), or the kernel's `core`"
    ),
    ("TensorAccessor", "InterleavedAddrGen"): "pass the tensor that the Program made, as it is",
}
_FILLERS = {"tile", "async", "noc", "cb", "regs"}  # words that say nothing about what a call does


class NotModelled(BadInput, AttributeError):
    """Metalium has the call and the Python API has not, so that `hasattr` is false too."""


@cache
def vendor_calls() -> frozenset[str]:
    lines = VENDOR_CALLS.read_text(encoding="utf-8").splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())


def missing_call(name: str, offered: Collection[str]) -> NoReturn:
    fix = next((fix for starts, fix in _INSTEAD.items() if name.startswith(starts)), None)
    if fix or name in vendor_calls():
        message = f"{name} is not modelled by the Python kernel API, though it is one of Metalium's calls"
        fix = (
            fix
            or "build it from the calls in docs/kernels.md and docs/functions.md, or write the kernel in C++"
        )
        raise NotModelled([Diagnostic("error", "not-modelled", message, fix=fix)])
    meant = _same_meaning(name, offered)
    advice = f"did you mean '{meant}'?" if meant else "docs/kernels.md and docs/functions.md list its calls"
    error = AttributeError(f"the kernel API has no '{name}': {advice}")
    error.name = ""  # or Python would add a guess of its own
    raise error


def _words(name: str) -> list[str]:
    return [word.removesuffix("s") if len(word) > 3 else word for word in name.lower().split("_")]


def _same_meaning(name: str, offered: Collection[str]) -> str | None:
    """The call whose words are those of `name`, but for order, plurals, fillers and slips of the finger."""
    vocabulary = {word for call in (*offered, *vendor_calls()) for word in _words(call)}
    words = []
    for word in _words(name):
        readings = [word] if word in vocabulary else [known for known in vocabulary if _is_slip(word, known)]
        if len(readings) != 1:
            return None
        words += readings
    wanted = set(words) - _FILLERS
    calls = [call for call in offered if wanted and set(_words(call)) - _FILLERS == wanted]
    return max(calls, key=lambda call: SequenceMatcher(None, name, call).ratio(), default=None)


def _is_slip(word: str, known: str) -> bool:
    """Letters swapped or doubled, or in a long word one that is wrong."""
    if set(word) == set(known) and abs(len(word) - len(known)) <= 1:
        return True
    is_long = len(known) > 4 and (word + known).isalpha()
    return is_long and abs(len(word) - len(known)) <= 1 and SequenceMatcher(None, word, known).ratio() >= 0.8
