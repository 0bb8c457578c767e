"""A C++ kernel gives what its Python twin gives."""

from pathlib import Path

import pytest

from tensix_sim import check, simulate
from tensix_sim.run.bundled import bundled_programs
from tests.metal.kit import bits, marks

FAULTS = bundled_programs()["faults/missing_push"].parent


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
@pytest.mark.parametrize("name", ["relu_stream", "softmax", "matmul_multicast_1d"])
def test_it_has_the_same_bits_and_cycles_within_a_tenth(name, chip, no_vendor):
    python, cxx = (simulate(f"kernels/{name}{suffix}", chip=chip) for suffix in ("", "_cxx"))
    assert cxx.diagnostics == []
    assert bits(cxx) == bits(python)
    assert cxx.cycles == pytest.approx(python.cycles, rel=0.1)


@pytest.mark.parametrize("source", sorted(FAULTS.glob("cxx/*.cpp")), ids=lambda path: path.stem)
def test_it_has_the_same_fault_at_its_own_line(source, no_vendor):
    found = check(source.with_suffix(".py"))[0]
    assert found.code == check(FAULTS / f"{source.stem}.py")[0].code
    assert Path(found.file) == source
    assert [(found.code, found.line)] == marks(source.read_text().replace("// fault", "# fault"))
