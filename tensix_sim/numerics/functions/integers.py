"""Integer and bitwise functions, and the casts. Results wrap round, as the lanes do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import bits
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import Format, Tiles
from tensix_sim.numerics.functions.comparisons import RELATIONS
from tensix_sim.numerics.functions.entry import MOVE, Cost, Routine, Scalar, instructions, never, stepwise
from tensix_sim.numerics.vector_unit import SfpuMode, round_to_bf16

Wholes = NDArray[np.int64]

_INT32, _UINT32, _UINT16 = Format.INT32, Format.UINT32, Format.UINT16
_ANY = (_INT32, _UINT32, _UINT16)


def _as(fmt: Format, lanes: NDArray[Any]) -> Wholes:
    return lanes.astype(fmt.dtype).astype(np.int64)


def _lanes(fmt: Format, wholes: NDArray[Any]) -> Tiles:
    return bits.floats(wholes.astype(fmt.dtype).astype(np.int32))


def _integer(
    call: str,
    meaning: str,
    function: Callable[..., NDArray[Any]],
    count: int,
    fmt: Format | tuple[Format, ...],
    *scalars: str,
    inputs: int = 1,
    init: str = "",
) -> Routine:
    """`function` of whole numbers, read as `fmt` or as the one among several that the call names."""

    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        read_as = fmt if isinstance(fmt, Format) else Format.of_code(int(params[-1]))
        constants = [np.array(int(param)) for param in params[: len(scalars)]]
        with np.errstate(all="ignore"):
            result = function(*(_as(read_as, x) for x in (*map(bits.words, operands), *constants)))
        return _lanes(read_as, np.broadcast_to(result, operands[0].shape))

    return Routine(
        inputs,
        apply,
        call=call,
        meaning=meaning,
        cost=instructions(count),
        init=init,
        scalars=tuple(Scalar(name, "word") for name in scalars),
        formats=() if isinstance(fmt, Format) else fmt,
        takes="integer",
        gives="integer",
        stores=never,
    )


def _shift(move: np.ufunc, logical: bool = False) -> Callable[[Wholes, Wholes], Wholes]:
    """A count outside 0..31 gives 0. An arithmetic shift copies bit 31, of an unsigned number too."""

    def shift(x: Wholes, count: Wholes) -> Wholes:
        return np.where(
            (count >= 0) & (count < 32), move(_as(_UINT32 if logical else _INT32, x), count & 31), 0
        )

    return shift


def _right_shift(x: Wholes, count: Wholes) -> Wholes:
    return x >> np.clip(count, 0, 32)


def _toward_zero(a: Wholes, b: Wholes) -> Wholes:
    quotient: Wholes = (a - np.fmod(a, b)) // b
    return quotient


def _logical_not(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    if Format.of_code(int(params[-1])).is_integer:
        return bits.floats((bits.words(operands[0]) == 0).astype(np.int32))
    return np.where(operands[0] == 0, np.float32(1), np.float32(0))


def _float_to_integer(x: Tiles, fmt: Format) -> Wholes:
    """To uint16 it rounds, ties away from zero, or else truncates. Wide results saturate; bytes wrap."""
    real = np.where(np.isnan(x), np.copysign(np.float32(np.inf), x), x).astype(np.float64)
    if fmt.element_bits == 8:
        return np.where(np.abs(real) < 2**31, real, 0).astype(np.int64)
    limits = np.iinfo(fmt.dtype)
    wholes: Wholes = np.clip(real + (0.5 if fmt is _UINT16 else 0), limits.min, limits.max).astype(np.int64)
    return wholes


def _signed_byte(x: Words) -> Words:
    """The byte in a lane, which the unpacker took for a sign and a magnitude."""
    return (x & 255) | ((x >> 24) & 128)


def _cast(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    old, new = (Format.of_code(int(code)) for code in params)
    lanes = bits.words(operands[0])
    if old.is_integer:
        wholes = _as(old, _signed_byte(lanes) if old is Format.INT8 else lanes)
    else:
        with np.errstate(invalid="ignore"):
            wholes = _float_to_integer(operands[0], new)
    if not new.is_integer:
        real = wholes.astype(np.float32)
        narrows = new.fraction_bits <= bits.BF16_BITS or not mode.fp32_dest
        return bits.floats(round_to_bf16(bits.words(real))) if narrows else real
    if new is Format.INT8:
        return _lanes(_INT32, ((wholes & 128) << 24) | (wholes & 127))
    return _lanes(new, np.clip(wholes, 0, 65535) if new is _UINT16 else wholes)


def _relations(name: str, sign: str, relation: np.ufunc) -> dict[str, Routine]:
    def with_zero(fmt: Format) -> Routine:
        call, init = f"{name}z_tile_{fmt}", f"{name}z_tile_init"
        return _integer(call, f"x {sign} 0", lambda x: relation(x, 0), 7, fmt, init=init)

    unary = f"unary_{name}_tile"
    return {
        f"{name}_int": _integer(f"{name}_int_tile", f"a {sign} b", relation, 9, _ANY, inputs=2),
        f"{name}_scalar_int32": _integer(
            f"{unary}_int32", f"x {sign} scalar", relation, 10, _INT32, "scalar", init=f"{unary}_init"
        ),
        **{f"{name}z_{fmt}": with_zero(fmt) for fmt in (_ANY if name in ("eq", "ne") else (_INT32,))},
    }


def _bitwise(name: str, function: np.ufunc) -> dict[str, Routine]:
    return {
        name: _integer(
            f"bitwise_{name}_binary_tile",
            f"a {name} b",
            function,
            5,
            _ANY,
            inputs=2,
            init="binary_bitwise_tile_init",
        ),
        f"{name}_scalar": _integer(f"bitwise_{name}_tile", f"x {name} scalar", function, 4, _ANY, "scalar"),
    }


def _extremes(name: str, function: np.ufunc, fmt: Format) -> dict[str, Routine]:
    return {
        f"{name}_{fmt}": _integer(f"binary_{name}_{fmt}_tile", f"{name}(a, b)", function, 6, fmt, inputs=2),
        f"{name}_scalar_{fmt}": _integer(
            f"unary_{name}_{fmt}_tile", f"{name}(x, scalar)", function, 4, fmt, "scalar"
        ),
    }


def _limited_relus(fmt: Format) -> dict[str, Routine]:
    forms: dict[str, tuple[str, Callable[..., NDArray[Any]]]] = {
        "relu_min": ("max(x, scalar)", np.maximum),
        "relu_max": ("max(min(x, scalar), 0)", lambda x, limit: np.maximum(np.minimum(x, limit), 0)),
    }
    return {
        f"{name}_{fmt}": _integer(f"{name}_tile_{fmt}", *form, 8, fmt, "scalar", init=f"{name}_tile_init")
        for name, form in forms.items()
    }


def _binary_shift(name: str, meaning: str, shift: Callable[[Wholes, Wholes], Wholes]) -> Routine:
    return _integer(
        f"binary_{name}_shift_tile", meaning, shift, 12, _ANY, inputs=2, init="binary_shift_tile_init"
    )


def _of_int32(
    name: str, meaning: str, function: Callable[..., NDArray[Any]], *scalars: str, init: str = ""
) -> Routine:
    """The int32 form of a float's call, whose init it shares."""
    return _integer(
        f"{name}_int32",
        meaning,
        function,
        4 + 3 * len(scalars),
        _INT32,
        *scalars,
        init=init or f"{name}_init",
    )


_WITH_SCALAR = "binop_with_scalar_tile_init"
_CAST: dict[str, Any] = {"call": "typecast_tile", "meaning": "x in another format", "indices": "keeps"}

INTEGERS: dict[str, Routine] = {
    "add_int": _integer("add_int_tile", "a + b", np.add, 5, _ANY, inputs=2),
    "sub_int": _integer("sub_int_tile", "a - b", np.subtract, 5, _ANY, inputs=2),
    "rsub_int": _integer("rsub_int_tile", "b - a", lambda a, b: b - a, 5, _ANY, inputs=2),
    "mul_int": _integer("mul_int_tile", "a * b", np.multiply, 40, _ANY, inputs=2),
    "div_floor": _integer(
        "div_int32_floor_tile", "a / b, rounded down", np.floor_divide, 90, _INT32, inputs=2
    ),
    "div_trunc": _integer("div_int32_trunc_tile", "a / b, truncated", _toward_zero, 80, _INT32, inputs=2),
    "remainder_int32": _integer(
        "remainder_int32_tile", "a mod b, with b's sign", np.mod, 90, _INT32, inputs=2
    ),
    "fmod_int32": _integer("fmod_int32_tile", "a mod b, with a's sign", np.fmod, 80, _INT32, inputs=2),
    "gcd": _integer("gcd_tile", "gcd(a, b)", np.gcd, 230, _INT32, inputs=2),
    "lcm": _integer("lcm_tile", "lcm(a, b)", np.lcm, 300, _INT32, inputs=2),
    "remainder_uint32": _integer("remainder_uint32_tile", "a mod b", np.mod, 90, _UINT32, inputs=2),
    "remainder_scalar_uint32": _integer(
        "remainder_tile_uint32", "x mod scalar", np.mod, 80, _UINT32, "scalar"
    ),
    "signbit_int32": _integer("signbit_tile_int32", "the sign bit", lambda x: x < 0, 4, _INT32),
    "identity_uint32": _integer(
        "identity_tile_uint32", "x", np.positive, 3, _UINT32, init="identity_tile_init"
    ),
    **{key: entry for fmt in _ANY for key, entry in _limited_relus(fmt).items()},
    "add_scalar_int32": _of_int32("add_unary_tile", "x + scalar", np.add, "scalar", init=_WITH_SCALAR),
    "sub_scalar_int32": _of_int32("sub_unary_tile", "x - scalar", np.subtract, "scalar", init=_WITH_SCALAR),
    "rsub_scalar_int32": _integer(
        "rsub_unary_int32_tile", "scalar - x", lambda x, s: s - x, 4, _INT32, "scalar"
    ),
    "neg_int32": _of_int32("negative_tile", "-x", np.negative),
    "abs_int32": _of_int32("abs_tile", "the magnitude", np.abs),
    "relu_int32": _of_int32("relu_tile", "max(x, 0)", lambda x: np.maximum(x, 0)),
    "clamp_int32": _of_int32("clamp_tile", "min(max(x, low), high)", np.clip, "low", "high"),
    "not": _integer("bitwise_not_tile", "every bit inverted", np.invert, 4, _INT32),
    **_bitwise("and", np.bitwise_and),
    **_bitwise("or", np.bitwise_or),
    **_bitwise("xor", np.bitwise_xor),
    "left_shift": _binary_shift("left", "a << b", _shift(np.left_shift)),
    "right_shift": _binary_shift("right", "a >> b, copying bit 31", _shift(np.right_shift)),
    "logical_shift": _binary_shift(
        "logical_right", "a >> b, bringing in zeros", _shift(np.right_shift, logical=True)
    ),
    "left_shift_scalar": _integer("left_shift_tile", "x << count", _shift(np.left_shift), 4, _ANY, "count"),
    "right_shift_scalar": _integer("right_shift_tile", "x >> count", _right_shift, 8, _ANY, "count"),
    **_extremes("max", np.maximum, _INT32),
    **_extremes("min", np.minimum, _INT32),
    **_extremes("max", np.maximum, _UINT32),
    **_extremes("min", np.minimum, _UINT32),
    **{key: entry for name, how in RELATIONS.items() for key, entry in _relations(name, *how).items()},
    "fill_int": replace(
        _integer("fill_tile_int", "value", lambda x, value: value, 3, _ANY, "value", init="fill_tile_init"),
        takes="nothing",
    ),
    "mask_int": _integer(
        "mask_tile", "a, or 0 where the mask is 0", lambda a, mask: a * (mask != 0), 7, _INT32, inputs=2
    ),
    "logical_not": Routine(
        1,
        _logical_not,
        call="logical_not_tile",
        meaning="x == 0",
        cost=Cost("eqz"),
        formats=(Format.FP32, Format.BF16, Format.BFP8, Format.BFP4, *_ANY),
        **MOVE,
    ),
    "copy": Routine(
        1,
        lambda operands, params, mode: operands[0],
        call="copy_dest_values",
        meaning="a copy of another slot",
        cost=instructions(3),
        slots=("dst_in", "dst_out"),
        **MOVE,
    ),
    "cast_nothing": Routine(
        1,
        lambda operands, params, mode: operands[0],
        cost=instructions(0),
        takes="any",
        gives="same",
        stores=never,
        **_CAST,
    ),
    "typecast_bf16": Routine(
        1, stepwise(lambda unit, x: bits.nearest_bf16(x)), cost=Cost("typecast_bf16"), **_CAST
    ),
    "cast_to_integer": Routine(1, _cast, cost=instructions(14), gives="integer", stores=never, **_CAST),
    "cast_from_integer": Routine(1, _cast, cost=instructions(5), takes="integer", stores=never, **_CAST),
    "cast_integer": Routine(
        1, _cast, cost=instructions(5), takes="integer", gives="integer", stores=never, **_CAST
    ),
}
