"""ttnn's own kernels, from the wheel and unedited, against NumPy."""

import pytest

from benchmarks.ttnn_ops.__main__ import run_calls

WITH_NO_FINDING = [
    *("exp", "exp_fp32", "add", "multiply_column", "int32_to_fp32", "min_columns", "softmax"),
    *("matmul", "tilize", "embedding"),
]
WITH_ADVICE = ["layer_norm", "prefill", "decode"]
ADVICE = {"read-unwritten", "non-finite", "pack-in-place", "page-unread"}


@pytest.mark.parametrize(
    ("chip", "names"), [("wormhole", WITH_NO_FINDING + WITH_ADVICE), ("p100a", ["divide", "softmax"])]
)
def test_they_match_numpy(ttnn, chip, names):
    outcomes = run_calls(names, chip=chip)
    assert {each.name: each.matched for each in outcomes} == dict.fromkeys(names, True)
    for each in outcomes:
        assert {found.code for found in each.findings} <= (ADVICE if each.name in WITH_ADVICE else set())


def test_a_race_in_ttnns_own_kernel_is_reported_and_does_not_stop_the_script(ttnn):
    (norm,) = run_calls(["rms_norm_sharded"])
    assert norm.matched
    assert ("warning", "semaphore-overshoot") in {(found.severity, found.code) for found in norm.findings}
