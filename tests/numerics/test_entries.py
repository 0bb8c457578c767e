"""Each SFPU function, format and architecture is one entry, from which all else follows."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest

import tensix_sim
from tensix_sim import metal as tt
from tensix_sim.chip import load_chip
from tensix_sim.numerics import ARCHITECTURES, ROUTINES, Architecture, Format, quantize
from tests.metal import function_table
from tests.metal.pipeline import load, pipeline, section

CALLS = {routine.call: routine for routine in reversed(ROUTINES.values())}
SPECIAL = {
    "typecast_tile": lambda: tt.typecast_tile("fp32", "bf16", 0),
    "mask_tile": lambda: tt.mask_tile(0, 1),
    "mask_posinf_tile": lambda: tt.mask_posinf_tile(0, 1),
}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_function_has_a_meaning_and_a_cost_on_every_architecture(arch):
    chip = load_chip(arch)
    assert chip.arch == arch
    assert [name for name, each in ROUTINES.items() if f"sfpu.{each.cost.key}" not in chip.parameters] == []
    assert [name for name, each in ROUTINES.items() if not each.meaning] == []


def test_variants_are_routines_of_the_same_call():
    for routine in ROUTINES.values():
        for names in routine.variants.values():
            assert {ROUTINES[name].call for name in names.values()} == {routine.call}
            assert ROUTINES[next(iter(names.values()))] is routine


@pytest.mark.parametrize("name", CALLS)
def test_every_function_runs_in_a_kernel_from_its_entry_alone(name):
    routine = CALLS[name]
    fmt = "int32" if routine.takes == "integer" else "fp32"
    scalars = [
        next(each for each in (4, 1) if each in scalar.choices)
        if scalar.choices
        else 1
        if scalar.kind == "word"
        else 1.0
        for scalar in routine.scalars
    ]
    formats = (
        [next((each for each in routine.formats if each == fmt), routine.formats[0])]
        if routine.formats
        else []
    )

    def work(a):
        for slot in range(4):
            load(a, 0, slot)
        getattr(tt, routine.init_call)()
        slots = [0] * len(routine.slot_names)
        SPECIAL.get(name, lambda: getattr(tt, name)(*formats, *slots, *scalars))()

    out = {"integer": "int32", "float": "fp32", "same": fmt}[routine.gives]
    x = np.full(
        (32, 32), 3 if fmt == "int32" else 1 if name == "acosh_tile" else 0.5, fmt.replace("fp", "float")
    )
    findings, result = pipeline(
        lambda a, cb: section(lambda: work(a), (0, cb)),
        {"x": (fmt, x)},
        {"y": (out, (32, 32))},
        fp32_dest=True,
    )
    assert findings == []
    assert np.isfinite(result.outputs["y"]).all()


def test_the_documented_table_is_that_of_the_entries():
    assert function_table.PAGE.read_text(encoding="utf-8").endswith(function_table.table())


@pytest.mark.parametrize("fmt", Format)
def test_every_format_goes_through_a_core_as_itself(fmt):
    x = quantize(np.random.default_rng(0).integers(1, 120, (32, 32)) * (1 if fmt.is_integer else 1.01), fmt)
    _, result = pipeline(
        lambda a, out: section(lambda: load(a), (0, out)),
        {"x": (fmt, x)},
        {"y": (fmt, (32, 32))},
        fp32_dest=True,
        direct=["x"],
    )
    assert np.array_equal(result.outputs["y"], x)


def test_an_architecture_cannot_leave_a_trait_out():
    assert all(field.default is dataclasses.MISSING for field in dataclasses.fields(Architecture))


def test_no_code_tests_an_architectures_name():
    by_name = re.compile(rf"(?:[=!]=| in \(?) ?[\"'](?:{'|'.join(ARCHITECTURES)})")
    sources = Path(tensix_sim.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if by_name.search(path.read_text(encoding="utf-8"))] == []
