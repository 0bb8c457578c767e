"""The golden vectors of the SFPU, against the functions of ttnn 0.63, which made them, traced from its wheel.

That release keeps its headers elsewhere and spells a few things otherwise, so a copy is laid out like 0.81's.
"""

import json
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.sfpi.tracing import Tracer, applied
from tensix_sim import numerics as nx

_FOLDERS = {
    "hw/inc": "hw/inc",
    "hw/ckernels": "hw/ckernels",
    "hostdevcommon": "hostdevcommon",
    "hw/inc/wormhole": "hw/inc/internal/tt-1xx/wormhole",
    "hw/inc/blackhole": "hw/inc/internal/tt-1xx/blackhole",
    "third_party/tt_llk/tt_llk_wormhole_b0": "tt-llk/tt_llk_wormhole_b0",
    "third_party/tt_llk/tt_llk_blackhole": "tt-llk/tt_llk_blackhole",
}
_LATER_NAMES = """
namespace ckernel {
enum class PackMode { Default };
enum class MathFidelity {};
struct ReluConfig { int get_mode() const; int get_threshold() const; };
}
"""
_USED = "exp|recip|rsqrt|sqrt|log|silu|relu|load_config|rounding_ops"  # it includes every function everywhere
_CALLS = {
    "exp": (
        "exp_init<APPROX, false>",
        "calculate_exponential<APPROX, false, false, 8, false, DST_ACCUM_MODE>, 0x3F80",
    ),
    "recip": ("recip_init<APPROX, LEGACY>", "calculate_reciprocal<APPROX, DST_ACCUM_MODE, 8, LEGACY>"),
    "rsqrt": ("rsqrt_init<APPROX, LEGACY>", "calculate_rsqrt<APPROX, 8, DST_ACCUM_MODE, LEGACY>"),
    "log": ("log_init<APPROX, false>", "calculate_log<APPROX, false, false>, 0"),
    "silu": ("_init_sfpu_config_reg", "calculate_silu<APPROX, 8>"),
    "relu": ("_init_sfpu_config_reg", "_relu_min_<sfpi::vFloat, APPROX, 8, uint32_t>, 0"),
}
"""The init and the function behind each of that release's calls."""


def compared(golden: Path, release: Path) -> Iterator[tuple[str, int]]:
    """Each case, and how many of its values differ. `release` is the folder `ttnn` of that wheel."""
    builds = defaultdict[tuple[str, bool, bool], list[dict[str, Any]]](list)
    for case in json.loads((golden / "manifest.json").read_text(encoding="utf-8")):
        if case["op"].removesuffix("_legacy") in _CALLS:
            builds[case["arch"], case["fp32_dest"], case["options"]["approx"]].append(case)
    with tempfile.TemporaryDirectory() as vendor:
        _lay_out(release / "tt_metal", Path(vendor, "tt_metal"))
        for (chip, wide, approx), cases in builds.items():
            headers = [f"ckernel_sfpu_{name}.h" for name in _CALLS]
            traces = Tracer(vendor, chip, wide, approx).trace(
                [_statements(case["op"]) for case in cases], headers
            )
            for case, trace in zip(cases, traces, strict=True):
                if isinstance(trace, str):
                    raise SystemExit(f"{case['name']} on {chip}: {trace}")
                with np.load(golden / case["file"]) as arrays:
                    given, expected = nx.tilize(arrays["a"]), nx.tilize(arrays[case["output"]])
                fmt = nx.Format.parse(case["output_format"])
                made = nx.pack(
                    applied(trace, {0: given if wide else nx.unpack(given, fmt, wide)})[0], fmt, wide
                )
                yield (
                    f"{case['name']} on {chip}",
                    int(np.count_nonzero(made.view("u4") != expected.view("u4"))),
                )


def _statements(op: str) -> str:
    init, function = _CALLS[op.removesuffix("_legacy")]
    name, _, argument = function.rpartition(">")
    return (
        f"constexpr bool LEGACY = {int(op.endswith('_legacy'))}; sfpu::{init}(); "
        f"_llk_math_eltwise_unary_sfpu_params_(sfpu::{name}>, 0, VectorMode::RC{argument});"
    )


def _lay_out(source: Path, target: Path) -> None:
    for old, new in _FOLDERS.items():
        shutil.copytree(source / old, target / new, dirs_exist_ok=True)
    (target / "sfpi-version").write_text("sfpi_version=6.12.0\n", encoding="utf-8")
    for name in ("tensor_shape.h", "sfpi_fp16.h", "risc_attribs.h"):
        (target / "hw" / "inc" / name).write_bytes(b"")
    for library in (target / "tt-llk").iterdir():
        _replace(
            library / "common/inc/ckernel_ops.h",
            r"ckernel::instrn_buffer\[0\] =|INSTRUCTION_WORD(?=\(T)",
            "TT_WORD ",
        )
        _replace(library / "common/inc/ckernel_ops.h", r"TT_WORD ((?:.*\\\n)*.*)", r"TT_INSN(\1)")
        _replace(library / "common/inc/ckernel.h", r"\buint short\b", "short")
        _replace(library / "common/inc/ckernel_sfpu.h", f'#include "sfpu/(?!ckernel_sfpu_({_USED})).*', "")
        _replace(library / "llk_lib/llk_defs.h", r"\Z", _LATER_NAMES)


def _replace(path: Path, pattern: str, text: str) -> None:
    path.write_text(re.sub(pattern, text, path.read_text(encoding="utf-8")), encoding="utf-8")
