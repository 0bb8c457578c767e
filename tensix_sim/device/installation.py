"""Finds ttnn, which lives in a Python of its own."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tensix_sim.base.diagnostics import BadInput, bad_input

VERSION = "0.81.1"
_PROBE = """
import importlib.metadata, importlib.util
spec = importlib.util.find_spec("ttnn")
if spec and spec.origin: print(importlib.metadata.version("ttnn"), spec.origin)
"""
_PROBE_SECONDS = 60
_SET_UP = (
    f"run `make ttnn`, or `pip install ttnn=={VERSION}` under Python 3.10 or 3.12 and name that Python with "
    "--python or TENSIX_SIM_TTNN_PYTHON"
)


@dataclass(frozen=True)
class Installation:
    python: str
    package: Path


def find_ttnn(python: str | os.PathLike[str] | None = None) -> Installation:
    """Under `python`, else TENSIX_SIM_TTNN_PYTHON, else our own interpreter."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise _no_ttnn(
            f"ttnn runs only on x86-64 Linux, and this is {platform.machine()} {platform.system()}",
            "run the script on such a machine with --save, and study the saved run here",
        )
    named = os.fspath(python or os.environ.get("TENSIX_SIM_TTNN_PYTHON") or sys.executable)
    if not (found := shutil.which(os.path.expanduser(named))):
        raise _no_ttnn(f"there is no Python at '{named}' to run ttnn")
    try:  # from another folder, so that a ttnn.py of the user's is not taken for it
        probe = subprocess.run(
            [os.path.abspath(found), "-c", _PROBE],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _no_ttnn(f"'{named}' does not run as a Python: {error}") from None
    version, _, origin = os.fsdecode(probe.stdout).strip().rpartition("\n")[2].partition(" ")
    if probe.returncode or not version:
        raise _no_ttnn(f"the Python '{named}' has no ttnn")
    if version != VERSION:
        raise _no_ttnn(f"the Python '{named}' has ttnn {version}, and only {VERSION} is supported")
    return Installation(os.path.abspath(found), Path(origin).parent)


def _no_ttnn(message: str, fix: str = _SET_UP) -> BadInput:
    return bad_input("no-ttnn", message, fix)
