"""Whatever a release let people write still works. A listing is never refreshed: each release adds one."""

import inspect
import json
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tensix_sim.chip import load_chip
from tensix_sim.run.plan import find_program
from tests.released.surface import commands

RELEASED = json.loads(Path(__file__).with_name("surface_0.1.0.json").read_text())
_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def breaks(released, function):
    """The ways in which a call that suited the signature `released` would now fail, or mean another thing."""
    before = inspect.signature(eval(f"lambda {released[1:-1]}: None")).parameters
    now = inspect.signature(function).parameters
    kinds = {each.kind for each in now.values()}
    for place, (name, old) in enumerate(before.items()):
        new = now.get(name)
        if old.kind in (old.VAR_POSITIONAL, old.VAR_KEYWORD):
            yield from [f"{old} is gone"] * (old.kind not in kinds)
        elif new is None:
            yield from [f"{name} is gone"] * (old.kind in _BY_POSITION or old.VAR_KEYWORD not in kinds)
        elif old.kind in _BY_POSITION and (new.kind not in _BY_POSITION or list(now).index(name) != place):
            yield f"{name} has moved"
        elif old.default is not old.empty and new.default is new.empty:
            yield f"{name} has lost its default"
        elif old.default not in (old.empty, ..., None) and new.default not in (old.default, None):
            yield f"{name} has another default"
    for name, new in now.items():
        if name not in before and new.default is new.empty and new.kind in (*_BY_POSITION, new.KEYWORD_ONLY):
            yield f"{name} is new and has no default"


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda a, b=1, c=2, *, d=3: None, []),
        (lambda b, a=1: None, ["a has moved", "b has moved"]),
        (lambda a: None, ["b is gone"]),
        (lambda a, b: None, ["b has lost its default"]),
        (lambda a, b=2, *, c: None, ["b has another default", "c is new and has no default"]),
    ],
)
def test_a_changed_signature_is_noticed(function, said):
    assert list(breaks("(a, b=1)", function)) == said


def test_every_module_imports_with_its_exports():
    missing = [
        f"{module}.{name}"
        for module, names in RELEASED["modules"].items()
        for loaded in [import_module(module)]
        for name in names
        if not hasattr(loaded, name) or name not in loaded.__all__
    ]
    assert missing == []


def test_every_name_takes_the_calls_that_it_took():
    broken = []
    for path, signature in RELEASED["names"].items():
        owner, _, member = path.rpartition(".")
        if ":" in owner and member in getattr(resolve_name(owner), "__dataclass_fields__", ()):
            continue  # a field is there on instances, with or without a default on the class
        value = resolve_name(path)
        broken += [f"{path}: {problem}" for problem in (breaks(signature, value) if signature else ())]
    # Metalium's scalars come second now. A string there is still the vector mode, as tests/metal shows.
    assert broken == ["tensix_sim.metal:softplus_tile: vector_mode has moved"]


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_every_command_keeps_its_arguments_and_flags(command):
    before, now = RELEASED["commands"][command], commands()[command]
    assert [flag for flag in before if flag.startswith("-") and flag not in now] == []
    assert sum(word.startswith("<") for word in now) == sum(word.startswith("<") for word in before)


@pytest.mark.parametrize("chip", RELEASED["chips"])
def test_every_chip_key_can_still_be_set(chip):
    preset = load_chip(chip)
    changed = load_chip(chip, {key: preset[key] for key in RELEASED["chips"][chip]})
    assert {changed.parameters[key].source for key in RELEASED["chips"][chip]} == {"override"}


def test_every_bundled_program_keeps_its_name():
    for name in RELEASED["programs"]:
        assert find_program(name.rpartition(".")[0]).as_posix().endswith(name)
