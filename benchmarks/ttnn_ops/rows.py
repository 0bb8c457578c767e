"""Calls that reduce: sums and extremes, softmax, norms and top-k."""

from typing import Any

import numpy as np
import ttnn

from benchmarks.ttnn_ops.calls import EXACT, Call, softmax, tensor

_X = tensor(1, 1, 64, 128)
_RAGGED = tensor(1, 1, 40, 70)
_GAIN = tensor(1, 1, 1, 128)
_EPSILON = 1e-5


def _reduction(
    name: str, operation: Any, expect: Any, axes: Any, x: Any = _X, tolerance: float = 0.02
) -> Call:
    return Call(
        name, lambda x: operation(x, dim=axes, keepdim=True), lambda x: expect(x, axis=axes), [x], tolerance
    )


def _rms_norm(x: Any, gain: Any = 1) -> Any:
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + _EPSILON) * gain


def _layer_norm(x: Any, gain: Any = 1, bias: Any = 0) -> Any:
    return _rms_norm(x - x.mean(-1, keepdims=True), gain) + bias


def _sharded_norm(operation: Any, grid: tuple[int, int], block: tuple[int, int]) -> Any:
    config = ttnn.LayerNormShardedMultiCoreProgramConfig(
        compute_with_storage_grid_size=grid, subblock_w=1, block_h=block[0], block_w=block[1], inplace=False
    )
    return lambda x, gain: operation(
        x, epsilon=_EPSILON, weight=gain, program_config=config, memory_config=x.memory_config()
    )


def _sharded_softmax(x: Any) -> Any:
    config = ttnn.SoftmaxShardedMultiCoreProgramConfig(
        compute_with_storage_grid_size=(2, 1), subblock_w=2, block_h=1, block_w=4
    )
    return ttnn.softmax_in_place(x, program_config=config)


def _largest(x: Any) -> Any:
    return -np.sort(-x)[..., :32]


REDUCTION = [
    _reduction("sum_rows", ttnn.sum, np.sum, -1),
    _reduction("sum_columns", ttnn.sum, np.sum, -2),
    _reduction("sum_all", ttnn.sum, np.sum, (-2, -1), _X.between(0, 1)),
    _reduction("sum_batch", ttnn.sum, np.sum, 1, tensor(1, 4, 32, 64)),
    _reduction("mean_ragged", ttnn.mean, np.mean, -1, _RAGGED.between(0, 1)),
    _reduction("max_rows", ttnn.max, np.max, -1, tolerance=EXACT),
    _reduction("min_columns", ttnn.min, np.min, -2, tolerance=EXACT),
    Call("variance", lambda x: ttnn.var(x, dim=-1), lambda x: x.var(-1, ddof=1), [_X], 0.02),
    Call(
        "argmax",
        lambda x: ttnn.argmax(x, dim=-1),
        lambda x: x.argmax(-1),
        [tensor(1, 1, 4, 64).row_major],
        EXACT,
    ),
    Call("cumsum", lambda x: ttnn.cumsum(x, dim=1), lambda x: x.cumsum(1), [tensor(1, 4, 32, 32)]),
]

SOFTMAX = [
    Call("softmax", lambda x: ttnn.softmax(x, -1), softmax, [_X], 0.04),
    Call("softmax_ragged", lambda x: ttnn.softmax(x, -1), softmax, [_RAGGED], 0.04),
    Call("softmax_columns", lambda x: ttnn.softmax(x, -2), lambda x: softmax(x, -2), [_X], 0.04),
    Call("softmax_sharded", _sharded_softmax, softmax, [_X.sharded("height", 2, 1)], 0.04),
    Call(
        "softmax_masked",
        lambda x, mask: ttnn.scale_mask_softmax(x, 0.5, mask),
        lambda x, mask: softmax(x / 2 + mask),
        [_X, _GAIN],
        0.04,
    ),
]

NORM = [
    Call("rms_norm", lambda x, g: ttnn.rms_norm(x, epsilon=_EPSILON, weight=g), _rms_norm, [_X, _GAIN], 0.02),
    Call(
        "layer_norm",
        lambda x, gain, bias: ttnn.layer_norm(x, epsilon=_EPSILON, weight=gain, bias=bias),
        _layer_norm,
        [_X, _GAIN, _GAIN],
        0.02,
    ),
    Call(
        "layer_norm_residual",
        lambda x, y: ttnn.layer_norm(x, epsilon=_EPSILON, residual_input_tensor=y),
        lambda x, y: _layer_norm(x + y),
        [_X, _X],
        0.02,
    ),
    Call(
        "rms_norm_sharded",
        _sharded_norm(ttnn.rms_norm, (4, 1), (1, 1)),
        _rms_norm,
        [tensor(1, 1, 32, 128).sharded("width", 4, 1), _GAIN],
        0.02,
    ),
    Call(
        "layer_norm_sharded",
        _sharded_norm(ttnn.layer_norm, (2, 2), (1, 2)),
        _layer_norm,
        [_X.sharded("block", 2, 2), _GAIN],
        0.02,
    ),
]

TOP_K = [
    Call("topk", lambda x: ttnn.topk(x, 32)[0], _largest, [tensor(1, 1, 32, 128)], EXACT),
    Call(
        "topk_indices",
        lambda x: ttnn.gather(x, -1, ttnn.topk(x, 32)[1]),
        _largest,
        [tensor(1, 1, 32, 64)],
        EXACT,
    ),
]
