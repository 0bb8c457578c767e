"""The SFPU's template arguments and scalars, and functions whose meaning is easily mistaken."""

import math

import numpy as np
import pytest

from tensix_sim import BadInput, simulate
from tensix_sim import metal as tt
from tensix_sim.numerics import Format, quantize
from tests.metal.kit import edited, saved
from tests.metal.pipeline import clean, load, section

X = quantize(np.random.default_rng(0).uniform(-6, 6, (32, 32)), Format.BF16)
WHOLE = np.random.default_rng(0).integers(-50, 50, (32, 32), np.int32)


def run(name, *args, x=X, fmt="bf16", settings=None, **keywords):
    """The call on `x` in slot 0 and its transpose in slot 1."""

    def work(a):
        load(a)
        tt.transpose_init(a)
        tt.transpose_block(a, 0, 1, 1)
        getattr(tt, name.removesuffix("_int32") + "_init")()
        getattr(tt, name)(*args, **keywords)

    tensors = {"x": (fmt, x)}, {"y": (fmt, x.shape)}
    settings = {"fp32_dest": "32" in fmt, **(settings or {})}
    return clean(lambda a, out: section(lambda: work(a), (0, out)), *tensors, **settings)


def test_a_sum_rounds_only_when_asked():
    nearest = quantize(X + X.T, Format.BF16)
    assert np.array_equal(
        run("add_binary_tile", 0, 1, 0, dst_rounding_mode="DstRoundingMode::NearestEven"), nearest
    )
    assert not np.array_equal(run("add_binary_tile", 0, 1, 0), nearest)


@pytest.mark.parametrize("half", [0.5, 0x3F00])
def test_exp_scales_only_when_asked(half):
    assert np.array_equal(run("exp_tile", 0, "rc", half, scale_en=True), run("exp_tile", 0, x=X / 2))
    assert np.array_equal(run("exp_tile", 0, "rc", half), run("exp_tile", 0))


def test_defaults_follow_the_vendor_but_a_programs_approx_still_counts():
    assert np.array_equal(run("exp_tile", 0), run("exp_tile", 0, approx=False))
    assert np.array_equal(run("gelu_tile", 0), run("gelu_tile", 0, fast_and_approx=True))
    assert np.array_equal(run("exp_tile", 0, settings={"approx": True}), run("exp_tile", 0, approx=True))
    precise = run("recip_tile", 0, approximation="precise", settings={"approx": True})
    assert np.array_equal(precise, run("recip_tile", 0))


def test_an_unknown_template_value_lists_the_choices():
    with pytest.raises(BadInput, match="rounding_mode cannot be 'up'"):
        run("rdiv_tile", 0, 1.0, rounding_mode="up")


def test_a_scale_in_exps_init_is_refused_rather_than_dropped():
    with pytest.raises(BadInput, match="not modelled with `scale`"):
        clean(lambda a, out: tt.exp_tile_init(True, 0x3F000000), {"x": ("bf16", X)}, {"y": ("bf16", X.shape)})


def slope(function):
    return (function(X.astype(float) + 1e-5) - function(X.astype(float) - 1e-5)) / 2e-5


@pytest.mark.parametrize(
    ("call", "keywords", "expected"),
    [
        (("rdiv_tile", 0, 7.0), {"rounding_mode": "floor"}, np.floor(7 / X)),
        (("rdiv_tile", 0, 7.0), {"rounding_mode": "trunc"}, np.trunc(7 / X)),
        (("addcdiv_tile", "bf16", 0, 0, 1, 0, 2.0), {}, X + 2 * X.astype(float) / X.T),
        (("logaddexp2_binary_tile", 0, 1, 0), {}, np.log2(2.0 ** X.astype(float) + 2.0**X.T)),
        (("mish_tile", 0), {}, X * np.tanh(np.log1p(np.exp(X)))),
        (("tanh_derivative_tile", 0), {}, slope(np.tanh)),
        (("gelu_derivative_tile", 0), {}, slope(np.vectorize(lambda x: x * (1 + math.erf(x / 2**0.5)) / 2))),
        (("isclose_binary_tile", 0, 1, 0, 0.25, 0.5), {}, np.isclose(X, X.T, 0.25, 0.5)),
    ],
)
def test_floats(call, keywords, expected):
    assert np.allclose(run(*call, **keywords), expected, rtol=2**-8, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("lcm_tile", 0, 1, 0), np.lcm(WHOLE, WHOLE.T)),
        (("relu_max_tile_int32", 0, 9), WHOLE.clip(0, 9)),
        (("relu_min_tile_int32", 0, -9), WHOLE.clip(-9)),
        (("add_unary_tile_int32", 0, 42), WHOLE + 42),
    ],
)
def test_integers(call, expected):
    assert np.array_equal(run(*call, x=WHOLE, fmt="int32"), expected)


@pytest.mark.parametrize("name", ["mul_unary_tile", "div_unary_tile"])
def test_a_word_from_l1_is_a_floats_bits(tmp_path, name):
    edits = {
        "out = p": '@\nquarter = p.semaphore("quarter", 0x3E800000)',
        "relu_tile_init": "tt.binop_with_scalar_tile_init()",
        "relu_tile(": f"tt.{name}(0, tt.l1_read(quarter))",
    }
    result = simulate(saved(tmp_path, edited(edits)), {"x": X}, defines={"n": 1})
    assert np.array_equal(result.outputs["y"], X / 4)
