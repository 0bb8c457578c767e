"""Arithmetic, selection and rounding of floats: a few instructions each, and no constants."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.architectures import ARCHITECTURES
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import Format
from tensix_sim.numerics.functions import ttnn_063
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
from tensix_sim.numerics.stand_ins import RealFunction
from tensix_sim.numerics.vector_unit import SfpuMode, VectorUnit, absolute, larger, negate, smaller

_FLOATS = (Format.FP32, Format.BF16, Format.BFP8, Format.BFP4)
_SCALAR = (Scalar("scalar"),)
_LIMITS = (Scalar("low"), Scalar("high"))


def _steps(call: str, meaning: str, inputs: int, steps: Steps, cost: Cost, **more: Any) -> Routine:
    return Routine(inputs, stepwise(steps), call=call, meaning=meaning, cost=cost, **more)


def _with_scalar(op: str, meaning: str, steps: Steps, **more: Any) -> Routine:
    call, init = f"{op}_unary_tile", "binop_with_scalar_tile_init"
    return _steps(call, meaning, 1, steps, Cost(f"{op}_scalar"), init=init, scalars=_SCALAR, **more)


def _whole(name: str, meaning: str, function: RealFunction, cost: Cost, **more: Any) -> Routine:
    call, init = f"{name}_tile", "rounding_op_tile_init"
    return Routine(1, rounded_once(function), call=call, meaning=meaning, cost=cost, init=init, **more)


def _to_even(steps: Steps) -> Steps:
    """ttnn 0.81 rounds the result for a 16-bit Dst, where ttnn 0.63 let the store truncate it."""

    def rounding(unit: VectorUnit, *operands: Words) -> Words:
        result = steps(unit, *operands)
        return result if unit.mode.fp32_dest or unit.mode.is_063 else bits.nearest_bf16(result)

    return rounding


def _sum(name: str, meaning: str, steps: Steps, cost: str) -> dict[str, Routine]:
    plain = _steps(f"{name}_binary_tile", meaning, 2, steps, Cost(cost), indices="keeps")
    rounded = f"{name}_nearest"
    return {
        name: replace(plain, variants={"dst_rounding_mode": {"default": name, "nearest_even": rounded}}),
        rounded: replace(plain, apply=stepwise(_to_even(steps)), cost=instructions(9)),
    }


def _multiply(unit: VectorUnit, x: Words, y: Words) -> Words:
    product = _to_even(VectorUnit.mul)(unit, x, y)
    if unit.mode.fp32_dest or unit.mode.is_063:
        return product
    return np.where(bits.is_tiny(x) | bits.is_tiny(y), 0, product)  # even times infinity


def _mask(unit: VectorUnit, x: Words, mask: Words, other: Words) -> Words:
    return np.where((mask & bits.MAGNITUDE) > 0, x, other)


def _leaky(unit: VectorUnit, x: Words, slope: Words) -> Words:
    return np.where(x < 0, unit.mul(x, slope), x)


def _threshold(unit: VectorUnit, x: Words, limit: Words, value: Words) -> Words:
    return np.where(unit.sub(x, limit) <= 0, value, x)


def _clamp(unit: VectorUnit, x: Words, low: Words, high: Words) -> Words:
    return smaller(larger(x, low), high)


def _relu_stores(mode: SfpuMode) -> bool:
    return not ARCHITECTURES[mode.arch].relu_stores_only_zeros or mode.round_before_store


def _ternary(name: str, meaning: str, steps: Callable[..., Words], count: int, *scalars: Scalar) -> Routine:
    """The last parameter is the format, which changes nothing."""
    ignoring = _to_even(lambda unit, *operands: steps(unit, *operands[:-1]))
    return _steps(f"{name}_tile", meaning, 3, ignoring, instructions(count), scalars=scalars, formats=_FLOATS)


_FILL = _steps(
    "fill_tile",
    "value",
    1,
    lambda unit, x, value: value,
    Cost("fill"),
    scalars=(Scalar("value", "float"),),
    takes="nothing",
    indices="makes",
)
_MASK = _steps(
    "mask_tile",
    "a, or value where the mask is zero",
    2,
    _mask,
    Cost("mask"),
    scalars=(Scalar("value", "float", 0.0),),
    indices="keeps",
)

ARITHMETIC: dict[str, Routine] = {
    "identity": _steps("identity_tile", "x", 1, lambda unit, x: x, Cost("identity"), indices="keeps"),
    "neg": _steps(
        "negative_tile", "-x", 1, lambda unit, x: negate(x), Cost("neg"), has_constants=True, indices="keeps"
    ),
    "abs": _steps(
        "abs_tile", "the magnitude", 1, lambda unit, x: absolute(x), Cost("abs"), has_constants=True
    ),
    "square": _steps(
        "square_tile",
        "x * x",
        1,
        _to_even(lambda unit, x: unit.mul(x, x)),
        Cost("square"),
        has_constants=True,
    ),
    "relu": _steps(
        "relu_tile",
        "max(x, 0)",
        1,
        ttnn_063.relu,
        Cost("relu"),
        has_constants=True,
        stores=_relu_stores,
    ),
    **_sum("add", "a + b", VectorUnit.add, "add"),
    **_sum("sub", "a - b", VectorUnit.sub, "sub"),
    **_sum("rsub", "b - a", lambda unit, a, b: unit.sub(b, a), "sub"),
    "mul": _steps("mul_binary_tile", "a * b", 2, _multiply, Cost("mul")),
    "max": _steps(
        "binary_max_tile", "max(a, b)", 2, lambda unit, a, b: larger(a, b), Cost("max"), indices="keeps"
    ),
    "min": _steps(
        "binary_min_tile", "min(a, b)", 2, lambda unit, a, b: smaller(a, b), Cost("min"), indices="keeps"
    ),
    "mad": _steps("mad_tile", "a * b + c", 3, VectorUnit.mad, Cost("mad")),
    "mac": _ternary("mac", "a * b + c", VectorUnit.mad, 7),
    "lerp": _ternary("lerp", "a + c * (b - a)", lambda unit, a, b, c: unit.mad(c, unit.sub(b, a), a), 14),
    "addcmul": _ternary(
        "addcmul",
        "a + value * b * c",
        lambda unit, a, b, c, value: unit.mad(unit.mul(value, b), c, a),
        9,
        Scalar("value"),
    ),
    "add_scalar": _with_scalar("add", "x + scalar", VectorUnit.add, indices="keeps"),
    "sub_scalar": _with_scalar("sub", "x - scalar", VectorUnit.sub, indices="keeps"),
    "rsub_scalar": _with_scalar(
        "rsub", "scalar - x", _to_even(lambda unit, x, s: unit.sub(s, x)), indices="keeps"
    ),
    "mul_scalar": _with_scalar("mul", "x * scalar", VectorUnit.mul),
    "div_scalar": replace(
        _with_scalar(
            "div", "x / scalar for a float; x * scalar for bits, which the host inverts", VectorUnit.mul
        ),
        apply=rounded_once(np.divide),
        bit_exact=never,
    ),
    "rsub_value": _steps(
        "rsub_tile",
        "scalar - x",
        1,
        _to_even(lambda unit, x, s: unit.sub(s, x)),
        Cost("rsub_scalar"),
        scalars=_SCALAR,
    ),
    "max_scalar": _steps(
        "unary_max_tile",
        "max(x, scalar)",
        1,
        lambda unit, x, s: larger(x, s),
        instructions(3),
        scalars=_SCALAR,
    ),
    "min_scalar": _steps(
        "unary_min_tile",
        "min(x, scalar)",
        1,
        lambda unit, x, s: smaller(x, s),
        instructions(3),
        scalars=_SCALAR,
    ),
    "relu_min": _steps(
        "relu_min_tile",
        "max(x, scalar)",
        1,
        lambda unit, x, s: larger(x, s),
        instructions(6),
        scalars=_SCALAR,
    ),
    "relu_max": _steps(
        "relu_max_tile",
        "max(min(x, scalar), 0)",
        1,
        lambda unit, x, s: np.maximum(smaller(x, s), 0),
        Cost("relu_max"),
        scalars=_SCALAR,
    ),
    "leaky_relu": _steps(
        "leaky_relu_tile",
        "x, times slope where it is negative",
        1,
        _leaky,
        Cost("leaky_relu"),
        scalars=(Scalar("slope", default=0.0),),
    ),
    "prelu": _steps(
        "prelu_tile",
        "x, times slope where it is negative",
        1,
        _leaky,
        Cost("prelu"),
        scalars=(Scalar("slope"),),
    ),
    "clamp": _steps("clamp_tile", "min(max(x, low), high)", 1, _clamp, Cost("clamp"), scalars=_LIMITS),
    "hardtanh": _steps(
        "hardtanh_tile", "min(max(x, low), high)", 1, _clamp, Cost("hardtanh"), scalars=_LIMITS
    ),
    "threshold": _steps(
        "threshold_tile",
        "x if x > threshold, else value",
        1,
        _threshold,
        instructions(8),
        scalars=(Scalar("threshold"), Scalar("value")),
    ),
    "floor": _whole("floor", "x rounded down", np.floor, Cost("floor")),
    "ceil": _whole("ceil", "x rounded up", np.ceil, Cost("floor")),
    "trunc": _whole("trunc", "x rounded towards zero", np.trunc, Cost("frac")),
    "frac": _whole("frac", "x - trunc(x)", lambda x: x - np.trunc(x), Cost("frac")),
    "round": _whole(
        "round",
        "x rounded to so many decimals, ties to even",
        lambda x, n: np.rint(x * 10**n) / 10**n,
        Cost("round"),
        scalars=(Scalar("decimals", "word", 0, range(-45, 39)),),
        bit_exact=never,
    ),
    "fill": _FILL,
    "fill_bits": replace(_FILL, call="fill_tile_bitcast", init="fill_tile_init", scalars=(Scalar("value"),)),
    "mask": _MASK,
    "mask_posinf": replace(
        _MASK,
        call="mask_posinf_tile",
        init="mask_tile_init",
        meaning="a, or infinity where the mask is zero",
        scalars=(Scalar("value", "float", np.inf),),
    ),
}
