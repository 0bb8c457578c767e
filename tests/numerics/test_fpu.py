import numpy as np
import pytest

from tensix_sim import numerics as nx
from tensix_sim.numerics import Fidelity, Format, FpuMode
from tests.numerics import slow
from tests.numerics.data import awkward, full, normal, patterns

pytestmark = pytest.mark.filterwarnings("error")

NARROW = FpuMode("wormhole", False, Fidelity.HIFI4)
WIDE = FpuMode("wormhole", True, Fidelity.HIFI4)
MODES = [NARROW, WIDE, FpuMode("blackhole", True, Fidelity.HIFI3), FpuMode("blackhole", False, Fidelity.LOFI)]


def operands(mode, op):
    """SrcA, SrcB and Dst, whose results lie near 1, near the smallest normal and near overflow."""
    src_bits, dst_bits = (10, 23) if mode.fp32_dest else (7, 7)
    results = [127, 3, 252]
    centres = [127, 65, 190] if op == "mul" else results
    return awkward(1, src_bits, centres), awkward(2, src_bits, centres), awkward(3, dst_bits, results)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("op", ["add", "sub", "mul"])
def test_elementwise_agrees_with_the_slow_form(op, mode, each_path):
    arrays = operands(mode, op)
    result, _ = nx.elementwise(op, *arrays, mode)
    elements = zip(*(patterns(array.ravel()) for array in arrays), strict=True)
    assert patterns(result.ravel()) == [slow.elementwise(op, *element, mode) for element in elements]


@pytest.mark.parametrize("mode", MODES)
def test_matmul_agrees_with_the_slow_form(mode, each_path):
    right, left, dst = operands(mode, "mul")
    result, _ = nx.matmul(left, right, dst, mode)
    for n, i, j in np.random.default_rng(0).integers(0, (3, 32, 32), (500, 3)):
        expected = slow.dot(
            patterns(right[n, :, j]), patterns(left[n, i]), patterns(dst[n, i, j]), mode, True
        )
        assert patterns(result[n, i, j]) == expected


@pytest.mark.parametrize("mode", MODES)
def test_column_sum_weights_each_face_by_its_own_scaler_row(mode, each_path):
    data, scaler, dst = operands(mode, "mul")
    result, _ = nx.reduce("sum", "col", data, scaler, dst, mode, Format.BF16)
    for n, j in np.ndindex(3, 32):
        weights = patterns(scaler[n, ::16].reshape(2, 2, 16)[:, j // 16].ravel())
        expected = slow.dot(patterns(data[n, :, j]), weights, patterns(dst[n, 0, j]), mode, False)
        assert patterns(result[n, 0, j]) == expected
    assert not result[:, 1:].any()


@pytest.mark.parametrize(("fidelity", "product"), [(Fidelity.HIFI2, 10.4375), (Fidelity.HIFI4, 10.5)])
def test_product_reported_from_real_cards(fidelity, product):
    result, _ = nx.elementwise("mul", full(1.3125), full(7.96875), None, FpuMode("wormhole", False, fidelity))
    assert (result == product).all()


@pytest.mark.parametrize(("width", "mean"), [(32, 1), (800, 0.98828125), (2048, 1), (3200, 0.91796875)])
def test_mean_of_ones_reported_from_real_cards(width, mean):
    scaler, dst = nx.quantize(full(1 / width), Format.BF16), None
    for _ in range(width // 32):
        dst, _ = nx.reduce("sum", "row", full(1), scaler, dst, NARROW, Format.BF16)
    assert (dst[0, :, 0] == mean).all()


@pytest.mark.parametrize(
    ("arch", "value", "count"), [("wormhole", -16.0, 1024), ("blackhole", -(2.0**-23), 0)]
)
def test_a_sum_of_minus_one_unit_faults_on_wormhole_only(arch, value, count, each_path):
    dst = np.concatenate([full(-(1 + 2.0**-23)), full(2)])
    result, faults = nx.elementwise("add", full(1), full(0), dst, FpuMode(arch, True, Fidelity.HIFI4))
    assert (result[0] == value).all()
    assert faults.tolist() == [count, 0]


@pytest.mark.parametrize("op", ["sum", "max"])
@pytest.mark.parametrize(
    ("dim", "axis", "scale"), [("row", 2, 0.5), ("col", 1, 0.5), ("scalar", (1, 2), 0.25)]
)
def test_reduce_scales_once_and_a_scalar_twice(op, dim, axis, scale, each_path):
    data = np.round(normal(4, tiles=2))
    result, _ = nx.reduce(op, dim, data, full(0.5), None, WIDE, Format.FP32)
    reduced = getattr(data, op)(axis=axis, keepdims=True) * scale
    expected = np.pad(reduced, [(0, 0)] + [(0, 32 - size) for size in reduced.shape[1:]])
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(("op", "expected"), [("sum", -40), ("max", -2)])
def test_a_zero_in_the_scaler_leaves_elements_out(op, expected):
    data, scaler = full(-2), full(0)
    data[:, :, 20:] = np.nan
    scaler[:, ::16, :20] = 1
    result, _ = nx.reduce(op, "row", data, scaler, None, NARROW, Format.BF16)
    assert (result[0, :, 0] == expected).all()


@pytest.mark.parametrize(("kind", "rows", "cols"), [("row", 1, 32), ("col", 32, 1), ("scalar", 1, 1)])
def test_broadcast(kind, rows, cols):
    tiles = awkward(5, 7, [127, 255])
    assert patterns(nx.broadcast(tiles, kind)) == patterns(
        np.broadcast_to(tiles[:, :rows, :cols], tiles.shape)
    )
