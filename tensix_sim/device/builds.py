"""Reads what ttnn asked the stand-in compiler for, as kernels that we can build."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tensix_sim.cxx import Kernel
from tensix_sim.cxx.descriptors import DESCRIPTORS
from tensix_sim.metal.recorder import Kind
from tensix_sim.numerics import FACE

TEXT_BYTES = 256
"""The text of a stand-in program: the folder of its build, padded with spaces."""

_KINDS: dict[str, Kind] = {"brisc": "writer", "ncrisc": "reader", "trisc0": "compute"}
_BINDINGS = "kernel_bindings_generated.h"
_NAMED_ARGUMENTS = "named_ct_arg_map_generated.h"
# Those that we set for each thread, or that would keep equal kernels from sharing a build.
_DROPPED_DEFINES = re.compile(r"UCK_CHLKC_\w+|COMPILE_FOR_TRISC|PROCESSOR_INDEX|FULL_KERNEL_NAME")
_PREAMBLE = re.compile(r'(?:#define TRISC_\w+\n|#include "\w+_generated\.h"\n|void kernel_main\(\);\n)*')
_INCLUDE = re.compile(r'#include "([^"\n]+)"')


def read_build(folder: Path, root: Path, package: Path) -> Kernel:
    """`root` is what ttnn takes for its installation, and `package` the real one."""

    def text_of(file: Path) -> str:
        return os.fsdecode(file.read_bytes()).replace(str(root), str(package))

    kind = _KINDS[folder.name]
    options = text_of(next(folder.glob("*k.cc.options"))).split("\0")
    defines = {
        name: value if equals else "1"
        for name, equals, value in (option[2:].partition("=") for option in options if option[:2] == "-D")
        if not _DROPPED_DEFINES.fullmatch(name)
    }
    headers = {file.name: text_of(file) for file in sorted(folder.parent.glob("*.h"))}
    wrapper = text_of(folder.parent / ("chlkc_unpack.cpp" if kind == "compute" else "kernel_includes.hpp"))
    body = _PREAMBLE.sub("", wrapper, count=1)
    if included := _INCLUDE.fullmatch(body.strip()):
        source = included[1]
    else:
        headers[source := f"{kind}_kernel.cpp"] = body
    named = re.findall(r'\{"([^"]+)",\s*(\d+)', headers.pop(_NAMED_ARGUMENTS, ""))
    return Kernel(
        kind=kind,
        source=source,
        compile_args=tuple(map(int, re.findall(r"\d+", defines.pop("KERNEL_COMPILE_TIME_ARGS", "")))),
        named_args={name: int(value) for name, value in named},
        noc=int(defines.get("NOC_INDEX", 0)),
        defines=defines,
        include=tuple(
            option[2:] for option in options if option.startswith("-I/") and _is_users(option[2:], package)
        ),
        headers=headers,
        prelude=tuple(_INCLUDE.findall(wrapper.removesuffix(body))),
        vendor=str(package),
    )


def _is_users(folder: str, package: Path) -> bool:
    """Whether it is particular to the kernel, and not one of the firmware's, which our build replaces."""
    return not Path(folder).is_relative_to(package) or Path(folder).is_relative_to(package / "ttnn/cpp/ttnn")


class Descriptors(NamedTuple):
    """What ttnn tells a kernel of its buffers, by index, and of its arithmetic."""

    formats: list[int]
    unpacked_formats: list[int]
    packed_formats: list[int]
    tile_shapes: list[tuple[int, int]]
    names: dict[int, str]
    fidelity: int
    approx: bool
    fp32_dest: bool
    full_sync: bool


def descriptors_of(kernel: Kernel) -> Descriptors:
    return _descriptors(kernel.headers[DESCRIPTORS], kernel.headers.get(_BINDINGS, ""))


@lru_cache(maxsize=1024)
def _descriptors(text: str, bindings: str) -> Descriptors:
    def table(name: str) -> list[int]:
        return [int(entry) for entry in re.findall(rf"{name}\[\d+\] = {{([^}}]*)", text)[0].split(",")]

    shape_tables = "unpack_tile_r_dim", "unpack_tile_c_dim", "unpack_tile_face_r_dim"
    fidelity = re.search(r"MathFidelity>\((\d+)\)", text)
    return Descriptors(
        formats=table("unpack_src_format"),
        unpacked_formats=table("unpack_dst_format"),
        packed_formats=table("pack_src_format"),
        tile_shapes=[
            (min(rows, face_rows * -(-rows // FACE)), columns)
            for rows, columns, face_rows in zip(*map(table, shape_tables), strict=True)
        ],
        names={
            int(index): name for name, index in re.findall(r"DFBBindingToken\S*.*? (\w+){(\d+)", bindings)
        },
        fidelity=int(fidelity[1]) if fidelity else 4,
        approx="APPROX = true" in text,
        fp32_dest="DST_ACCUM_MODE = true" in text,
        full_sync="DstSync::SyncFull" in text,
    )
