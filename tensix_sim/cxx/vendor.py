"""The user's installation of the vendor's headers and kernels."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from tensix_sim.numerics import ARCHITECTURES

_FIND_TTNN = "import importlib.util as u; s = u.find_spec('ttnn'); print(s and s.origin or '')"
_FOLDERS = (
    "",
    "ttnn",
    "ttnn/cpp",
    "tt_metal",
    "tt_metal/api",
    "tt_metal/hw/inc",
    "tt_metal/hw/inc/internal",
    "tt_metal/hw/inc/internal/tt-1xx",
    "tt_metal/hw/inc/internal/tt-1xx/{arch}",
    "tt_metal/hw/inc/internal/tt-1xx/{arch}/{stepping}_defines",
    "tt_metal/hw/inc/internal/tt-1xx/{arch}/noc",
    "tt_metal/hostdevcommon/api",
    "tt_metal/hw/ckernels/{stepping}/metal/common",
    "tt_metal/hw/ckernels/{stepping}/metal/llk_io",
    "tt_metal/hw/ckernels/{stepping}/metal/llk_api",
    "tt_metal/hw/ckernels/{stepping}/metal/llk_api/llk_sfpu",
    "tt_metal/tt-llk/common",
    "tt_metal/tt-llk/tools/include",
    "tt_metal/tt-llk/tt_llk_{stepping}/common/inc",
    "tt_metal/tt-llk/tt_llk_{stepping}/llk_lib",
)


def find_vendor() -> str | None:
    """The folder that holds `tt_metal`: `TT_METAL_HOME`, else the package beside ttnn's Python."""
    home = os.environ.get("TT_METAL_HOME")
    if home and _is_installation(home):
        return os.path.abspath(home)
    return _beside(os.environ.get("TENSIX_SIM_TTNN_PYTHON") or sys.executable)


def include_folders(vendor: str, arch: str) -> list[str]:
    stepping = ARCHITECTURES[arch].metalium
    return [str(Path(vendor, folder.format(arch=arch, stepping=stepping))) for folder in _FOLDERS]


@cache
def _beside(python: str) -> str | None:
    try:
        answer = subprocess.run([python, "-I", "-c", _FIND_TTNN], capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    folder = os.path.dirname(answer.stdout.strip())
    return folder if folder and _is_installation(folder) else None


def _is_installation(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, "tt_metal", "hw", "inc"))
