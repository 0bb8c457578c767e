"""Compiles one thread of a kernel to an image, and keeps it for as long as its sources stay the same."""

import json
import os
import re
import tempfile
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from tensix_sim.base.diagnostics import Location
from tensix_sim.base.files import require_readable, write_atomically
from tensix_sim.cxx import toolchain
from tensix_sim.cxx.headers import compute_headers
from tensix_sim.cxx.image import Image
from tensix_sim.cxx.kernel import Kernel
from tensix_sim.cxx.messages import compile_errors, link_errors
from tensix_sim.cxx.vendor import find_vendor, include_folders
from tensix_sim.machine.instructions import MATH, PACK, READER, UNPACK, WRITER

_LINKER_SCRIPT = Path(__file__).with_name("kernel.ld")
MAIN = "tensix_sim_main.cpp"
_THREAD_DEFINES = {
    READER: {"COMPILE_FOR_NCRISC": "1", "PROCESSOR_INDEX": "1"},
    WRITER: {"COMPILE_FOR_BRISC": "1", "PROCESSOR_INDEX": "0"},
    **{
        thread: {
            "COMPILE_FOR_TRISC": str(number),
            "PROCESSOR_INDEX": str(2 + number),
            f"TRISC_{name}": "1",
            f"UCK_CHLKC_{name}": "1",
        }
        for number, (thread, name) in enumerate(((UNPACK, "UNPACK"), (MATH, "MATH"), (PACK, "PACK")))
    },
}


class Target(msgspec.Struct, frozen=True):
    """What a build knows of the chip."""

    arch: str
    dram_banks: int
    l1_banks: int


class Unit(msgspec.Struct, frozen=True):
    """One compilation: the files to write, with the main one, and where the others are found."""

    source: str
    files: dict[str, str]
    folders: tuple[str, ...]
    vendor: str | None


class _Entry(msgspec.Struct):
    sources: dict[str, str]  # the digest of each file that was read
    image: Image


_loaded: dict[str, _Entry] = {}


def unit_of(kernel: Kernel, thread: int, target: Target) -> Unit:
    vendor = kernel.vendor or find_vendor()
    source, own_folders = kernel.source, [os.path.abspath(folder) for folder in kernel.include]
    if source not in kernel.headers:
        require_readable(source)
        source = os.path.abspath(source)
        own_folders.insert(0, os.path.dirname(source))
    defines = {
        f"ARCH_{target.arch.upper()}": "1",
        "KERNEL_BUILD": "1",
        "TENSIX_FIRMWARE": "1",
        "NOC_INDEX": str(kernel.noc),
        "NOC_MODE": "0",
        "NUM_DRAM_BANKS": str(target.dram_banks),
        "NUM_L1_BANKS": str(target.l1_banks),
        "KERNEL_COMPILE_TIME_ARGS": ",".join(map(str, kernel.compile_args)),
        **_THREAD_DEFINES[thread],
        **({"TT_SIM_VENDOR": "1"} if vendor else {}),
        **kernel.defines,
    }
    if kernel.named_args:
        pairs = (f"{{{json.dumps(name)}, {value}}}" for name, value in kernel.named_args.items())
        defines["KERNEL_COMPILE_TIME_ARG_MAP"] = ",".join(pairs)
    api = "tensix_sim/compute.h" if kernel.kind == "compute" else "api/dataflow/dataflow_api.h"
    included = ("tensix_sim/kernel.h", api, *kernel.prelude, source, "tensix_sim/start.h")
    lines = [f"#define {name} {_one_line(value)}" for name, value in defines.items()]
    lines += [f'#include "{name}"' for name in included]
    ours, theirs = toolchain.INCLUDE, include_folders(vendor, target.arch) if vendor else ()
    folders = str(ours), str(ours / "api"), *own_folders, *theirs, str(ours / "standalone")
    generated = compute_headers(bool(vendor)) if kernel.kind == "compute" else {}
    return Unit(source, {**generated, **kernel.headers, MAIN: "\n".join(lines) + "\n"}, folders, vendor)


def build(unit: Unit) -> Image:
    """The unit's image. A kernel that does not compile raises `BadInput`, with each error at its line."""
    key = toolchain.digest(msgspec.json.encode((unit, _own_version())))
    path = toolchain.builds_folder() / f"{key}.image"
    entry = _loaded.get(key)
    if not (entry and _is_current(entry)):
        entry = _stored(path)
    if not (entry and _is_current(entry)):
        entry = _compiled(unit)
        write_atomically(path, msgspec.msgpack.encode(entry))
    _loaded[key] = entry
    return entry.image


def written(unit: Unit, folder: Path) -> list[str]:
    """Writes the unit's files into `folder`, and gives the options that find them, then the main file."""
    for name, text in unit.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return [*(f"-I{include}" for include in (folder, *unit.folders)), str(folder / MAIN)]


def compiler_arguments(unit: Unit, folder: Path) -> list[str]:
    return [
        "clang",
        *toolchain.options(),
        *("-include-pch", str(toolchain.standard_headers())),
        *("-w", "-fno-caret-diagnostics", "-fno-color-diagnostics"),
        *written(unit, folder),
    ]


def _compiled(unit: Unit) -> _Entry:
    from tensix_sim.cxx.elf import load_image  # a cached build does without the ELF library

    with tempfile.TemporaryDirectory(prefix="tensix-sim-") as scratch:
        folder = Path(scratch).resolve()
        outputs = ["-c", "-o", "kernel.o", "-MMD", "-MF", "kernel.d"]
        done = toolchain.run([*compiler_arguments(unit, folder), *outputs], folder)
        if done.returncode:
            raise compile_errors(done.stderr, unit.source, folder, unit.vendor)
        link = ["ld.lld", "-T", str(_LINKER_SCRIPT), "--gc-sections", "-o", "kernel.elf", "kernel.o"]
        done = toolchain.run(link, folder)
        if "undefined symbol" in done.stderr and not re.search(r"undefined symbol: .*\(", done.stderr):
            link.append(str(toolchain.runtime_library()))
            done = toolchain.run(link, folder)
        if done.returncode:
            raise link_errors(done.stderr, unit.source, _undefined(link, unit, folder))
        read = [name for name in _prerequisites(folder / "kernel.d") if not Path(name).is_relative_to(folder)]
        image = load_image((folder / "kernel.elf").read_bytes(), unit.source, folder, unit.vendor)
    return _Entry({name: _file_digest(name) for name in read}, image)


def _undefined(link: list[str], unit: Unit, folder: Path) -> list[Location]:
    """Where each undefined symbol is first used, in the linker's order. It knows only the innermost line."""
    from tensix_sim.cxx.elf import first_uses

    done = toolchain.run([*link, "--warn-unresolved-symbols", "--no-demangle", "--emit-relocs"], folder)
    if done.returncode:
        return []
    uses = first_uses((folder / "kernel.elf").read_bytes(), unit.source, folder, unit.vendor)
    return [
        uses.get(name, Location(unit.source)) for name in re.findall(r"undefined symbol: (.*)", done.stderr)
    ]


def _prerequisites(rule: Path) -> list[str]:
    text = rule.read_text(encoding="utf-8", errors="surrogateescape").partition(": ")[2].replace("\\\n", " ")
    names = re.findall(r"(?:\\ |\S)+", text)
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", name) for name in names]


def _stored(path: Path) -> _Entry | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(path.read_bytes(), type=_Entry)
    return None


def _is_current(entry: _Entry) -> bool:
    with suppress(OSError):
        return all(_file_digest(name) == digest for name, digest in entry.sources.items())
    return False


def _file_digest(name: str) -> str:
    status = os.stat(name)
    return _digest_as_of(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=8192)
def _digest_as_of(name: str, *_version: int) -> str:
    return toolchain.digest(Path(name).read_bytes())


@cache
def _own_version() -> str:
    """Changes with the code that makes an image, and with a new header of ours that hides the vendor's."""
    here = Path(__file__).parent
    makers = [(here / name).read_bytes() for name in ("build.py", "elf.py", "image.py", "kernel.ld")]
    headers = sorted(name for _, _, names in os.walk(toolchain.INCLUDE) for name in names)
    return toolchain.digest(b"".join(makers) + " ".join(headers).encode())


def _one_line(value: str) -> str:
    return " ".join(value.replace("\\\n", " ").splitlines())
