"""Turns what the compiler and the linker print into findings at the user's lines."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tensix_sim.base.diagnostics import BadInput, Diagnostic, Location, Related
from tensix_sim.cxx import toolchain

_MESSAGE = re.compile(r"^(.+?):(\d+):(\d+): (?:fatal )?(error|note): (.*)$", re.MULTILINE)
_UNKNOWN_NAME = re.compile(
    r"(?:undeclared identifier|no member named|no template named|no type named|unknown type name) '([\w:]+)'"
)
_MISSING_FILE = re.compile(r"'(.+)' file not found")
_NOT_GIVEN = "a_named_argument_that_the_host_did_not_give"  # see compile_time_args.h
_NOT_NAMED = "the host gave no compile-time argument of this name", "give it in `named_args=`"
_MAX_ERRORS, _MAX_NOTES = 10, 3
NOT_MODELLED = "Metalium has it, but the simulator does not: docs/cxx.md lists what is offered"


def is_ours(file: str, generated: Path) -> bool:
    """Whether a file is one of our headers, the C++ library's, or made for the build."""
    folders = toolchain.INCLUDE, toolchain.zig_folder(), generated
    return any(Path(file).is_relative_to(folder) for folder in folders)


def unknown_names(output: str) -> set[str]:
    """The names and headers that the compiler could not find."""
    return {*_UNKNOWN_NAME.findall(output), *_MISSING_FILE.findall(output)}


def compile_errors(output: str, source: str, generated: Path, vendor: str | None) -> BadInput:
    groups: list[list[tuple[Location, int, str]]] = []
    for file, line, column, severity, text in _MESSAGE.findall(output):
        if severity == "error":
            groups.append([])
        if groups:
            groups[-1].append((Location(os.path.normpath(file), int(line)), int(column), text))
    findings = [_finding(group, source, generated, vendor) for group in groups[:_MAX_ERRORS]]
    last_resort = Diagnostic("error", "compile-error", output.strip()[:400] or "the compiler failed", source)
    return BadInput(dict.fromkeys(findings) or [last_resort])


def _finding(
    group: list[tuple[Location, int, str]], source: str, generated: Path, vendor: str | None
) -> Diagnostic:
    """An error with its notes. One inside a header is blamed on the line that expanded or instantiated it."""
    first, _, message = group[0]
    theirs = [entry for entry in group if not is_ours(entry[0].file, generated)]
    own = [entry for entry in theirs if not (vendor and Path(entry[0].file).is_relative_to(vendor))]
    at, column, _ = next(iter(own or theirs), (Location(source), 0, ""))
    code, fix = "compile-error", None
    if unknown := _UNKNOWN_NAME.search(message):
        name = unknown[1]
        if name == "kernel_main":
            message, fix = "the kernel has no kernel_main", "write `void kernel_main() { ... }`"
        elif vendor and name in vendor_api_names(vendor) - _names_under(toolchain.INCLUDE):
            code, message, fix = "unsupported-call", f"{name} is not modelled", NOT_MODELLED
        elif "did you mean" not in message:
            fix = "check its spelling and its header; docs/cxx.md lists the Metalium calls that are offered"
    elif any(_NOT_GIVEN in text for _, _, text in group):
        message, fix = _NOT_NAMED
    elif _MISSING_FILE.search(message):
        fix = "give its folder in `include=`"
        fix += "" if vendor else "; if it is the vendor's, set TT_METAL_HOME to a checkout or ttnn's folder"
    related = [
        Related(text, place.file, place.line)
        if place != first
        else Related("from here", place.file, place.line)
        for place, _, text in theirs
        if place != at
    ]
    text = _line_of(at)
    notes = tuple(related[:_MAX_NOTES])
    return Diagnostic("error", code, message, at.file, at.line or None, fix, 1, notes, column or None, text)


def link_errors(output: str, source: str, uses: Sequence[Location]) -> BadInput:
    """`uses` has a line for each undefined symbol that `output` names."""
    findings = []
    for name, at in zip(re.findall(r"undefined symbol: (.*)", output), uses, strict=False):
        fix = "define it; a kernel has no heap, files or operating system"
        message, fix = _NOT_NAMED if _NOT_GIVEN in name else (f"{name} is used but never defined", fix)
        findings.append(Diagnostic("error", "compile-error", message, at.file, at.line or None, fix))
    if "will not fit in region 'local_data'" in output:
        message, fix = "the kernel's variables are past the limit of 64 KiB", "keep large data in L1"
        findings.append(Diagnostic("error", "limit", message, source, None, fix))
    return BadInput(findings or [Diagnostic("error", "compile-error", output.strip()[:400], source)])


def vendor_api_names(vendor: str) -> set[str]:
    """The functions, types and macros of the vendor's kernel API, and of the layers under it."""
    return _names_under(Path(vendor, "tt_metal", "hw")) | _names_under(Path(vendor, "tt_metal", "tt-llk"))


@cache
def _names_under(folder: Path) -> set[str]:
    declared = re.compile(
        r"^(?!\s*(?://|\*|return ))[^\n(=]*?[\w>*&] (\w+) ?[({]|^#define (\w+)", re.MULTILINE
    )
    texts = (path.read_text(encoding="utf-8", errors="replace") for path in folder.rglob("*.h*"))
    return {name for text in texts for pair in declared.findall(text) for name in pair if name}


def _line_of(at: Location) -> str | None:
    if not at.line or not os.path.isfile(at.file):
        return None
    lines = Path(at.file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    return lines[at.line - 1] if at.line <= len(lines) else None
