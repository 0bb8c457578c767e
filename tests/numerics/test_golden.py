import numpy as np
import pytest

from tensix_sim import numerics as nx
from tests.numerics.compose import stored_output
from tests.numerics.golden import assert_same_bits, cases

pytestmark = pytest.mark.filterwarnings("error")


def check(case):
    stored, expected = stored_output(case), case.expected
    assert_same_bits(nx.untilize(nx.host_decode(stored, case.output_format), *expected.shape), expected, case)
    if (pages := case.expected_bytes) is not None:
        np.testing.assert_array_equal(nx.to_bytes(stored, case.output_format), pages, str(case))


@pytest.mark.parametrize("case", cases(), ids=str)
def test_bundled_case(case, each_path):
    check(case)


def test_every_case_of_the_full_set(shared, each_path):
    full = cases(shared / "golden")
    assert {(case.family, case.op) for case in full} == {(case.family, case.op) for case in cases()}
    for case in full:
        check(case)
