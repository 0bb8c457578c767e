"""The folder and the process in which ttnn runs. Neither outlives the run, however that ends."""

import os
import re
import shutil
import socket
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tensix_sim.cxx import toolchain
from tensix_sim.device.builds import TEXT_BYTES
from tensix_sim.device.cards import Card
from tensix_sim.device.installation import Installation

_CHILD = Path(__file__).with_name("child")
_SETTINGS = {
    "TT_METAL_SLOW_DISPATCH_MODE": "1",
    "TT_METAL_DISABLE_PRECOMPILED_FW": "1",
    # Each of these would open a port, or leave a file in /dev/shm.
    "OMPI_MCA_btl": "self",
    "TT_METAL_INSPECTOR": "0",
    "TT_METAL_INSPECTOR_RPC": "0",
    "TT_METAL_SHM_TRACKING_DISABLED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}
_QUIET = {"TT_LOGGER_LEVEL": "fatal", "LOGURU_LEVEL": "WARNING", "TT_METAL_DISABLE_BACKTRACE": "1"}
_USERS_OWN = ("TT_METAL_HOME", "TT_METAL_KERNEL_PATH")  # the rest expect real firmware
_LINK_ADDRESS = 0x10000


class Child(NamedTuple):
    process: "subprocess.Popen[bytes]"
    bus: socket.socket
    folder: Path


@contextmanager
def start(ttnn: Installation, card: Card, command: Sequence[str], output: int | None) -> Iterator[Child]:
    """Start a script and its arguments. Its standard output goes to the descriptor `output`, if any."""
    ours, theirs = socket.socketpair()
    with _scratch_folder() as folder, ours:
        with theirs:
            _furnish(folder, ttnn, card)
            process = subprocess.Popen(
                [ttnn.python, _CHILD / "launcher.py", *command],
                env=_environment(folder, card) | {"TENSIX_SIM_SOCKET": str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdout=output,
            )
        try:
            yield Child(process, ours, folder)
        finally:
            process.kill()
            process.wait()


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """A shell removes it when its input closes, which happens even if we are killed."""
    # ttnn passes the folder through a shell unquoted.
    plain = re.fullmatch(r"[\w/.+-]+", os.path.realpath(tempfile.gettempdir()), re.ASCII)
    folder = tempfile.mkdtemp(prefix="tensix-sim-", dir=plain[0] if plain else "/tmp")
    remove = 'read -r _; rm -rf "$0" 2>/dev/null || { sleep 1; rm -rf "$0"; }'
    with subprocess.Popen(["sh", "-c", remove, folder], stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)


def _furnish(folder: Path, ttnn: Installation, card: Card) -> None:
    """Lay out what ttnn takes for its own installation, with our library and compiler in it."""
    compiler = folder / "root/runtime/sfpi/compiler/bin/riscv-tt-elf-g++"
    for each in (compiler.parent, folder / "sim", folder / "tmp"):
        each.mkdir(parents=True)
    for part in ("tt_metal", "ttnn", "runtime/hw"):
        (folder / "root" / part).symlink_to(ttnn.package / part)
    shutil.copyfile(_CHILD / "compiler.sh", compiler)
    compiler.chmod(0o700)
    Path(f"{compiler}.elf").write_bytes(_program_without_text())
    descriptor = ttnn.package / "tt_metal/soc_descriptors" / card.architecture.soc_descriptor
    shutil.copyfile(descriptor, folder / "sim/soc_descriptor.yaml")
    (folder / "sim/cluster_descriptor.yaml").write_text(card.cluster_descriptor())
    shutil.copyfile(_library(card), folder / "sim/libttsim.so")


def _library(card: Card) -> Path:
    source = _CHILD / "library.c"
    target = ["--target=x86_64-linux-gnu", "-O2", "-fPIC", "-ffreestanding", "-fno-stack-protector"]
    headers = f"-isystem{toolchain.zig_folder() / 'lib/include'}"

    def build(path: Path) -> None:
        defines = f"-D{card.arch.upper()}"
        toolchain.require(
            ["clang", *target, headers, defines, "-c", str(source), "-o", "library.o"], path.parent
        )
        toolchain.require(["ld.lld", "-shared", "library.o", "-o", path.name], path.parent)

    return toolchain.made_once(f"{card.arch}-{toolchain.digest(source.read_bytes())}.so", build)


def _environment(folder: Path, card: Card) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _USERS_OWN or not name.startswith(("TT_METAL_", "TT_UMD_"))
    }
    library = str(folder / "sim/libttsim.so")
    return {
        **_QUIET,
        **inherited,
        **_SETTINGS,
        "TT_METAL_SIMULATOR": library,
        "LD_PRELOAD": f"{library}:{os.environ.get('LD_PRELOAD', '')}",
        "TT_METAL_RUNTIME_ROOT": str(folder / "root"),
        "TT_METAL_CACHE": str(folder / "builds"),
        "TT_METAL_LOGS_PATH": str(folder / "tmp"),
        "TMPDIR": str(folder / "tmp"),
        "TT_METAL_CORE_GRID_OVERRIDE_TODEPRECATE": f"{card.grid[0] - 1},{card.grid[1] - 1}",
    }


def _program_without_text() -> bytes:
    """The smallest RISC-V ELF that ttnn will load, up to its text, which the compiler appends."""
    names = b"\0.text\0.symtab\0.strtab\0.rela.text\0".ljust(44, b"\0")
    header, segment, section, symbol = 52, 32, 40, 16
    symbols_at = header + segment + 5 * section
    names_at = symbols_at + symbol
    text_at = names_at + len(names)
    sections = [  # name, type, flags, address, offset, size, link, info, alignment, size of an entry
        (0,) * 10,
        (names.index(b".text"), 1, 6, _LINK_ADDRESS, text_at, TEXT_BYTES, 0, 0, 4, 0),
        (names.index(b".symtab"), 2, 0, 0, symbols_at, symbol, 3, 1, 4, symbol),
        (names.index(b".strtab"), 3, 0, 0, names_at, len(names), 0, 0, 1, 0),
        (names.index(b".rela.text"), 4, 0x40, 0, symbols_at, 0, 2, 1, 4, 12),
    ]
    return b"".join(
        [
            b"\x7fELF\1\1\1".ljust(16, b"\0"),
            struct.pack("<2H5I", 2, 243, 1, _LINK_ADDRESS, header, header + segment, 0),
            struct.pack("<6H", header, segment, 1, section, len(sections), 3),
            struct.pack("<8I", 1, text_at, _LINK_ADDRESS, _LINK_ADDRESS, TEXT_BYTES, TEXT_BYTES, 5, 4),
            *(struct.pack("<10I", *each) for each in sections),
            bytes(symbol),
            names,
        ]
    )
