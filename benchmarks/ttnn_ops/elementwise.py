"""Elementwise calls, broadcasts and changes of type."""

import math
from typing import Any

import numpy as np
import ttnn

from benchmarks.ttnn_ops.calls import EXACT, Call, tensor

_X = tensor(1, 1, 64, 96)
_POSITIVE = _X.between(0.25, 4)
_WHOLE = _X.of(ttnn.int32).between(-1000, 1000)
_SHARDS = tensor(1, 1, 128, 64)
_erf = np.vectorize(math.erf)


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _cast(name: str, source: Any, target: Any, tolerance: float) -> Call:
    return Call(name, lambda x: ttnn.typecast(x, target), lambda x: x, [source], tolerance)


UNARY = [
    Call("relu", ttnn.relu, lambda x: np.maximum(x, 0), [_X], EXACT),
    Call("neg", ttnn.neg, np.negative, [_X], EXACT),
    Call("exp", ttnn.exp, np.exp, [_X]),
    Call("exp_fp32", ttnn.exp, np.exp, [_X.of(ttnn.float32)], 1e-5),
    Call("log", ttnn.log, np.log, [_POSITIVE]),
    Call("sqrt", ttnn.sqrt, np.sqrt, [_POSITIVE]),
    Call("rsqrt", ttnn.rsqrt, lambda x: x**-0.5, [_POSITIVE]),
    Call("reciprocal", ttnn.reciprocal, np.reciprocal, [_POSITIVE]),
    Call("tanh", ttnn.tanh, np.tanh, [_X]),
    Call("sigmoid", ttnn.sigmoid, _sigmoid, [_X]),
    Call("silu_bfp8", ttnn.silu, lambda x: x * _sigmoid(x), [_X.of(ttnn.bfloat8_b)], 0.02),
    Call("gelu", ttnn.gelu, lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2, [_X]),
    Call("cos", ttnn.cos, np.cos, [_X]),
    Call("clamp", lambda x: ttnn.clamp(x, -1.0, 0.5), lambda x: np.clip(x, -1, 0.5), [_X], EXACT),
    Call("relu_sharded", ttnn.relu, lambda x: np.maximum(x, 0), [_SHARDS.sharded("height", 4, 1)], EXACT),
    Call("abs_row_major", ttnn.abs, np.abs, [_X.row_major], EXACT),
]

BINARY = [
    Call("add", ttnn.add, np.add, [_X, _X]),
    Call("add_l1", ttnn.add, np.add, [_X.kept_in(ttnn.L1_MEMORY_CONFIG)] * 2),
    Call("add_sharded", ttnn.add, np.add, [_SHARDS.sharded("block", 2, 2)] * 2),
    Call("add_fp32", ttnn.add, np.add, [_X.of(ttnn.float32)] * 2, 1e-6),
    Call("add_int32", ttnn.add, np.add, [_WHOLE] * 2, EXACT),
    Call("subtract_bfp8", ttnn.subtract, np.subtract, [_X.of(ttnn.bfloat8_b)] * 2, 0.02),
    Call("multiply", ttnn.multiply, np.multiply, [_X, _X]),
    Call("divide", ttnn.divide, np.divide, [_X, _POSITIVE]),
    Call("maximum", ttnn.maximum, np.maximum, [_X, _X], EXACT),
    Call("greater", ttnn.gt, np.greater, [_X, _X], EXACT),
    Call(
        "multiply_silu",
        lambda x, y: ttnn.multiply(x, y, input_tensor_a_activations=[ttnn.UnaryOpType.SILU]),
        lambda x, y: x * _sigmoid(x) * y,
        [_X, _X],
    ),
    Call("where", ttnn.where, np.where, [_X.of(ttnn.int32).between(0, 2), _WHOLE, _WHOLE], EXACT),
    Call("addcmul", lambda *xs: ttnn.addcmul(*xs, value=0.5), lambda x, y, z: x + y * z / 2, [_X] * 3),
]

BROADCAST = [
    Call("add_row", ttnn.add, np.add, [_X, tensor(1, 1, 1, 96)]),
    Call("multiply_column", ttnn.multiply, np.multiply, [_X, tensor(1, 1, 64, 1)]),
    Call("subtract_element", ttnn.subtract, np.subtract, [_X, tensor(1, 1, 1, 1)]),
    Call("add_outer", ttnn.add, np.add, [tensor(1, 1, 64, 1), tensor(1, 1, 1, 96)]),
    Call("add_batch", ttnn.add, np.add, [tensor(2, 2, 32, 64), tensor(1, 1, 32, 64)]),
    Call("multiply_scalar", lambda x: x * 0.375, lambda x: x * 0.375, [_X]),
]

TYPECAST = [
    _cast("bf16_to_fp32", _X, ttnn.float32, EXACT),
    _cast("fp32_to_bf16", _X.of(ttnn.float32), ttnn.bfloat16, 0.004),
    _cast("bf16_to_bfp8", _X, ttnn.bfloat8_b, 0.02),
    _cast("int32_to_fp32", _WHOLE, ttnn.float32, EXACT),
    Call(
        "fp32_to_int32",
        lambda x: ttnn.typecast(x, ttnn.int32),
        np.trunc,
        [_X.of(ttnn.float32).between(-99, 99)],
        EXACT,
    ),
]
