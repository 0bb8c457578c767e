"""How many of ttnn's single-chip kernels use only what our C++ headers offer, and what the others lack.

    python -m benchmarks.vendor_kernels [--chip blackhole] [--json]

A kernel's arguments come from ttnn's host code, so the kernels are read and not built. A kernel counts if
every header of the vendor's API that it includes compiles against ours, and every name of that API in its own
text and in its operation's headers, on any branch but Quasar's, is then declared and not refused.
What is refused only with some arguments, or only when its SFPU code runs, is not seen.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from tensix_sim import metal as tt
from tensix_sim.chip import load_chip
from tensix_sim.cxx import Kernel, Loader, toolchain
from tensix_sim.cxx.build import MAIN, compiler_arguments
from tensix_sim.cxx.messages import vendor_api_names
from tensix_sim.cxx.vendor import find_vendor, include_folders
from tensix_sim.metal.recorder import THREADS_OF, Kind

TARGET = 0.8
_KINDS: tuple[Kind, ...] = ("reader", "compute")
_PROBE = "probe.cpp"
_BLAMED = re.compile(rf"{_PROBE}:(\d+):(?:\d+: (?:fatal )?error|(?=(?:\nIn file.*)*\n.*error: ))")
_FILE_MARK = re.compile(r'^# \d+ "(.*)".*$', re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|(?<!include )"(?:\\.|[^"\\\n])*"', re.DOTALL)
_ENTRY = re.compile(r"\bvoid\s+(kernel_main\b|MAIN\b)|\bTT_KERNEL\b")
_INCLUDE = re.compile(r'^\s*#\s*include(?:_next)?\s*["<]([^">]+)', re.MULTILINE)
_CALL = re.compile(r"\b([A-Za-z_]\w*)\s*(?:<[^;(){}]*>)?\s*\(")
_DEFINITION = re.compile(
    r"#\s*define\s+(\w+)|(?<!return)(?<!else)(?<=[\w>*&])\s+(\w+)\s*(?:\([^;]*?\)[\s\w]*[{;]|[=;])"
)
_REFUSED = re.compile(r'"unsupported".*?word\("(\w+)"\)')
_OTHER_CHIPS = re.compile(r"fabric|ethernet|socket_api|tunneling|erisc")


@cache
def text_of(path: Path) -> str:
    """Without comments, strings and the code for Quasar."""
    kept: list[str] = []
    branches: list[bool | None] = []  # whether each open conditional's branch is for us; None: it may be
    for line in _COMMENT_OR_STRING.sub(" ", path.read_text(encoding="utf-8", errors="replace")).splitlines():
        directive = line.strip().replace(" ", "")
        if directive.startswith("#if"):
            is_quasar = re.match(r"#if(def|defined\(?)ARCH_QUASAR\)?($|&&)", directive)
            is_ours = re.fullmatch(r"#if(ndef|!defined\(?)ARCH_QUASAR\)?", directive)
            branches.append(False if is_quasar else True if is_ours else None)
        elif directive.startswith("#el") and branches:
            branches[-1] = False if branches[-1] else None
        elif directive.startswith("#endif") and branches:
            branches.pop()
        elif False not in branches:
            kept.append(line)
    return "\n".join(kept)


@cache
def calls_in(path: Path) -> set[str]:
    return set(_CALL.findall(text_of(path)))


@cache
def defined_in(path: Path) -> set[str]:
    return {macro or name for macro, name in _DEFINITION.findall(text_of(path))}


class Offer:
    """What the headers declare on one thread. They are compiled together, less those that fail."""

    def __init__(self, loader: Loader, kind: Kind, thread: int, headers: set[str]) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)  # by file
        self._includes: dict[str, set[str]] = defaultdict(set)
        self._files: dict[str, set[str]] = {}  # those that each of `headers` names
        self._refused: set[str] = set()
        working = sorted(headers)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            while True:
                text = "".join(f'#include "{name}"\n' for name in working) + "void kernel_main() {}\n"
                unit = loader.unit(Kernel(kind, _PROBE, headers={_PROBE: text}), thread)
                arguments = compiler_arguments(unit, folder)
                errors = toolchain.run([*arguments, "-fsyntax-only", "-ferror-limit=0"], folder).stderr
                if not errors:
                    break
                failed = {int(line) - 1 for line in _BLAMED.findall(errors)}
                if not failed & set(range(len(working))):
                    raise SystemExit(errors)
                working = [name for line, name in enumerate(working) if line not in failed]
            self._folders = [str(folder), *unit.folders]
            self._read(toolchain.run([*arguments, "-E", "-dD", "-dI"], folder).stdout)
            self._files = {name: self._found(name, "") for name in working}
            self._always = self._includes[str(folder / MAIN)] - {str(folder / _PROBE)}

    def has(self, header: str) -> bool:
        return header in self._files

    def names(self, headers: set[str]) -> set[str]:
        """Those that a kernel has after including the headers."""
        waiting = [*self._always, *(file for name in headers for file in self._files.get(name, ()))]
        seen = set()
        while waiting:
            if (file := waiting.pop()) not in seen:
                seen.add(file)
                waiting += self._includes[file]
        return set().union(*(self._names[file] for file in seen)) - self._refused

    def _read(self, preprocessed: str) -> None:
        _, *parts = _FILE_MARK.split(preprocessed)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            file = os.path.normpath(name)
            self._names[file] |= set(re.findall(r"[A-Za-z_]\w*", text))
            self._refused.update(_REFUSED.findall(text))
            self._includes[file].update(*(self._found(each, file) for each in _INCLUDE.findall(text)))

    def _found(self, name: str, within: str) -> set[str]:
        places = (
            os.path.normpath(os.path.join(each, name)) for each in (os.path.dirname(within), *self._folders)
        )
        return set(islice((place for place in places if place != within and os.path.isfile(place)), 1))


class Survey:
    def __init__(self, vendor: str, chip: str) -> None:
        self._root, self._chip = Path(vendor), load_chip(chip)
        self._folders = [Path(folder) for folder in include_folders(vendor, self._chip.arch)]
        self._api_names = vendor_api_names(vendor)
        self._loader = Loader(self._chip, tt.Program().settings)

    def kernels(self) -> Iterator[tuple[Path, Kind, set[Path], set[str]]]:
        """Each with its kind, its operation's files, and the headers of the API that they include."""
        for path in sorted((self._root / "ttnn").rglob("*.cpp")):
            if "quasar" in str(path).lower() or not _ENTRY.search(text_of(path)):
                continue
            files, headers = self._included(path)
            if not any(map(_OTHER_CHIPS.search, headers)):
                moves = "api/dataflow/dataflow_api.h" in headers or "dataflow" in path.parts
                computes = any(name.startswith("api/compute/") for name in headers) and not moves
                yield path, "compute" if computes or "compute" in path.parts else "reader", files, headers

    def _included(self, kernel: Path) -> tuple[set[Path], set[str]]:
        files, headers, waiting = {kernel}, set(), [kernel]
        while waiting:
            path = waiting.pop()
            for name in _INCLUDE.findall(text_of(path)):
                places = (folder / name for folder in (path.parent, kernel.parent, *self._folders))
                found = next((Path(os.path.normpath(place)) for place in places if place.is_file()), None)
                if found and found.is_relative_to(self._root / "ttnn"):
                    waiting += {found} - files
                    files.add(found)
                elif found:
                    headers.add(name)
        return files, headers

    def missing(self) -> dict[str, set[str]]:
        """What each kernel lacks."""
        kernels, offers = list(self.kernels()), dict[Kind, list[Offer]]()
        for kind in _KINDS:
            wanted = {header for _, its, _, headers in kernels if its == kind for header in headers}
            offers[kind] = [Offer(self._loader, kind, thread, wanted) for thread in THREADS_OF[kind]]
        lacking = {}
        for path, kind, files, headers in kernels:
            used = set().union(*map(calls_in, files)) & self._api_names
            have = set().union(*map(defined_in, files), *(offer.names(headers) for offer in offers[kind]))
            broken = {header for header in headers if not any(offer.has(header) for offer in offers[kind])}
            lacking[str(path.relative_to(self._root))] = used - have | broken
        return lacking


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chip", default="wormhole")
    parser.add_argument("--json", action="store_true", help="give what each kernel lacks")
    arguments = parser.parse_args()
    if not (vendor := find_vendor()):
        print("ttnn is not installed: run `make ttnn`, or set TT_METAL_HOME", file=sys.stderr)
        return 2
    lacking = Survey(vendor, arguments.chip).missing()
    covered = sum(not names for names in lacking.values())
    if arguments.json:
        print(json.dumps({kernel: sorted(names) for kernel, names in lacking.items()}, indent=1))
    else:
        share = f"{covered / len(lacking):.1%}; the target is {TARGET:.0%}"
        print(f"{covered:,} of {len(lacking):,} single-chip kernels use only what is offered ({share})\n")
        print("kernels  missing name")
        for name, count in Counter(
            name for names in lacking.values() for name in sorted(names)
        ).most_common():
            print(f"{count:7}  {name}")
    return int(covered < TARGET * len(lacking))


if __name__ == "__main__":
    sys.exit(main())
