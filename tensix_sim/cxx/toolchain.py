"""Clang and its linker, from the `ziglang` wheel, aimed at RV32IM."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.base.files import cache_folder

INCLUDE = Path(__file__).with_name("include")
MAX_BUILD_SECONDS = 120

_LIBRARY_FOLDERS = (
    "libcxx/include",
    "libcxxabi/include",
    "include",
    "libc/include/riscv32-linux-musl",
    "libc/include/generic-musl",
    "libc/include/riscv-linux-any",
    "libc/include/any-linux-any",
)
_LIBCXX = (
    "ABI_VERSION=1",
    "ABI_NAMESPACE=__1",
    "HAS_THREADS=0",
    "HAS_MUSL_LIBC=1",
    "HAS_LOCALIZATION=0",
    "HAS_WIDE_CHARACTERS=0",
    "DISABLE_VISIBILITY_ANNOTATIONS",
    "REMOVE_TRANSITIVE_INCLUDES",
    "PSTL_BACKEND_SERIAL",
    "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
)
_OPTIONS = (
    "--target=riscv32-unknown-elf",
    "-march=rv32im",
    "-std=c++23",
    "-O2",
    "-gline-tables-only",
    "-gdwarf-4",
    "-fdebug-compilation-dir=/",
    "-nostdinc",
    "-D_GNU_SOURCE",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-c++-static-destructors",
    "-fno-strict-aliasing",
    "-fomit-frame-pointer",
    "-ffunction-sections",
    "-fconstexpr-steps=33554432",
    "-fbracket-depth=2048",
    # What a kernel does wrong must reach the core, to be found at its line.
    "-fno-finite-loops",
    "-fno-delete-null-pointer-checks",
    "-fno-optimize-sibling-calls",
    "-mllvm=-trap-unreachable",
    "-mllvm=-enable-tail-merge=false",
    "-mllvm=-sink-common-insts=false",
    "-mllvm=-hoist-common-insts=false",
    "-fsanitize=return",
    "-fsanitize-trap=return",
    # The vendor's compiler is GCC, which accepts these.
    "-Wno-c++11-narrowing",
    "-Wno-missing-template-arg-list-after-template-kw",
    "-Wno-invalid-constexpr",
    "-Wno-register",
)


@cache
def zig_folder() -> Path:
    spec = find_spec("ziglang")
    if not (spec and spec.origin and find_spec("elftools")):
        fix = 'install it with `pip install "tensix-sim[cxx]"`, or `pip install ".[cxx]"` in a clone'
        raise bad_input("missing-package", "C++ kernels need the extra `cxx`", fix)
    return Path(spec.origin).parent


def _zig() -> Path:
    return zig_folder() / ("zig.exe" if os.name == "nt" else "zig")


@cache
def options() -> tuple[str, ...]:
    """What every compilation is given."""
    folders = (f"-isystem{zig_folder() / 'lib' / folder}" for folder in _LIBRARY_FOLDERS)
    return *_OPTIONS, *folders, *(f"-D_LIBCPP_{setting}" for setting in _LIBCXX)


@cache
def identity() -> str:
    """A name for this compiler with these options."""
    compiler = _zig().stat()
    return digest(repr((options(), compiler.st_size, compiler.st_mtime_ns)).encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def run(arguments: Sequence[str | Path], folder: Path) -> subprocess.CompletedProcess[str]:
    """Run one of zig's tools in `folder`, which also takes whatever it leaves behind."""
    environment = {"ZIG_GLOBAL_CACHE_DIR": str(folder), "ZIG_LOCAL_CACHE_DIR": str(folder)}
    try:
        return subprocess.run(
            [_zig(), *arguments],
            cwd=folder,
            env={key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ} | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=MAX_BUILD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        message = f"the compiler did not finish within the limit of {MAX_BUILD_SECONDS} seconds"
        raise bad_input("limit", message, "look for a template or an include that never ends") from None


def standard_headers() -> Path:
    """The C++ library's headers, precompiled: parsing them is most of a small kernel's build."""
    header = INCLUDE / "tensix_sim" / "standard.h"
    text = header.read_bytes()
    source = made_once(f"{digest(text)}.h", lambda path: path.write_bytes(text))
    arguments = ["clang", *options(), "-Xclang", "-fno-pch-timestamp", "-x", "c++-header", str(source)]
    return made_once(f"{digest(text)}.pch", lambda path: require([*arguments, "-o", path.name], path.parent))


def runtime_library() -> Path:
    """Software floats, 64-bit division and the like. It takes some seconds, so it is built on first need."""
    source = str(zig_folder() / "lib" / "compiler_rt.zig")
    target = ["-target", "riscv32-freestanding", "-mcpu", "generic_rv32+m", "-O", "ReleaseFast"]
    arguments = ["build-obj", source, *target, "-fstrip", "-fno-builtin", "-ffunction-sections"]
    return made_once("runtime.o", lambda path: require([*arguments, f"-femit-bin={path.name}"], path.parent))


def builds_folder() -> Path:
    """Where builds are kept: in the user's cache, or without one for as long as this process lasts."""
    return cache_folder("cxx", identity()) or Path(_passing_folder().name)


@cache
def _passing_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tensix-sim-")


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    folder = builds_folder()
    if not (folder / name).exists():
        with FileLock(folder / f"{name}.lock"), tempfile.TemporaryDirectory(dir=folder) as scratch:
            if not (folder / name).exists():
                make(Path(scratch, name))
                Path(scratch, name).replace(folder / name)
    return folder / name


def require(arguments: Sequence[str], folder: Path) -> None:
    done = run(arguments, folder)
    if done.returncode:
        fix = "reinstall ziglang, in the version that the extra `cxx` asks for"
        raise bad_input("toolchain", f"the C++ compiler does not work: {done.stderr.strip()[:400]}", fix)
