import pytest

from tests.metal.golden_kernels import run_case
from tests.numerics.golden import assert_same_bits, cases


def check(case):
    result = run_case(case)
    assert_same_bits(result.outputs["y"], case.expected, case)
    codes = {found.code for found in result.diagnostics}
    assert codes <= {"non-finite", "bfp-flush", "accumulate-fault", "index-format"}, case
    if case.options["data"] == "normal":
        assert not codes, case
    return codes


@pytest.mark.parametrize("case", cases(), ids=str)
def test_bundled_case(case):
    check(case)


def test_every_case_of_the_full_set(shared):
    faulted = {case.arch for case in cases(shared / "golden") if "accumulate-fault" in check(case)}
    assert faulted == {"wormhole"}
