"""Turns the exception that wrong arguments cause in a call into a finding that names the call."""

import re
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from traceback import FrameSummary
from types import ModuleType

from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.metal.naming import usage

_ARGUMENT_ERRORS = (TypeError, ValueError, AttributeError, OverflowError, LookupError)


def wrong_arguments(
    error: BaseException, inside: Sequence[FrameSummary], api: ModuleType
) -> Diagnostic | None:
    """The finding for an exception that a call of `api` caused. `inside` follows the user's frame."""
    if not isinstance(error, _ARGUMENT_ERRORS):
        return None
    if inside:
        name, message = inside[0].name, f"{inside[0].name} cannot take these arguments: {error}"
        if Path(__file__).parent not in Path(inside[0].filename).parents or name.startswith("__getattr"):
            return None
    elif isinstance(error, TypeError) and (named := re.match(r"([\w.]+)\(\) ", str(error))):
        name, message = named[1], str(error)  # Python refused the call before it began
    else:
        return None
    try:
        return Diagnostic("error", "bad-argument", message, fix=usage(attrgetter(name)(api)))
    except AttributeError:  # a method, or else a function of the user's own
        return Diagnostic("error", "bad-argument", message) if inside else None
