"""Lists the public surface of the tensix_sim on the path. Run it on a release to save that release's listing:

python tests/released/surface.py > tests/released/surface_VERSION.json
"""

import enum
import inspect
import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import typer.main

import tensix_sim
from tensix_sim.chip import load_chip, preset_names
from tensix_sim.cli import app

PUBLIC = ("tensix_sim", "tensix_sim.isa", "tensix_sim.metal", "tensix_sim.chip")
_MADE_BY_A_PROGRAM = ("CircularBuffer", "Semaphore", "Core", "Tensor")


def parameters(function):
    """Each as Python spells it: `x`, `x=1`, `*rest`. A default that is not a plain value is `...`."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    plain = []
    for each in signature.parameters.values():
        is_plain = each.default is each.empty or type(each.default) in (type(None), bool, int, float, str)
        plain.append(each.replace(annotation=each.empty, default=each.default if is_plain else ...))
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def commands():
    """The arguments of each command in order, then its flags. A flag that takes a value ends in `=`."""
    group = typer.main.get_command(app)
    return {
        name: [
            f"<{each.name}>" if each.param_type_name == "argument" else flag + "=" * (not each.is_flag)
            for each in command.params
            for flag in each.opts
        ]
        for name, command in {"": group, **group.commands}.items()
    }


def _names(module, words):
    """A class's members count as public if the manual or a bundled program uses them."""
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}:{name}"
        is_enum = isinstance(value, enum.EnumType)
        is_handle = module.__name__ == "tensix_sim.metal" and name in _MADE_BY_A_PROGRAM
        is_ours = getattr(value, "__module__", "").startswith("tensix_sim")
        yield path, parameters(value) if is_ours and not (is_enum or is_handle) else None
        if is_enum:
            yield from ((f"{path}.{member}", None) for member in value.__members__)
        elif inspect.isclass(value) and is_ours:
            for member in sorted(words.intersection(dir(value)) - set(dir(tuple)) - set(dir(Exception))):
                found = getattr(value, member)
                yield f"{path}.{member}", parameters(found) if inspect.isroutine(found) else None


def listing():
    root = Path(tensix_sim.__file__).parents[1]
    texts = [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("programs/**/*.py")]
    words = set(re.findall(r"[.`]([a-zA-Z]\w*)", " ".join(path.read_text() for path in texts)))
    modules = [
        found.name
        for found in pkgutil.walk_packages(tensix_sim.__path__, "tensix_sim.")
        if found.ispkg or found.name.count(".") == 1
    ]
    return {
        "modules": {name: list(getattr(import_module(name), "__all__", ())) for name in modules},
        "names": dict(pair for name in PUBLIC for pair in _names(import_module(name), words)),
        "commands": commands(),
        "chips": {name: list(load_chip(name).parameters) for name in preset_names()},
        "programs": sorted(
            str(path.relative_to(root / "programs"))
            for pattern in ("*.tasm", "kernels/*.py", "faults/*.py")
            for path in (root / "programs").glob(pattern)
        ),
    }


if __name__ == "__main__":
    print(json.dumps(listing(), indent=0))
