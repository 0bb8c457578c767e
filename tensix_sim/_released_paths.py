"""Keeps the import paths of earlier releases: each gives the very module that now has its contents."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGE = "tensix_sim."
_IN_RUN = ("bundled", "configuration", "kernel_files", "limits", "options", "plan", "result", "simulator")
MOVED = {
    **{name: f"base.{name}" for name in ("diagnostics", "files")},
    **{name: f"run.{name}" for name in _IN_RUN},
    "trust": "run.cycle_notes",
    "metal.checks": "checks",
    **{
        f"metal.{name}": f"machine.{name}" for name in ("expr", "instructions", "listing", "stream", "tensor")
    },
}


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        moved = name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE) in MOVED
        return ModuleSpec(name, self) if moved else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = import_module(_PACKAGE + MOVED[name.removeprefix(_PACKAGE)])


def install() -> None:
    sys.meta_path.append(_MovedModules())
