"""Comparisons and tests, which give 1 or 0, and the selection that uses them."""

from typing import Any

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.formats import Format
from tensix_sim.numerics.functions.entry import MOVE, Cost, Routine, Scalar, instructions, never, rounded_once
from tensix_sim.numerics.stand_ins import RealFunction

RELATIONS: dict[str, tuple[str, np.ufunc]] = {
    "eq": ("==", np.equal),
    "ne": ("!=", np.not_equal),
    "lt": ("<", np.less),
    "gt": (">", np.greater),
    "le": ("<=", np.less_equal),
    "ge": (">=", np.greater_equal),
}
_WITH_ZERO = {"eq": "eqz", "ne": "nez"}  # the others are timed as lez


def _test(call: str, meaning: str, test: RealFunction, cost: Cost, inputs: int = 1, **more: Any) -> Routine:
    apply = rounded_once(lambda *operands: test(*operands).astype(np.float64))
    return Routine(inputs, apply, call=call, meaning=meaning, cost=cost, indices="makes", **more)


def _relations(name: str, sign: str, relation: np.ufunc) -> dict[str, Routine]:
    zero_cost = Cost(_WITH_ZERO.get(name, "lez"))
    return {
        name: _test(f"{name}_binary_tile", f"a {sign} b", relation, instructions(12), inputs=2),
        f"{name}_scalar": _test(
            f"unary_{name}_tile", f"x {sign} scalar", relation, instructions(8), scalars=(Scalar("scalar"),)
        ),
        f"{name}z": _test(f"{name}z_tile", f"x {sign} 0", lambda x: relation(x, 0), zero_cost),
    }


COMPARISONS: dict[str, Routine] = {
    **{key: entry for name, how in RELATIONS.items() for key, entry in _relations(name, *how).items()},
    "isinf": _test("isinf_tile", "x is infinite", np.isinf, Cost("isinf")),
    "isposinf": _test("isposinf_tile", "x is plus infinity", np.isposinf, Cost("isposinf")),
    "isneginf": _test("isneginf_tile", "x is minus infinity", np.isneginf, Cost("isposinf")),
    "isnan": _test("isnan_tile", "x is NaN", np.isnan, Cost("isinf")),
    "isfinite": _test("isfinite_tile", "x is finite", np.isfinite, Cost("isfinite")),
    "isclose": _test(
        "isclose_binary_tile",
        "abs(a - b) <= atol + rtol * abs(b)",
        lambda a, b, rtol, atol: (a == b) | (np.isfinite(b) & (np.abs(a - b) <= atol + rtol * np.abs(b))),
        instructions(24),
        inputs=2,
        scalars=(Scalar("rtol"), Scalar("atol")),
        bit_exact=never,
    ),
    "signbit": _test("signbit_tile", "the sign bit", np.signbit, Cost("signbit")),
    "sign": _test("sign_tile", "-1, 0 or 1", np.sign, instructions(10)),
    "heaviside": _test(
        "heaviside_tile",
        "0, value or 1 for x below, at or above 0",
        np.heaviside,
        instructions(12),
        scalars=(Scalar("value"),),
    ),
    "where": Routine(
        3,
        lambda operands, params, mode: np.where(bits.words(operands[0]) != 0, operands[1], operands[2]),
        call="where_tile",
        meaning="b where any bit of a is set, else c",
        cost=instructions(4),
        formats=(Format.FP32, Format.BF16, Format.INT32, Format.UINT32),
        has_constants=True,
        **MOVE,
    ),
}
