"""Compiles the hot modules with mypyc as a wheel is built. If that cannot be done, the wheel has none.

The source is the same either way, and so are the results. `TENSIX_SIM_COMPILE=0` leaves the step out, and
`TENSIX_SIM_COMPILE=1` makes its failure an error. An editable install is never compiled.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_SETUP = """
import sys
from mypyc.build import mypycify
from setuptools import setup

options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
modules = mypycify([*options, *sys.argv[1:]], opt_level="1", debug_level="0", group_name="tensix_sim.hot")
for module in modules:  # a fused multiply-add would round differently, and move a cycle here and there
    module.extra_compile_args += [] if sys.platform == "win32" else ["-ffp-contract=off"]
setup(name="hot", packages=[], ext_modules=modules, script_args=["-q", "build_ext", "--inplace"])
"""


class CompileHotModules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        wanted, folder = os.environ.get("TENSIX_SIM_COMPILE"), Path(self._scratch.name)
        if version == "editable" or wanted == "0":
            return
        shutil.copytree(Path(self.root, "tensix_sim"), folder / "tensix_sim")
        modules = [f"tensix_sim/{name}.py" for name in self.config["modules"]]
        if subprocess.run(
            [sys.executable, "-c", _SETUP, *modules], cwd=folder, check=wanted == "1"
        ).returncode:
            self.app.display_warning("The hot modules could not be compiled, so runs will be slower.")
            return
        built = folder.glob(f"tensix_sim/**/*{sysconfig.get_config_var('EXT_SUFFIX')}")
        build_data["force_include"] |= {str(path): path.relative_to(folder).as_posix() for path in built}
        build_data.update(infer_tag=True, pure_python=False)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
