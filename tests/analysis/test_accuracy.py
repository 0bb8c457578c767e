import numpy as np
import pytest

from tensix_sim.analysis.accuracy import measure
from tensix_sim.numerics import Format, quantize

pytestmark = pytest.mark.filterwarnings("error")

NORMAL = np.random.default_rng(0).standard_normal((100, 300), np.float32)


def of(actual, expected, fmt=Format.BF16):
    return measure(np.array(actual, np.float32), np.array(expected, np.float32), fmt)


def test_measures_agree_with_their_definitions():
    expected = NORMAL + np.float32(1000)
    actual = quantize(expected, Format.BF16)
    got, want = actual.ravel().astype(np.float64), expected.ravel().astype(np.float64)
    accuracy = of(actual, expected)
    assert accuracy.pcc == pytest.approx(np.corrcoef(got, want)[0, 1], rel=1e-12)
    assert accuracy.gain == pytest.approx(got @ want / (want @ want), rel=1e-12)
    assert accuracy.rel_rms == pytest.approx(np.linalg.norm(got - want) / np.linalg.norm(want), rel=1e-12)
    assert accuracy.max_abs_error == np.abs(got - want).max()
    assert 0.49 < accuracy.max_ulp <= 0.5


def test_a_wrong_scale_hides_from_pcc_only():
    accuracy = of(NORMAL / 2, NORMAL)
    assert (accuracy.pcc, accuracy.gain, accuracy.rel_rms) == pytest.approx((1, 0.5, 0.5))
    assert accuracy.within(0.51)
    assert not accuracy.within(0.49)


@pytest.mark.parametrize(("fmt", "ulps"), [(Format.BF16, 1), (Format.FP32, 65536)])
def test_ulp_error_near_zero_is_measured_at_the_rms(fmt, ulps):
    assert of([2, -2, 2**-7], [2, -2, 0], fmt).max_ulp == ulps


def test_equal_infinities_and_nans_agree():
    values = [np.inf, -np.inf, np.nan, 1, 2]
    accuracy = of(values, values)
    assert (accuracy.nonfinite_mismatches, accuracy.pcc, accuracy.max_ulp) == (0, 1, 0)
    assert accuracy.within(0)


@pytest.mark.parametrize(("got", "want"), [(np.inf, 1), (1, np.nan), (np.inf, -np.inf), (np.nan, np.inf)])
@pytest.mark.parametrize("others", [[], [1, 2]])
def test_a_non_finite_mismatch_is_within_no_tolerance(got, want, others):
    accuracy = of([got, *others], [want, *others])
    assert (accuracy.nonfinite_mismatches, accuracy.rel_rms) == (1, None)
    assert not accuracy.within(np.inf)


@pytest.mark.parametrize("values", [[0, 0], [np.nan], []])
def test_exact_agreement_passes_where_other_measures_are_undefined(values):
    accuracy = of(values, values)
    assert (accuracy.pcc, accuracy.gain) == (None, None)
    assert accuracy.within(0)


def test_any_error_against_a_zero_reference_fails():
    accuracy = of([0, 1e-3], [0, 0])
    assert accuracy.rel_rms is None
    assert accuracy.max_abs_error == pytest.approx(1e-3)
    assert not accuracy.within(1)


def test_the_largest_floats_do_not_overflow():
    assert of([3e38, -3e38], [-3e38, 3e38]).rel_rms == pytest.approx(2)


def test_shapes_must_match():
    with pytest.raises(ValueError, match="shape"):
        of([1, 2], [[1], [2]])
