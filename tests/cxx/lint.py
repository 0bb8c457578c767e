"""Checks the format of our C++, and lints the headers and the examples: `python -m tests.cxx.lint`."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tensix_sim import metal as tt
from tensix_sim.chip import load_chip
from tensix_sim.cxx import Kernel, Loader, build, toolchain
from tensix_sim.cxx.programs import kernel_of
from tensix_sim.machine.instructions import MATH, READER
from tensix_sim.metal.launching import prepare
from tensix_sim.metal.recorder import THREADS_OF
from tensix_sim.run.kernel_files import load_kernel_file

ROOT, TOOLS, CHIP = Path(__file__).parents[2], Path(sys.executable).parent, load_chip("wormhole")
NEED_VENDOR = {"reduce_custom.h"}


def header_units():
    loader = Loader(CHIP, tt.Program().settings)
    for kind, families in (("reader", ("dataflow", "tensor", "debug")), ("compute", ("compute",))):
        headers = sorted(
            path for family in families for path in (toolchain.INCLUDE / "api" / family).rglob("*.h")
        )
        text = (
            "".join(f'#include "{path}"\n' for path in headers if path.name not in NEED_VENDOR)
            + "void kernel_main() {}\n"
        )
        for thread in THREADS_OF[kind]:
            yield loader.unit(Kernel(kind, "all.cpp", headers={"all.cpp": text}), thread)


def example_units():
    units = {}
    for path in sorted(ROOT.glob("programs/kernels/*_cxx.py")):
        program = load_kernel_file(path)[0]()
        launch = prepare(program, CHIP)
        loader = Loader(CHIP, launch.settings, buffers=launch.buffers)
        for each in program._cxx_kernels:
            units[each.path] = loader.unit(
                kernel_of(each, launch), MATH if each.kind == "compute" else READER
            )
    return units.values()


def tidy(unit):
    with tempfile.TemporaryDirectory() as folder:
        *options, main = build.written(unit, Path(folder))
        command = [TOOLS / "clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", main, "--"]
        command += [
            *toolchain.options(),
            *options,
            "-include",
            "tensix_sim/standard.h",
            "-Wall",
            "-Wextra",
            "-Wno-unused-command-line-argument",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout or done.stderr * bool(done.returncode), end="")
    return done.returncode


def main():
    build.find_vendor = lambda: None  # its headers are not ours to lint
    folders = ROOT / "tensix_sim", ROOT / "programs"
    files = [
        path
        for folder in folders
        for path in folder.rglob("*")
        if path.suffix in (".h", ".hpp", ".c", ".cpp")
    ]
    misformatted = subprocess.run([TOOLS / "clang-format", "--dry-run", "--Werror", *files]).returncode
    with ThreadPoolExecutor(2) as pool:
        return int(any([misformatted, *pool.map(tidy, [*header_units(), *example_units()])]))


if __name__ == "__main__":
    sys.exit(main())
