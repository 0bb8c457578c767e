import math
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

from tensix_sim import numerics as nx
from tensix_sim.numerics import SfpuLibrary, SfpuMode
from tests.numerics import slow
from tests.numerics.data import awkward, full, normal, patterns

pytestmark = pytest.mark.filterwarnings("error")

NARROW = SfpuMode("wormhole", False, SfpuLibrary.CURRENT)
WIDE = replace(NARROW, fp32_dest=True)
CHIPS = ["wormhole", "blackhole"]

FUNCTIONS = {
    "exp": math.exp,
    "recip": lambda x: 1 / x,
    "rsqrt": lambda x: x**-0.5,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "silu": lambda x: x / (1 + math.exp(-x)),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "tanh": math.tanh,
    "log": math.log,
    "log1p": math.log1p,
    "sqrt": math.sqrt,
    "erf": math.erf,
    "f16": lambda x: float(np.float16(x)),
}


@pytest.mark.parametrize("arch", CHIPS)
def test_mad_agrees_with_the_slow_form(arch, each_path):
    x, y = (awkward(seed, 23, [127, 127, 64, 64, 191, 255, 0, 255]) for seed in (1, 2))
    z = awkward(3, 23, [127, 127, 2, 2, 254, 255, 0, 127]).copy()
    with np.errstate(all="ignore"):
        z[1:4:2] = -(x * y)[1:4:2]  # all but cancels
    elements = zip(*(patterns(array.ravel()) for array in (x, y, z)), strict=True)
    assert patterns(nx.mad(x, y, z, arch).ravel()) == [slow.mad(*element, arch) for element in elements]


@pytest.mark.parametrize("arch", CHIPS)
def test_adds_and_multiplies_of_normal_numbers_are_ieee(arch):
    x, y = np.random.default_rng(0).standard_normal((2, 7, 1001), np.float32)
    np.testing.assert_array_equal(nx.mad(x, y, 0, arch), x * y)
    np.testing.assert_array_equal(nx.mad(x, 1, y[0], arch), x + y[0])


@pytest.mark.parametrize(
    ("name", "operands", "params", "expected"),
    [
        ("identity", [-3], (), -3),
        ("neg", [3], (), -3),
        ("abs", [-3], (), 3),
        ("square", [-3], (), 9),
        ("typecast_bf16", [1 + 3 / 256], (), 1 + 4 / 256),
        ("sub", [3, 5], (), -2),
        ("div", [3, 4], (), 0.75),
        ("div", [-3, 0], (), -math.inf),
        ("max", [-3, -5], (), -3),
        ("min", [-3, 5], (), -3),
        ("add_scalar", [3], (5,), 8),
        ("sub_scalar", [3], (5,), -2),
        ("rsub_scalar", [3], (5,), 2),
        ("mul_scalar", [3], (5,), 15),
        ("div_scalar", [3], (4,), 0.75),
        ("fill", [math.nan], (7,), 7),
        ("mask", [3, 1], (-math.inf,), 3),
        ("mask", [math.nan, -0.0], (-math.inf,), -math.inf),
        ("exp", [1], (), np.float32(math.e)),
        ("exp", [-100], (), 0),
        ("silu", [-200], (), 0),
        ("rsqrt", [-1], (), math.nan),
        ("log", [0], (), -math.inf),
        ("exp", [-math.inf], (), 0),
        ("gelu", [-math.inf], (), 0),
        ("softplus", [1000], (), 1000),
        ("f16", [70000], (), math.inf),
    ],
)
def test_routine(name, operands, params, expected, each_path):
    assert nx.ROUTINES[name].inputs == len(operands)
    np.testing.assert_array_equal(
        nx.sfpu(name, list(map(full, operands)), params, WIDE), full(expected), strict=True
    )


def arguments(name):
    return np.abs(normal(0)) if name in ("log", "log1p", "sqrt", "rsqrt") else normal(0)


@pytest.mark.parametrize("arch", CHIPS)
@pytest.mark.parametrize(("mode", "dtype"), [(NARROW, ml_dtypes.bfloat16), (WIDE, np.float32)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_stand_ins_are_correctly_rounded_and_the_vendors_steps_nearly(name, mode, dtype, arch):
    x, mode = arguments(name), replace(mode, arch=arch)
    exact, result = np.vectorize(FUNCTIONS[name])(x.astype(np.float64)), nx.sfpu(name, [x], (), mode)
    if not nx.is_bit_exact(name, mode):
        np.testing.assert_array_equal(result, exact.astype(dtype).astype(np.float32))
        return
    last_place = 2.0 ** (np.frexp(exact)[1] - 1 - ml_dtypes.finfo(dtype).nmant)
    assert (np.abs(result - exact) / last_place).max() < (6 if name == "gelu" else 3 if mode.fp32_dest else 1)


@pytest.mark.parametrize(
    ("name", "at_one"), [("gelu", 0.5 + 0.6188 - 0.2796), ("tanh", 0.769), ("sigmoid", 0.71875)]
)
def test_an_approximate_form_is_a_table_of_lines(name, at_one, each_path):
    mode, x = replace(WIDE, approx=True), normal(0)
    assert nx.sfpu(name, [full(1)], (), mode)[0, 0, 0] == pytest.approx(at_one, abs=3e-4)
    assert 0.01 < np.abs(nx.sfpu(name, [x], (), mode) - np.vectorize(FUNCTIONS[name])(x)).max() < 0.125


@pytest.mark.parametrize("arch", CHIPS)
def test_division_is_within_one_place(arch, each_path):
    a, b = np.random.default_rng(0).standard_normal((2, 2, 32, 32), np.float32)
    np.testing.assert_array_max_ulp(nx.sfpu("div", [a, b], (), replace(WIDE, arch=arch)), a / b, 1)


def test_which_routines_are_bit_exact_depends_on_the_library():
    old = replace(WIDE, library=SfpuLibrary.TTNN_063)
    assert [nx.is_bit_exact("tanh", mode) for mode in (NARROW, WIDE, old)] == [True, False, False]
    assert [nx.is_bit_exact(name, old) for name in ("silu", "log", "sqrt")] == [True, True, False]


@pytest.mark.parametrize(("name", "params"), [("mul", ()), ("square", ()), ("rsub_scalar", (1e3,))])
def test_the_current_library_rounds_to_even_where_the_older_truncates(name, params, each_path):
    x = normal(0)
    operands, exact = [x] * nx.ROUTINES[name].inputs, np.float32(1e3) - x if params else x * x
    assert patterns(nx.sfpu(name, operands, params, NARROW)) == patterns(nx.quantize(exact, nx.Format.BF16))
    older = nx.sfpu(name, operands, params, replace(NARROW, library=SfpuLibrary.TTNN_063))
    np.testing.assert_array_equal(older.view(np.int32), exact.view(np.int32) & -65536)


def test_a_narrow_store_truncates_unless_asked_to_round():
    operands = [full(1), full(3 / 512)]
    assert (nx.sfpu("add", operands, (), NARROW) == 1).all()
    assert (nx.sfpu("add", operands, (), replace(NARROW, round_before_store=True)) == 1 + 1 / 128).all()


@pytest.mark.parametrize("name", [name for name, routine in nx.ROUTINES.items() if routine.tabulated])
def test_a_table_gives_the_bits_of_its_routine(name, each_path):
    x = awkward(0, 7, [0, 120, 127, 134, 255])
    params = (2.0,) * len(nx.ROUTINES[name].scalars)
    computed = nx.sfpu(name, [x], params, NARROW)
    looked_up = nx.sfpu(name, [np.tile(x, (13, 1, 1))], params, NARROW)
    assert patterns(looked_up[: len(x)]) == patterns(computed)
