"""Collects the errors of a program, so that one report shows them all."""

import re
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tensix_sim.base.diagnostics import BadInput, Diagnostic, suggest
from tensix_sim.isa.limits import MAX_ERRORS

_LONGEST_SHOWN_LINE = 240
COMMENT = re.compile(r";|#|//")

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 60
quote = _short.repr
"""The user's value as a message may show it: escaped, and cut short."""


class Problem(Exception):
    """One error. The caret goes under `word`, where the line has it."""

    def __init__(self, code: str, message: str, fix: str, word: object = "") -> None:
        self.code, self.message, self.fix = code, message, fix
        self.word = word if isinstance(word, str) else ""


class SizeProblem(Problem):
    """An error that other values of the dims and params might not have."""


class AlreadyReported(Exception):
    """What was asked for depends on something whose error is in the report."""


def unknown(what: str, word: object, choices: Iterable[str]) -> Problem:
    """A name that is not among `choices`, with the nearest one as its fix."""
    known = list(choices)
    text = word[:_LONGEST_SHOWN_LINE] if isinstance(word, str) else quote(word)
    but_for_case = [choice for choice in known if choice.lower() == text.lower()]
    fix = suggest(but_for_case[0] if but_for_case else text, known)
    return Problem(f"unknown-{what.replace(' ', '-')}", f"unknown {what} {quote(word)}", fix, word)


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them; `str.splitlines` also breaks at form feeds and the like."""
    return re.split(r"\r\n|\r|\n", text)


class Report:
    """The errors found so far in one file."""

    def __init__(self, file: str, source: str) -> None:
        self.file, self.source = file, source
        self.problems: list[tuple[int, Problem]] = []

    def add(self, line: int, problem: Problem) -> None:
        self.problems.append((line, problem))
        if len(self.problems) >= MAX_ERRORS:
            self.stop(f"stopped after {MAX_ERRORS} errors", "mend these and run again")

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        """Records a `Problem` raised in the block, and carries on after the block."""
        try:
            yield
        except Problem as problem:
            self.add(line, problem)
        except AlreadyReported:
            pass

    def stop(self, message: str, fix: str) -> None:
        """Gives up at a limit."""
        raise BadInput([*self._diagnostics(), Diagnostic("error", "limit", message, self.file, fix=fix)])

    def raise_any(self) -> None:
        if self.problems:
            raise BadInput(self._diagnostics())

    def _diagnostics(self) -> list[Diagnostic]:
        lines = split_lines(self.source)
        found = []
        for line, problem in sorted(self.problems, key=lambda entry: entry[0]):
            text = lines[line - 1] if 0 < line <= len(lines) else ""
            shown = text if 0 < len(text) <= _LONGEST_SHOWN_LINE else None
            column = _column(shown, problem.word) if shown else None
            place = (self.file, line or None)
            found.append(
                Diagnostic(
                    "error", problem.code, problem.message, *place, problem.fix, column=column, source=shown
                )
            )
        return found


def _column(text: str, word: str) -> int:
    """The last place of `word`, since sources follow the destination; else the start of the statement."""
    code = COMMENT.split(text)[0]
    pattern = re.escape(word[:_LONGEST_SHOWN_LINE])
    if word.isidentifier():
        pattern = rf"\b{pattern}\b"
    places = [match.start() for match in re.finditer(pattern, code, re.IGNORECASE)] if word else []
    return 1 + (places[-1] if places else len(code) - len(code.lstrip()))
