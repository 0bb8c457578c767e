import random

import pytest

from tests.checks.mutation import KERNELS, changes_outputs, mutants, verdict

SAMPLE = 12


@pytest.mark.parametrize("kernel", KERNELS)
def test_mutant_is_reported_or_harmless(kernel):
    verdicts = {mutant: verdict(mutant) for mutant in random.Random(4).sample(mutants(kernel), SAMPLE)}
    assert [mutant for mutant, found in verdicts.items() if found == "missed"] == []
    assert {"error", "harmless"} <= set(verdicts.values())


@pytest.mark.parametrize("call", ["noc_async_read_barrier", "tile_regs_wait", "cb_wait_front"])
def test_the_timings_would_expose_a_race_that_the_checker_missed(call):
    racy = [
        each
        for each in mutants("relu_stream")
        if (each.call, each.change, each.only) == (call, "delete", None)
    ]
    assert racy
    assert all(map(changes_outputs, racy))
