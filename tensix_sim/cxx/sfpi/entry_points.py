"""The SFPU calls that an installation's headers declare, and how to spell and to trace one."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tensix_sim.chip import Chip
from tensix_sim.cxx import toolchain
from tensix_sim.cxx.headers import compute_headers
from tensix_sim.cxx.kernel import Kernel
from tensix_sim.cxx.loader import run_alone
from tensix_sim.machine.instructions import MATH, Instr
from tensix_sim.machine.launch import Settings

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*|\[\[.*?\]\]", re.DOTALL)
_FUNCTION = re.compile(r"(?:template\s*<([^{};]*?)>\s*)?ALWI\s+void\s+(\w+)\s*\(([^{};]*)\)\s*\{")
_PARAMETER = re.compile(r"\s*(.*?)\s*\b(\w+)\s*(?:=\s*(.*?))?\s*", re.DOTALL)


class Parameter(NamedTuple):
    type: str
    name: str
    default: str | None


class EntryPoint(NamedTuple):
    name: str
    header: str
    template: tuple[Parameter, ...]
    parameters: tuple[Parameter, ...]

    def spelt(self, choose: Callable[[Parameter], str | None]) -> str:
        """A statement that calls it. Where `choose` gives nothing, a parameter keeps its default."""
        template, arguments = (
            [(each, choose(each)) for each in group] for group in (self.template, self.parameters)
        )
        angled = _listed(template)
        return f"{self.name}{angled and f'<{angled}>'}({_listed(arguments)});"


def _listed(arguments: list[tuple[Parameter, str | None]]) -> str:
    while arguments and arguments[-1][1] is None:
        arguments.pop()
    return ", ".join(given or each.default or each.name for each, given in arguments)


@cache
def entry_points(vendor: str) -> dict[str, EntryPoint]:
    """Those of the compute headers that we have no version of. Of two with one name, the first."""
    root, found = Path(vendor, "tt_metal", "hw", "inc"), dict[str, EntryPoint]()
    paths = [*root.glob("api/compute/*.h"), *root.glob("api/compute/eltwise_unary/*.h")]
    for path in sorted(paths, key=lambda path: (path.stem == "reverseops", path)):  # that one cannot compile
        header = path.relative_to(root).as_posix()
        if header not in compute_headers(True) and not (toolchain.INCLUDE / header).exists():
            text = _COMMENT.sub("", path.read_text(encoding="utf-8"))
            for template, name, parameters in _FUNCTION.findall(text):
                found.setdefault(name, EntryPoint(name, header, _parsed(template), _parsed(parameters)))
    return found


def _parsed(text: str) -> tuple[Parameter, ...]:
    matches = map(_PARAMETER.fullmatch, re.split(r",(?![^<]*>)", text))
    return tuple(Parameter(*match.groups()) for match in matches if match)


def kernel_of(cases: Sequence[str], headers: Iterable[str], vendor: str) -> Kernel:
    """A compute kernel that runs the statements which its argument picks."""
    lines = [f'#include "{header}"' for header in sorted(set(headers))]
    lines += [f"[[gnu::noinline]] void case_{number}() {{ {case} }}" for number, case in enumerate(cases)]
    table = ", ".join(f"case_{number}" for number in range(len(cases)))
    lines += [
        f"void (*const cases[])() = {{{table}}};",
        "void kernel_main() { cases[get_arg_val<int>(0)](); }",
    ]
    return Kernel("compute", "sfpu_calls.cpp", headers={"sfpu_calls.cpp": "\n".join(lines)}, vendor=vendor)


def instructions_of(
    kernel: Kernel, case: int, chip: Chip, settings: Settings, role: int = MATH
) -> list[Instr]:
    return run_alone(kernel, chip, role, settings, args=[case])[0]
