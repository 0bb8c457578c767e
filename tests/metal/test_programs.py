"""The bundled kernels: the correct ones are right, and each faulty one is blamed at its marked line."""

import runpy

import numpy as np
import pytest

from tensix_sim import KernelFault, check, simulate
from tensix_sim.run.bundled import bundled_programs
from tests.metal.kit import TIMINGS, errors, marks, outcome, places, run_both_forms

PROGRAMS = bundled_programs()
FAULTS = [name for name in PROGRAMS if name.startswith("faults/")]
KERNELS = [
    ("relu_stream", {"tiles": 9, "depth": 1}, 0),
    ("binary_add", {"tiles": 11}, 0.003),
    ("binary_add", {"tiles": 29, "grid": (3, 2), "block": 2}, 0.003),
    ("binary_add", {"tiles": 3, "grid": (2, 2)}, 0.003),
    ("blocked_matmul", {"m": 64, "k": 192, "n": 256}, 0.008),
    ("blocked_matmul", {"m": 128, "k": 32, "n": 128, "k_block": 1}, 0.008),
    *(("softmax", {"rows": 40, "cols": cols}, 0.012) for cols in (1, 7, 32, 33, 200)),
]


@pytest.mark.parametrize(("name", "defines", "tolerance"), KERNELS)
def test_correct_kernel(name, defines, tolerance, tmp_path):
    source = PROGRAMS[f"kernels/{name}"].read_text()
    findings, result = run_both_forms(tmp_path, source, defines=defines, poison_padding=True)
    assert findings == []
    assert result.accuracy["y"].rel_rms <= tolerance


@pytest.mark.parametrize("name", FAULTS)
def test_faulty_kernel(name, tmp_path):
    source = PROGRAMS[name].read_text()
    findings, _ = run_both_forms(tmp_path, source)
    (mark,) = marks(source)
    assert mark in places(errors(findings)[:1] or findings)
    assert places(outcome(PROGRAMS[name], overrides=TIMINGS[len(name) % len(TIMINGS)])[0]) == places(findings)
    if errors(findings):
        with pytest.raises(KernelFault) as fault:
            simulate(name)
        assert places(fault.value.diagnostics)[0] == places(check(name))[0] == mark


@pytest.mark.parametrize("overrides", [{}, *TIMINGS])
def test_a_consumer_that_waits_before_the_other_pops_gets_the_page(overrides):
    x = np.arange(1024, dtype=np.float32).reshape(32, 32) % 256
    result = simulate("faults/two_consumers", {"x": x}, keep_going=True, overrides=overrides)
    np.testing.assert_array_equal(result.outputs["y"], x)


def test_a_fault_in_several_launches_is_reported_once():
    build = runpy.run_path(str(PROGRAMS["faults/wrong_barrier"]))["build"]
    once, twice = check([build()]), check([build(), build()])
    assert [(found.code, 2 * found.count) for found in once] == [(found.code, found.count) for found in twice]


def test_wormholes_accumulate_fault_is_not_blackholes():
    assert np.all(simulate("faults/accumulate_fault").outputs["y"] == -16)
    result = simulate("faults/accumulate_fault", chip="blackhole")
    assert np.all(result.outputs["y"] == -(2.0**-23))
    assert "accumulate-fault" not in {found.code for found in result.diagnostics}
