"""The kernel API as the headers of an installed ttnn declare it. Run this module to list its names anew."""

import os
import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tensix_sim.metal.unmodelled import VENDOR_CALLS

_NOISE = re.compile(r"/\*.*?\*/|//[^\n]*|\[\[.*?\]\]|^[ \t]*#(?:[^\n]*\\\n)*[^\n]*", re.S | re.M)
_FUNCTION = re.compile(
    r"(?:template\s*<((?:(?!template)[^;{}])*?)>\s*)?"
    r"^ *(?:ALWI|FORCE_INLINE|inline)[\w\s:*&()]*?\b([a-z]\w+)\((?!\()([^{;]*?)\)\s*\{",
    re.M,
)
_FIND = "import importlib.util as u; print(u.find_spec('ttnn').submodule_search_locations[0])"


class Argument(NamedTuple):
    type: str
    name: str
    default: str | None


class Declaration(NamedTuple):
    template: list[Argument]
    arguments: list[Argument]


@cache
def api_folder():
    """Found without importing ttnn, which would start it."""
    python = os.environ.get("TENSIX_SIM_TTNN_PYTHON", sys.executable)
    found = subprocess.run([python, "-c", _FIND], capture_output=True, text=True, check=False)
    folder = Path(found.stdout.strip()) / "tt_metal/hw/inc/api"
    return folder if found.returncode == 0 and folder.is_dir() else None


def _arguments(text):
    arguments = []
    for each in filter(str.strip, re.sub(r"<[^<>]*>", "", text).split(",")):
        declared, _, default = each.partition("=")
        *kind, name = re.findall(r"\w+", declared)
        if name != "call_line":  # the compiler fills it in
            arguments.append(Argument(" ".join(kind), name, " ".join(default.split()) or None))
    return arguments


@cache
def declarations(*patterns):
    """Each free function's overloads."""
    found = defaultdict(list)
    for header in sorted(path for pattern in patterns for path in api_folder().glob(pattern)):
        for template, name, arguments in _FUNCTION.findall(
            _NOISE.sub("", header.read_text(encoding="utf-8"))
        ):
            found[name].append(Declaration(_arguments(template), _arguments(arguments)))
    return dict(found)


COMPUTE = ("compute/*.h", "compute/eltwise_unary/*.h")
EVERYTHING = (*COMPUTE, "dataflow/dataflow_api.h")

if __name__ == "__main__":
    heading = "# Metalium's calls in ttnn 0.81.1, from python -m tests.metal.vendor_headers\n"
    VENDOR_CALLS.write_text(heading + textwrap.fill(" ".join(sorted(declarations(*EVERYTHING))), 110) + "\n")
