"""Running ahead is an optimisation: it gives the cycles and the bits of lock step."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensix_sim import simulate
from tensix_sim.run.bundled import bundled_programs
from tests.compiler.random_programs import random_program

SOUND = [name for name in bundled_programs() if not name.startswith("faults/")]
ROW_PROGRAMS = [name for name in SOUND if "/" not in name]


def assert_same(program, **options):
    ahead, in_step = (
        simulate(program, compare=False, keep_going=True, lock_step=flag, **options) for flag in (False, True)
    )
    assert ahead.cycles > 0
    assert ahead.summary == in_step.summary
    for name, output in ahead.outputs.items():
        assert output.tobytes() == in_step.outputs[name].tobytes()


@pytest.mark.parametrize("name", SOUND)
def test_bundled_programs(name):
    assert_same(name)


@pytest.mark.parametrize("name", ROW_PROGRAMS)
def test_bundled_programs_on_a_grid(name):
    assert_same(name, grid=(4, 3))


@settings(max_examples=25)
@given(
    st.randoms(use_true_random=True),
    st.sampled_from([(1, 1), (2, 1), (3, 2), (8, 4)]),
    st.sampled_from(["wormhole", "blackhole", "toy"]),
    st.sampled_from([1, 2, 5, 16]),
    st.sampled_from([{}, {"noc.outstanding": 2}, {"dram.queued_reads": 1}, {"noc.packet_bytes": 512}]),
)
def test_random_programs(random, grid, chip, block, overrides):
    program = random_program(random, 5, exact=False, formats=("fp32", "bf16", "bfp8"))
    assert_same(program, grid=grid, chip=chip, block=block, overrides=overrides)


def test_a_trace_changes_nothing():
    plain, traced = (simulate("fma", grid=(2, 2), trace=flag) for flag in (False, True))
    assert plain.summary == traced.summary
    np.testing.assert_array_equal(plain.outputs["y"], traced.outputs["y"])
