"""Runs the user's Python: a kernel file, its `build`, its kernels and its `reference`."""

import ast
import inspect
import linecache
import runpy
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec

from tensix_sim import metal
from tensix_sim.base.diagnostics import BadInput, Diagnostic, Location, TensixError, bad_input, suggest
from tensix_sim.base.files import read_text
from tensix_sim.metal import Program
from tensix_sim.metal.mistakes import wrong_arguments
from tensix_sim.run.bundled import FOLDER

MAX_FILE_BYTES = 16 << 20
_LIBRARIES = (
    str(Path(__file__).parents[1]) + "/",
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    "<frozen",
)


@contextmanager
def users_code(file: str | None = None) -> Iterator[None]:
    """Report whatever the code inside raises at the innermost line that is the user's own."""
    try:
        yield
    except TensixError as error:
        at = _users_line(error, file)
        error.diagnostics[:] = [found if found.file else _placed(found, at) for found in error.diagnostics]
        raise
    except SyntaxError as error:
        text = (error.text or "").rstrip("\r\n") or None
        found = Diagnostic(
            "error", "python-error", f"SyntaxError: {error.msg}", error.filename or file, error.lineno
        )
        raise BadInput([msgspec.structs.replace(found, source=text, column=error.offset)]) from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        inside = list(takewhile(lambda frame: not _is_users(frame), reversed(frames)))[::-1]
        found = wrong_arguments(error, inside, metal) or Diagnostic(
            "error", "python-error", f"{type(error).__name__}: {error}"
        )
        raise BadInput([_placed(found, _users_line(error, file))]) from error


def _is_users(frame: traceback.FrameSummary) -> bool:
    return frame.filename.startswith(str(FOLDER)) or not frame.filename.startswith(_LIBRARIES)


def _users_line(error: BaseException, file: str | None) -> Location | None:
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if _is_users(frame):
            return Location(frame.filename, frame.lineno or 0)
    return Location(file) if file else None


def _placed(found: Diagnostic, at: Location | None) -> Diagnostic:
    if at is None:
        return found
    text = linecache.getline(at.file, at.line).strip() or None
    return msgspec.structs.replace(found, file=at.file, line=at.line or None, source=text)


def load_kernel_file(path: Path) -> tuple[Callable[..., Any], Callable[..., Any] | None]:
    """The file's `build`, and its `reference` if it has one. The file is run as code."""
    read_text(path, MAX_FILE_BYTES)
    linecache.checkcache(str(path))
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # as Python does for a script, so that it can import its neighbours
    try:
        with users_code(str(path)):
            names = runpy.run_path(str(path), run_name="tensix_kernel")
    finally:
        sys.path.remove(folder)
    if not callable(names.get("build")):
        fix = "define build(), which returns a metal.Program or a list of them"
        raise bad_input("no-build", "the file has no function `build`", fix, Location(str(path)))
    return names["build"], names.get("reference")


def takes(build: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(build).parameters


def build_arguments(
    build: Callable[..., Any], defines: Mapping[str, Any], file: str | None
) -> dict[str, Any]:
    """Every argument of `build`, from `defines` or else its default."""
    parameters, at = inspect.signature(build).parameters, Location(file) if file else None
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in sorted(defines.keys() - parameters.keys()):
            raise bad_input(
                "unknown-define", f"build() has no argument '{name}'", suggest(name, parameters), at
            )
    defaults = {name: each.default for name, each in parameters.items() if each.default is not each.empty}
    for name, each in parameters.items():
        if name not in {*defaults, *defines} and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            raise bad_input(
                "missing-define", f"build() needs its argument '{name}'", f"add -D {name}=...", at
            )
    return defaults | {name: _literal(value, defaults.get(name)) for name, value in defines.items()}


def _literal(value: Any, default: Any) -> Any:
    """A `-D` value as the number, truth value or tuple that it spells, unless the argument is text."""
    if isinstance(value, str) and not isinstance(default, str):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return ast.literal_eval(value.capitalize() if value.lower() in ("true", "false") else value)
    return value


def as_programs(built: object) -> list[Program]:
    programs: list[Any] = list(built) if isinstance(built, list | tuple) else [built]
    if not programs or not all(isinstance(program, Program) for program in programs):
        raise bad_input(
            "no-program",
            f"expected a metal.Program or a list of them, not {built!r:.60}",
            "end build() with `return p`",
        )
    return programs
