"""The call for each kind of row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import ttnn

from benchmarks.silicon.ttnn_rows.matmuls import matmul
from benchmarks.silicon.ttnn_rows.operands import TILE, SetUp, cores_along_rows, largest_divisor

_NAMES = {
    "where_tst": "where",
    "where_tts": "where",
    "ternary": "where",
    "round_binary": "round",
    "clip_binary": "clip",
    "recip": "reciprocal",
}
# What the nightly tests pass after their tensors.
_SCALARS: dict[str, tuple[float, ...]] = {
    "addalpha": (2.0,),
    "subalpha": (2.0,),
    "clamp": (-1.0, 1.0),
    "clip": (-1.0, 1.0),
    "fill": (3.14,),
    "heaviside": (0.0,),
    "leaky_relu": (0.01,),
    "polygamma": (1,),
    "prelu": (0.25,),
    "rdiv": (2.0,),
    "relu_max": (6.0,),
    "relu_min": (0.1,),
    "rpow": (2.0,),
    "threshold": (0.1, 0.0),
    "cumsum": (-1,),
    "cumprod": (-1,),
}
_KEYWORDS: dict[str, dict[str, Any]] = {"round_binary": {"decimals": 2}, "elu": {"alpha": 1.0}}
_TENSORS = {"binary": 2, "ternary": 3}
_SOME_SCALAR = 0.5
_SWAPS = {"WH": (2, 3), "HC": (1, 2), "CN": (0, 1), "NH": (0, 2), "NW": (0, 3), "CW": (1, 3)}


def _nightly(row: SetUp) -> Any:
    op = row["op"]
    tensors = [row.tensor("in0") for _ in range(_TENSORS.get(row["kind"], 1))]
    return getattr(ttnn, _NAMES.get(op, op))(*tensors, *_SCALARS.get(op, ()), **_KEYWORDS.get(op, {}))


def _elementwise(row: SetUp) -> Any:
    if not (row["vendor_op"] or row.has("in1")):
        return _nightly(row)
    op, left = row["op"], row.tensor("in0")
    function, options = getattr(ttnn, _NAMES.get(op, op)), {"memory_config": row.memory("out")}
    if row["kind"] == "unary":
        return function(left, *_SCALARS.get(op, ()), **options)
    if op in ("where_tst", "where_tts"):
        return function(
            left, *[_SOME_SCALAR, row.tensor("in1")][:: 1 if op == "where_tst" else -1], **options
        )
    if _NAMES.get(op, op) == "where":
        return function(left, row.tensor("in1"), row.tensor("in2"), **options)
    for column, keyword in (("activation", "activations"), ("in1_activation", "input_tensor_b_activations")):
        if row[column]:
            options[keyword] = [ttnn.UnaryOpType[name.upper()] for name in row[column].split("+")]
    if op in ("mul", "div") and row["on_sfpu"]:
        options["fast_and_approximate_mode"] = not row.number("on_sfpu")
    right = _SOME_SCALAR if row.number("scalar") else row.tensor("in1")
    return function(left, right, **options)


def _reduction(row: SetUp) -> Any:
    if row["op"] == "mean_over_height":
        # Given more cores than were measured, this ttnn would split the height among them.
        cores = cores_along_rows(row.number("cores", row.tiles("in0")[1]), row.grid)
        return ttnn.mean(row.tensor("in0"), dim=-2, keepdim=True, sub_core_grids=cores)
    return _nightly(row)


def _norm(row: SetUp) -> Any:
    x = row.tensor("in0")
    options = {"memory_config": row.memory("out"), "compute_kernel_config": row.arithmetic()}
    options |= {"weight": row.vector("in1"), "bias": row.vector("in2")}
    if shard := x.memory_config().shard_spec:
        height, width = (size // TILE for size in shard.shape)
        options["program_config"] = ttnn.LayerNormShardedMultiCoreProgramConfig(
            compute_with_storage_grid_size=row.grid,
            subblock_w=largest_divisor(width, 4),
            block_h=height,
            block_w=width,
            inplace=False,
        )
    return (ttnn.rms_norm if row["op"] == "rmsnorm" else ttnn.layer_norm)(x, epsilon=1e-5, **options)


def _softmax(row: SetUp) -> Any:
    return ttnn.softmax(
        row.tensor("in0"),
        -1,
        memory_config=row.memory("out"),
        compute_kernel_config=row.arithmetic(),
        numeric_stable=bool(row.number("numeric_stable", 1)),
    )


def _attention(row: SetUp) -> Any:
    chunk = 256 if row.shape("in0")[2] >= 2048 else 64  # where it is not given, as tt-metal's models choose
    return ttnn.transformer.scaled_dot_product_attention(
        *map(row.tensor, ("in0", "in1", "in2")),
        attn_mask=row.tensor("in3") if row.has("in3") else None,
        is_causal=bool(row.number("causal")),
        program_config=ttnn.SDPAProgramConfig(
            compute_with_storage_grid_size=row.grid,
            q_chunk_size=row.number("q_chunk", chunk),
            k_chunk_size=row.number("k_chunk", chunk),
        ),
        compute_kernel_config=row.arithmetic(),
        memory_config=row.memory("out"),
    )


def _transpose(row: SetUp) -> Any:
    if row["op"] == "permute":
        order = [int(axis) for axis in row["dims"].split()]
        return ttnn.permute(row.tensor("in0"), order, memory_config=row.memory("out"))
    return ttnn.transpose(row.tensor("in0"), *_SWAPS[row["dims"]], memory_config=row.memory("out"))


def _tilize(row: SetUp) -> Any:
    x, memory = row.tensor("in0"), row.memory("out")
    if row["op"] == "tilizewithvalpadding":
        padded = [int(size) for size in row["out_shape"].split("x")]
        return ttnn.tilize_with_val_padding(x, padded, 0.0, memory_config=memory, dtype=row.dtype("out"))
    if row["op"] == "untilizewithunpadding":
        return ttnn.untilize_with_unpadding(x, [size - 1 for size in row.shape("out")], memory_config=memory)
    if row["op"] == "tilize":
        return ttnn.tilize(x, memory_config=memory, dtype=row.dtype("out"))
    return ttnn.untilize(x, memory_config=memory)


def _copy(row: SetUp) -> Any:
    if row["op"] == "clone":
        return ttnn.clone(row.tensor("in0"), dtype=row.dtype("out"), memory_config=row.memory("out"))
    return ttnn.copy(row.tensor("in0"), row.tensor("out"))


def _embedding(row: SetUp) -> Any:
    tokens = np.random.default_rng(0).integers(row.shape("in1")[-2], size=row.shape("in0"), dtype=np.uint32)
    layout = ttnn.TILE_LAYOUT if row["in0_layout"] == "tile" else ttnn.ROW_MAJOR_LAYOUT
    indices = ttnn.Tensor(tokens, ttnn.uint32, layout=layout).to(row.device, row.memory("in0"))
    return ttnn.embedding(indices, row.tensor("in1"), memory_config=row.memory("out"))


CALLS: dict[str, Callable[[SetUp], Any]] = {
    **dict.fromkeys(("unary", "binary", "ternary", "gated"), _elementwise),
    "reduction": _reduction,
    "matmul": matmul,
    "norm": _norm,
    "softmax": _softmax,
    "sdpa": _attention,
    "rotary": lambda row: ttnn.experimental.rotary_embedding(*map(row.tensor, ("in0", "in1", "in2"))),
    "topk": lambda row: ttnn.topk(row.tensor("in0"), row.number("k")),
    "transpose_permute": _transpose,
    "tilize_untilize": _tilize,
    "typecast": lambda row: ttnn.typecast(
        row.tensor("in0"), row.dtype("out"), memory_config=row.memory("out")
    ),
    "copy": _copy,
    "embedding": _embedding,
}
