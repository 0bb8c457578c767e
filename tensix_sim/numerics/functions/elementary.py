"""Functions that the vendor's library works out by polynomials, tables and Newton's steps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensix_sim.numerics import stand_ins
from tensix_sim.numerics.formats import Format, Tiles
from tensix_sim.numerics.functions import ttnn_063, ttnn_081
from tensix_sim.numerics.functions.entry import (
    Cost,
    Routine,
    Scalar,
    Steps,
    instructions,
    never,
    rounded_once,
    stepwise,
)
from tensix_sim.numerics.stand_ins import RealFunction, elementwise
from tensix_sim.numerics.vector_unit import SfpuMode


def _stand_in(
    call: str, meaning: str, function: RealFunction, cost: Cost, *scalars: str, inputs: int = 1, **more: Any
) -> Routine:
    more = {"scalars": tuple(map(Scalar, scalars)), "has_constants": True, **more}
    return Routine(
        inputs, rounded_once(function), never, inputs == 1, call=call, meaning=meaning, cost=cost, **more
    )


def _known(
    name: str,
    meaning: str,
    current: Steps,
    older: Steps | None,
    function: RealFunction | None = None,
    lacks_fp32: bool = False,
    inputs: int = 1,
    **more: Any,
) -> Routine:
    """A function whose steps we follow, but for those that are missing, where `function` stands in."""

    def steps(mode: SfpuMode) -> Steps | None:
        if mode.is_063:
            return older
        return None if lacks_fp32 and mode.fp32_dest and not mode.approx else current

    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        if known := steps(mode):
            return stepwise(known)(operands, params, mode)
        assert function
        return rounded_once(function)(operands, params, mode)

    more = {"call": f"{name}_tile", "cost": Cost(name), "has_constants": True, **more}
    return Routine(inputs, apply, lambda mode: steps(mode) is not None, inputs == 1, meaning=meaning, **more)


def _scaled(exp: Steps) -> Steps:
    """The approximate form takes its scale from the init, and ignores the call's."""
    return lambda unit, x, scale: exp(unit, x if unit.mode.approx else unit.mul(x, scale))


def _divided(rounding: RealFunction, **more: Any) -> Routine:
    return _stand_in(
        "rdiv_tile", "value / x", lambda x, value: rounding(value / x), Cost("rdiv"), "value", **more
    )


ELEMENTARY: dict[str, Routine] = {
    "exp": _known(
        "exp",
        "e^x",
        ttnn_081.exp,
        ttnn_063.exp,
        approx=False,
        variants={"scale_en": {False: "exp", True: "exp_scaled"}},
    ),
    "exp_scaled": _known(
        "exp",
        "e^(scale * x)",
        _scaled(ttnn_081.exp),
        _scaled(ttnn_063.exp),
        approx=False,
        scalars=(Scalar("scale", "bf16", 1.0),),
    ),
    "recip": _known("recip", "1/x", ttnn_081.recip, ttnn_063.recip, has_legacy=True),
    "rsqrt": _known("rsqrt", "1/sqrt(x)", ttnn_081.rsqrt, ttnn_063.rsqrt, has_legacy=True),
    "sqrt": _known("sqrt", "sqrt(x)", ttnn_081.sqrt, None, np.sqrt),
    "div": _known("div", "a / b", ttnn_081.div, None, np.divide, inputs=2, call="div_binary_tile"),
    "silu": _known("silu", "x * sigmoid(x)", ttnn_081.silu, ttnn_063.silu),
    "log": _known("log", "ln(x)", ttnn_081.log, ttnn_063.log, cost=Cost("ln"), approx=False),
    "sigmoid": _known("sigmoid", "1/(1 + e^-x)", ttnn_081.sigmoid, None, stand_ins.sigmoid, approx=False),
    "tanh": _known("tanh", "tanh(x)", ttnn_081.tanh, None, np.tanh, lacks_fp32=True, approx=False),
    "gelu": _known("gelu", "x * Phi(x)", ttnn_081.gelu, None, stand_ins.gelu, lacks_fp32=True, approx=True),
    "log1p": _stand_in("log1p_tile", "ln(1 + x)", np.log1p, Cost("ln1p"), approx=False),
    "softplus": _stand_in(
        "softplus_tile",
        "ln(1 + e^(beta x)) / beta, or x once beta x passes threshold",
        stand_ins.softplus,
        Cost("softplus"),
        scalars=(
            Scalar("beta", default=1.0),
            Scalar("beta_reciprocal", default=1.0),
            Scalar("threshold", default=20.0),
        ),
    ),
    "f16": _stand_in("f16_tile", "the nearest binary16", stand_ins.through_binary16, Cost("f16")),
    "erf": _stand_in("erf_tile", "erf(x)", elementwise(math.erf), Cost("erf"), approx=True),
    "erfc": _stand_in("erfc_tile", "1 - erf(x)", elementwise(math.erfc), Cost("erfc")),
    "gelu_tanh": _stand_in("gelu_tanh_tile", "gelu by way of tanh", stand_ins.gelu_tanh, instructions(52)),
    "exp2": _stand_in("exp2_tile", "2^x", np.exp2, Cost("exp2")),
    "expm1": _stand_in("expm1_tile", "e^x - 1", np.expm1, Cost("expm1"), approx=False),
    "log_base": _stand_in(
        "log_with_base_tile",
        "ln(x) * base_scale",
        lambda x, s: np.log(x) * s,
        Cost("log_base"),
        "base_scale",
        approx=False,
    ),
    "cbrt": _stand_in("cbrt_tile", "the cube root", np.cbrt, instructions(24)),
    "power": _stand_in("power_tile", "x^exponent", np.power, Cost("power"), "exponent"),
    "power_whole": _stand_in(
        "power_iterative_tile",
        "x^exponent",
        np.power,
        instructions(10),
        scalars=(Scalar("exponent", "word", choices=range(1 << 16)),),
    ),
    "power_binary": _stand_in("power_binary_tile", "a^b", np.power, Cost("power"), inputs=2),
    "rpow": _stand_in("rpow_tile", "base^x", lambda x, base: base**x, Cost("power"), "base"),
    "rdiv": _divided(
        np.positive,
        variants={"rounding_mode": {"none": "rdiv", "trunc": "rdiv_trunc", "floor": "rdiv_floor"}},
    ),
    "rdiv_trunc": _divided(np.trunc),
    "rdiv_floor": _divided(np.floor),
    "addcdiv": _stand_in(
        "addcdiv_tile",
        "a + value * b / c",
        lambda a, b, c, value, _: a + value * b / c,
        instructions(24),
        "value",
        inputs=3,
        formats=(Format.FP32, Format.BF16, Format.BFP8),
    ),
    "logaddexp2": _stand_in(
        "logaddexp2_binary_tile", "log2(2^a + 2^b)", np.logaddexp2, instructions(60), inputs=2
    ),
    "logsigmoid": _stand_in(
        "logsigmoid_tile",
        "ln(sigmoid(a)), given e^-a as b",
        lambda x, odds: np.where(x > 4, -odds, np.where(x <= -4, x, -np.logaddexp(0, -x))),
        instructions(28),
        inputs=2,
    ),
    "mish": _stand_in(
        "mish_tile", "x * tanh(softplus(x))", lambda x: x * np.tanh(np.logaddexp(0, x)), instructions(60)
    ),
    "i0": _stand_in("i0_tile", "the modified Bessel function I0(x)", np.i0, instructions(28)),
    "tanh_derivative": _stand_in(
        "tanh_derivative_tile", "1 - tanh(x)^2", lambda x: np.cosh(x) ** -2, instructions(50), approx=False
    ),
    "gelu_derivative": _stand_in(
        "gelu_derivative_tile", "the slope of gelu", stand_ins.gelu_derivative, instructions(60), approx=False
    ),
    "fmod": _stand_in("fmod_binary_tile", "a - b * trunc(a / b)", np.fmod, instructions(60), inputs=2),
    "remainder": _stand_in(
        "remainder_binary_tile", "a - b * floor(a / b)", np.mod, instructions(60), inputs=2
    ),
    "xlogy": _stand_in(
        "xlogy_binary_tile", "a * ln(b)", lambda a, b: a * np.log(b), instructions(36), inputs=2
    ),
    "logaddexp": _stand_in(
        "logaddexp_binary_tile", "ln(e^a + e^b)", np.logaddexp, instructions(60), inputs=2
    ),
    "sin": _stand_in("sin_tile", "sin(x)", np.sin, Cost("cos")),
    "cos": _stand_in("cos_tile", "cos(x)", np.cos, Cost("cos")),
    "tan": _stand_in("tan_tile", "tan(x)", np.tan, Cost("tan")),
    "asin": _stand_in("asin_tile", "asin(x)", np.arcsin, Cost("asin")),
    "acos": _stand_in("acos_tile", "acos(x)", np.arccos, Cost("asin")),
    "atan": _stand_in("atan_tile", "atan(x)", np.arctan, Cost("atan")),
    "atan2": _stand_in("atan2_binary_tile", "the angle of (b, a)", np.arctan2, Cost("atan"), inputs=2),
    "sinh": _stand_in("sinh_tile", "sinh(x)", np.sinh, Cost("sinh")),
    "cosh": _stand_in("cosh_tile", "cosh(x)", np.cosh, Cost("sinh")),
    "asinh": _stand_in("asinh_tile", "asinh(x)", np.arcsinh, Cost("asinh")),
    "acosh": _stand_in("acosh_tile", "acosh(x)", np.arccosh, Cost("asinh")),
    "atanh": _stand_in("atanh_tile", "atanh(x)", np.arctanh, Cost("atanh")),
    "tanhshrink": _stand_in("tanhshrink_tile", "x - tanh(x)", lambda x: x - np.tanh(x), Cost("tanhshrink")),
    "elu": _stand_in("elu_tile", "x, or slope * (e^x - 1) below 0", stand_ins.elu, Cost("selu"), "slope"),
    "selu": _stand_in(
        "selu_tile",
        "scale * elu(x, alpha)",
        lambda x, scale, alpha: scale * stand_ins.elu(x, alpha),
        Cost("selu"),
        "scale",
        "alpha",
    ),
    "celu": _stand_in(
        "celu_tile",
        "x, or alpha * (e^(x / alpha) - 1) below 0",
        stand_ins.celu,
        Cost("selu"),
        "alpha",
        "alpha_recip",
    ),
    "softsign": _stand_in("softsign_tile", "x / (1 + abs(x))", lambda x: x / (1 + np.abs(x)), Cost("rdiv")),
    "hardsigmoid": _stand_in(
        "hardsigmoid_tile",
        "x / 6 + 1/2, clamped to 0..1",
        lambda x: np.clip(x / 6 + 0.5, 0, 1),
        Cost("hardmish"),
    ),
    "hardmish": _stand_in(
        "hardmish_tile",
        "x * clamp(x / 2 + 1, 0, 1)",
        lambda x: x * np.clip(x / 2 + 1, 0, 1),
        Cost("hardmish"),
    ),
    "softshrink": _stand_in(
        "softshrink_tile",
        "x moved towards zero by limit",
        lambda x, limit: x - np.clip(x, -limit, limit),
        Cost("clamp"),
        "limit",
    ),
    "hardshrink": _stand_in(
        "hardshrink_tile",
        "x, or 0 within limit of zero",
        lambda x, limit: np.where(np.abs(x) <= limit, 0, x),
        instructions(8),
        "limit",
    ),
}
