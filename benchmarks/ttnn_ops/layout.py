"""Calls that only move values, and so must be exact."""

from collections.abc import Callable
from typing import Any

import numpy as np
import ttnn

from benchmarks.ttnn_ops.calls import EXACT, Call, Input, sharded, tensor

_X = tensor(1, 1, 64, 96)
_RAGGED = tensor(1, 1, 40, 70)
_CUBE = tensor(2, 3, 32, 64)
_SQUARE = tensor(1, 1, 128, 128)
_TOKENS = tensor(1, 32).of(ttnn.uint32).between(0, 100).row_major


def _moved(name: str, run: Callable[..., Any], expect: Callable[..., Any], *inputs: Input) -> Call:
    return Call(name, run, expect, list(inputs), EXACT)


def _kept(name: str, run: Callable[[Any], Any], x: Input) -> Call:
    return _moved(name, run, lambda x: x, x)


def _to(memory: Any) -> Callable[[Any], Any]:
    return lambda x: ttnn.to_memory_config(x, memory)


def _permuted(name: str, order: tuple[int, ...], x: Input) -> Call:
    return _moved(name, lambda x: ttnn.permute(x, order), lambda x: x.transpose(order), x)


def _joined(name: str, axis: int, x: Input) -> Call:
    return _moved(name, lambda *xs: ttnn.concat(list(xs), axis), lambda *xs: np.concatenate(xs, axis), x, x)


def _sliced(name: str, cut: Callable[[Any], Any], x: Input) -> Call:
    return _moved(name, cut, cut, x)


def _padded(name: str, widths: list[tuple[int, int]], x: Input) -> Call:
    return _moved(
        name, lambda x: ttnn.pad(x, widths, 1.5), lambda x: np.pad(x, widths, constant_values=1.5), x
    )


def _embedding(name: str, layout: Any) -> Call:
    return _moved(
        name,
        lambda tokens, table: ttnn.embedding(tokens, table, layout=layout),
        lambda tokens, table: table[tokens.astype(int)],
        _TOKENS,
        tensor(100, 64).row_major,
    )


EMBEDDING = [_embedding("embedding", ttnn.ROW_MAJOR_LAYOUT), _embedding("embedding_tiled", ttnn.TILE_LAYOUT)]

TILIZE = [
    _kept("tilize", ttnn.tilize, _X.row_major),
    _kept("tilize_ragged", lambda x: ttnn.to_layout(x, ttnn.TILE_LAYOUT), _RAGGED.row_major),
    _kept("tilize_sharded", ttnn.tilize, _SQUARE.row_major.sharded("height", 2, 1)),
    _kept("untilize", ttnn.untilize, _X),
    _kept("untilize_ragged", lambda x: ttnn.to_layout(x, ttnn.ROW_MAJOR_LAYOUT), _RAGGED),
    _kept("untilize_bfp8", ttnn.untilize, _X.of(ttnn.bfloat8_b)),
]

TRANSPOSE = [
    _moved("transpose", lambda x: ttnn.transpose(x, -2, -1), lambda x: x.swapaxes(2, 3), _X),
    _moved("transpose_heads", lambda x: ttnn.transpose(x, 1, 2), lambda x: x.swapaxes(1, 2), _CUBE),
    _permuted("permute_batch", (1, 0, 2, 3), _CUBE),
    _permuted("permute_channels", (0, 3, 1, 2), tensor(1, 2, 32, 32)),
    _permuted("permute_row_major", (0, 2, 3, 1), tensor(1, 8, 4, 32).row_major),
    _moved("reshape", lambda x: ttnn.reshape(x, (1, 1, 96, 64)), lambda x: x, _X),
]

RESIZE = [
    _joined("concat_width", 3, _X),
    _joined("concat_batch", 0, _CUBE),
    _joined("concat_row_major", 2, _X.row_major),
    _sliced("slice", lambda x: x[:, :, 32:64, 32:96], _X),
    _sliced("slice_row_major", lambda x: x[:, :, 3:20, 8:40], _X.row_major),
    _padded("pad", [(0, 0), (0, 0), (0, 32), (0, 32)], _X),
    _padded("pad_row_major", [(0, 0), (0, 1), (2, 3), (0, 16)], tensor(1, 1, 8, 32).row_major),
    _moved("repeat", lambda x: ttnn.repeat(x, (1, 2, 1, 1)), lambda x: np.tile(x, (1, 2, 1, 1)), _X),
]

RESHARD = [
    _kept("clone", ttnn.clone, _X),
    _kept("dram_to_l1", _to(ttnn.L1_MEMORY_CONFIG), _X),
    _kept("to_sharded", _to(sharded(_SQUARE.shape, "block", 2, 2)), _SQUARE),
    _kept("to_interleaved", _to(ttnn.DRAM_MEMORY_CONFIG), _SQUARE.sharded("width", 4, 1)),
    _kept("reshard", _to(sharded(_SQUARE.shape, "width", 2, 1)), _SQUARE.sharded("height", 4, 1)),
    _kept(
        "reshard_row_major",
        _to(sharded(_SQUARE.shape, "height", 2, 1)),
        _SQUARE.row_major.sharded("height", 4, 1),
    ),
]
