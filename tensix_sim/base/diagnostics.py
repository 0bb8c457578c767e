"""Source locations, findings, and the exceptions that say whose problem something is."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Literal

import msgspec

Severity = Literal["error", "warning", "note"]


class Location(msgspec.Struct, frozen=True):
    """A line of the user's source. `line` counts from 1; 0 means the file as a whole."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Related(msgspec.Struct, frozen=True):
    """A further line that takes part in a finding."""

    message: str
    file: str | None = None
    line: int | None = None


class Diagnostic(msgspec.Struct, frozen=True):
    """One finding. `code` is stable across releases; `count` says how often it happened."""

    severity: Severity
    code: str
    message: str
    file: str | None = None
    line: int | None = None
    fix: str | None = None
    count: int = 1
    related: tuple[Related, ...] = ()
    column: int | None = None  # from 1, within `source`
    source: str | None = None  # the text of the line

    def __str__(self) -> str:
        times = f" ({self.count:,} times)" if self.count > 1 else ""
        lines = [f"{_prefix(self.file, self.line)}{self.severity}[{self.code}]: {self.message}{times}"]
        if self.source is not None:
            lines.append(f"    {self.source.expandtabs(4)}")
            if self.column is not None:
                lines.append("    " + " " * len(self.source[: self.column - 1].expandtabs(4)) + "^")
        lines += [f"  {_prefix(other.file, other.line)}{other.message}" for other in self.related]
        if self.fix:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(lines)


def has_error(findings: Iterable[Diagnostic]) -> bool:
    return any(found.severity == "error" for found in findings)


def errors_first(findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(findings, key=lambda found: found.severity != "error")


def _prefix(file: str | None, line: int | None) -> str:
    return f"{Location(file, line or 0)}: " if file else ""


class TensixError(Exception):
    """Base of every error that the simulator raises on purpose. It carries its findings."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class BadInput(TensixError):
    """The arguments, the program text or a file is wrong (exit status 2)."""


class KernelFault(TensixError):
    """The simulated kernel would hang or corrupt data on a card (exit status 1)."""

    result: Any = None
    """The run up to the fault, where there was one: a `tensix_sim.Result`."""


def bad_input(code: str, message: str, fix: str | None = None, at: Location | None = None) -> BadInput:
    """A `BadInput` with one finding, ready to raise."""
    file, line = (at.file, at.line or None) if at else (None, None)
    return BadInput([Diagnostic("error", code, message, file, line, fix)])


def shown(value: object) -> str:
    """A bad value as a message quotes it: cut short, as it may be of any size."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # Python refuses to print so many digits or levels
        return "anything so large"
    return text if len(text) <= 80 else text[:77] + "..."


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a misspelt name: the nearest choice, or else the list."""
    known = list(choices)
    if nearest := get_close_matches(word, known, n=1, cutoff=0.5):
        return f"did you mean '{nearest[0]}'?"
    if not known:
        return "there are none to choose from"
    return "choose from " + ", ".join(known[:24]) + (", ..." if len(known) > 24 else "")
