"""Calls that multiply matrices: each matmul program, attention, rotary embeddings and convolution."""

from dataclasses import replace
from typing import Any

import numpy as np
import ttnn

from benchmarks.ttnn_ops.calls import EXACT, Call, Input, arithmetic, softmax, tensor

_A, _B = tensor(1, 1, 64, 128), tensor(1, 1, 128, 128)
_ROW = tensor(1, 1, 32, 256)
_SUBBLOCK = {"out_subblock_h": 1, "out_subblock_w": 1}
_HEAD = 64
_IMAGE = (1, 8, 8, 32)  # batch, height, width, channels
_POSITIONS = [40, 100]


def _matmul(name: str, inputs: list[Input], tolerance: float = 0.03, **options: Any) -> Call:
    return Call(name, lambda a, b: ttnn.matmul(a, b, **options), np.matmul, inputs, tolerance)


def _multicast_1d(grid: tuple[int, int], m: int, n: int, in0: bool) -> Any:
    return ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig(
        compute_with_storage_grid_size=grid,
        in0_block_w=2,
        per_core_M=m,
        per_core_N=n,
        fuse_batch=True,
        mcast_in0=in0,
        **_SUBBLOCK,
    )


def _multicast_2d() -> Any:
    return ttnn.MatmulMultiCoreReuseMultiCastProgramConfig(
        compute_with_storage_grid_size=(2, 2),
        in0_block_w=2,
        per_core_M=1,
        per_core_N=2,
        transpose_mcast=False,
        **_SUBBLOCK,
    )


def _banks(device: Any) -> Any:
    return ttnn.CoreRangeSet(
        [ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(device.dram_grid_size().x - 1, 0))]
    )


def dram_sharded(device: Any, rows: int, columns: int) -> Any:
    banks = device.dram_grid_size().x
    shard = ttnn.ShardSpec(
        _banks(device), (rows, -(-columns // (32 * banks)) * 32), ttnn.ShardOrientation.ROW_MAJOR
    )
    return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.DRAM, shard)


def _batches_in_banks(a: Any, b: Any) -> Any:
    """Each DRAM bank holds some of b's matrices, and the core nearest to it the same ones of a."""
    device, banks = a.device(), a.device().dram_grid_size().x
    nearest = device.get_optimal_dram_bank_to_logical_worker_assignment(ttnn.NOC.NOC_0)
    workers = ttnn.CoreRangeSet([ttnn.CoreRange(core, core) for core in nearest])

    def dealt(place: Any, cores: Any, rows: int, columns: int) -> Any:
        shard = ttnn.ShardSpec(
            cores, (-(-a.shape[1] // banks) * rows, columns), ttnn.ShardOrientation.ROW_MAJOR
        )
        return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, place, shard)

    m, k, n = a.shape[2], a.shape[3], b.shape[3]
    return ttnn.matmul(
        a.cpu().to(device, dealt(ttnn.BufferType.L1, workers, m, k)),
        b.cpu().to(device, dealt(ttnn.BufferType.DRAM, _banks(device), k, n)),
        program_config=ttnn.MatmulMultiCoreReuseMultiCastBatchedDRAMShardedProgramConfig(
            in0_block_w=k // 32, per_core_M=m // 32, per_core_N=n // 32
        ),
        memory_config=dealt(ttnn.BufferType.L1, workers, m, n),
    )


def _attention(q: Any, k: Any, v: Any, mask: Any) -> Any:
    k, v = (np.repeat(each, q.shape[1] // k.shape[1], 1) for each in (k, v))
    return softmax(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]) + mask) @ v


def _causal(q: Any, k: Any, v: Any) -> Any:
    return _attention(q, k, v, np.triu(np.full((q.shape[2],) * 2, -np.inf), 1))


def _chunks(size: int) -> Any:
    return ttnn.SDPAProgramConfig(compute_with_storage_grid_size=(4, 1), q_chunk_size=32, k_chunk_size=size)


def _prefill(**options: Any) -> Any:
    return lambda q, k, v: ttnn.transformer.scaled_dot_product_attention(
        q, k, v, program_config=_chunks(32), **options
    )


def _decode(q: Any, k: Any, v: Any) -> Any:
    return ttnn.transformer.scaled_dot_product_attention_decode(
        q, k, v, cur_pos=_POSITIONS, program_config=_chunks(64)
    )


def _decoded(q: Any, k: Any, v: Any) -> Any:
    unseen = np.arange(k.shape[2]) > np.reshape(_POSITIONS, (-1, 1, 1, 1))
    return _attention(q[0, :, :, None], k, v, np.where(unseen, -np.inf, 0))


def _rotated(x: Any, cos: Any, sin: Any) -> Any:
    first, second = np.split(x, 2, -1)
    return x * cos + np.concatenate([-second, first], -1) * sin


def _rotated_by(x: Any, cos: Any, sin: Any, turn: Any) -> Any:
    return x * cos + (x.reshape(-1, 32) @ turn[0, 0]).reshape(x.shape) * sin


def _convolve(x: Any, weights: Any) -> Any:
    return ttnn.conv2d(
        input_tensor=x,
        weight_tensor=weights,
        device=x.device(),
        in_channels=_IMAGE[3],
        out_channels=weights.shape[0],
        batch_size=_IMAGE[0],
        input_height=_IMAGE[1],
        input_width=_IMAGE[2],
        kernel_size=(weights.shape[2], weights.shape[3]),
        stride=(1, 1),
        padding=(weights.shape[2] // 2,) * 2,
    )


def _windows(x: Any, size: int, fill: float) -> Any:
    padded = np.pad(x.reshape(_IMAGE), [(0, 0), *[(size // 2,) * 2] * 2, (0, 0)], constant_values=fill)
    return np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))


def _convolved(x: Any, weights: Any) -> Any:
    return np.einsum("nhwcij,ocij->nhwo", _windows(x, weights.shape[2], 0), weights)


def _kernel(size: int) -> Input:
    return replace(tensor(32, _IMAGE[3], size, size).row_major, on_device=False)


def _pool(x: Any) -> Any:
    return ttnn.max_pool2d(x, *_IMAGE, kernel_size=[3, 3], stride=[1, 1], padding=[1, 1], dilation=[1, 1])


MATMUL = [
    _matmul("matmul", [_A, _B]),
    _matmul("matmul_ragged", [tensor(1, 1, 40, 70), tensor(1, 1, 70, 50)]),
    _matmul("matmul_batched", [tensor(1, 3, 32, 64), tensor(1, 3, 64, 32)]),
    _matmul("matmul_bfp4", [_A, _B.of(ttnn.bfloat4_b)], 0.05, compute_kernel_config=arithmetic("LoFi")),
    _matmul(
        "matmul_fp32",
        [_A.of(ttnn.float32), _B.of(ttnn.float32)],
        0.003,
        compute_kernel_config=arithmetic(fp32_dest=True, l1_accumulation=True),
    ),
    _matmul("matmul_shared_left", [tensor(1, 1, 32, 64), tensor(1, 3, 64, 32)]),
    Call(
        "matmul_dram_batches",
        _batches_in_banks,
        np.matmul,
        [tensor(1, 24, 32, 64), tensor(1, 24, 64, 32)],
        0.03,
    ),
    _matmul(
        "matmul_reuse",
        [tensor(1, 2, 64, 128), tensor(1, 2, 128, 64)],
        program_config=ttnn.MatmulMultiCoreReuseProgramConfig(
            compute_with_storage_grid_size=(2, 1), in0_block_w=2, per_core_M=2, per_core_N=2, **_SUBBLOCK
        ),
    ),
    _matmul("matmul_1d_in0", [_A, _B], program_config=_multicast_1d((4, 1), 2, 1, in0=True)),
    _matmul("matmul_1d_in1", [_A, _B], program_config=_multicast_1d((2, 1), 1, 4, in0=False)),
    _matmul(
        "matmul_1d_sharded",
        [_ROW.sharded("width", 4, 1), tensor(1, 1, 256, 128).of(ttnn.bfloat8_b)],
        program_config=_multicast_1d((4, 1), 1, 1, in0=True),
        memory_config=ttnn.L1_WIDTH_SHARDED_MEMORY_CONFIG,
    ),
    _matmul("matmul_2d", [_A, _B], program_config=_multicast_2d()),
    _matmul(
        "matmul_2d_sharded",
        [_A.sharded("block", 2, 2), _B],
        program_config=_multicast_2d(),
        memory_config=ttnn.L1_BLOCK_SHARDED_MEMORY_CONFIG,
    ),
    _matmul(
        "matmul_dram_sharded",
        [
            _ROW.sharded("width", 4, 1),
            tensor(1, 1, 256, 768).of(ttnn.bfloat8_b).kept_in(lambda device: dram_sharded(device, 256, 768)),
        ],
        program_config=ttnn.MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig(
            in0_block_w=2, per_core_M=1, per_core_N=6
        ),
        memory_config=ttnn.L1_WIDTH_SHARDED_MEMORY_CONFIG,
        compute_kernel_config=arithmetic("HiFi2", l1_accumulation=True),
    ),
    Call(
        "matmul_transposed",
        lambda a, b: ttnn.matmul(a, b, transpose_b=True),
        lambda a, b: a @ b.swapaxes(2, 3),
        [_A, _A],
        0.03,
    ),
    Call("minimal_matmul", ttnn.experimental.minimal_matmul, np.matmul, [_A, _B], 0.03),
    Call(
        "linear_relu",
        lambda a, b, bias: ttnn.linear(a, b, bias=bias, activation="relu", core_grid=ttnn.CoreGrid(x=2, y=2)),
        lambda a, b, bias: np.maximum(a @ b + bias, 0),
        [_A, _B, tensor(1, 1, 1, 128)],
        0.04,
    ),
]

_QKV = [tensor(1, 2, 64, _HEAD), tensor(1, 1, 64, _HEAD), tensor(1, 1, 64, _HEAD)]
ATTENTION = [
    Call("prefill", _prefill(is_causal=True), _causal, _QKV, 0.05),
    Call("prefill_full", _prefill(is_causal=False), lambda q, k, v: _attention(q, k, v, 0), _QKV, 0.05),
    Call("prefill_fp32", _prefill(compute_kernel_config=arithmetic(fp32_dest=True)), _causal, _QKV, 0.05),
    Call("decode", _decode, _decoded, [tensor(1, 2, 32, _HEAD), *[tensor(2, 1, 128, _HEAD)] * 2], 0.05),
    Call(
        "decode_few_heads", _decode, _decoded, [tensor(1, 2, 8, _HEAD), *[tensor(2, 2, 128, _HEAD)] * 2], 0.05
    ),
    Call(
        "split_heads",
        lambda x: ttnn.experimental.nlp_create_qkv_heads(
            x, num_heads=2, num_kv_heads=1, transpose_k_heads=False
        )[0],
        lambda x: x[..., : 2 * _HEAD].reshape(1, 32, 2, _HEAD).swapaxes(1, 2),
        [tensor(1, 1, 32, 4 * _HEAD)],
        EXACT,
    ),
    Call("concat_heads", ttnn.experimental.nlp_concat_heads, lambda x: x.swapaxes(1, 2), _QKV[:1], EXACT),
]

_ANGLES = [tensor(1, 1, 64, _HEAD).between(-1, 1)] * 2
ROTARY = [
    Call("rotary", ttnn.experimental.rotary_embedding, _rotated, [_QKV[0], *_ANGLES]),
    Call(
        "rotary_llama",
        ttnn.experimental.rotary_embedding_llama,
        _rotated_by,
        [_QKV[0], *_ANGLES, tensor(1, 1, 32, 32)],
        0.02,
    ),
]

_PIXELS = tensor(1, 1, 64, _IMAGE[3]).row_major
CONVOLUTION = [
    Call("conv2d_3x3", _convolve, _convolved, [_PIXELS, _kernel(3)], 0.04),
    Call("conv2d_1x1", _convolve, _convolved, [_PIXELS, _kernel(1)], 0.04),
    Call("max_pool2d", _pool, lambda x: _windows(x, 3, -np.inf).max((-1, -2)), [_PIXELS], EXACT),
]
