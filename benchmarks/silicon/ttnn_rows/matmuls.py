"""Rows that multiply matrices."""

from math import ceil, prod
from typing import Any

import ttnn

from benchmarks.silicon.ttnn_rows.operands import SetUp, largest_divisor

_TILE_BYTES = {"bf16": 2048, "bfp8": 1088, "bfp4": 576}
_ACTIVATION_CORES = 8  # that hold a DRAM-sharded matmul's input, as tt-mlir lays it out
_WEIGHT_BUFFER_BYTES = 900_000  # what L1 leaves for such a matmul's three blocks of weights
_LONGEST_BLOCK = 8
_LARGEST_INPUT_BLOCK = (
    256  # tiles, of which L1 must hold two. The profiles do not say how a larger one was split
)


def matmul(row: SetUp) -> Any:
    if row["program"] == "MinimalMatmul":
        return ttnn.experimental.minimal_matmul(
            row.tensor("in0"), row.tensor("in1"), bias_tensor=row.vector("in2"), **_options(row)
        )
    if row["program"] == "dram_sharded":
        return _dram_sharded(row)
    if row["program"] == "multicast_1d":
        return _multicast_1d(row)
    options = _options(row) | {"memory_config": row.output_layout()}
    if row["per_core_M"]:
        options["program_config"] = _profiled_program(row)
    else:
        options["activation"] = row["activation"] or None
        if row["activation"] or "sharded" in row["out_mem"]:
            options["core_grid"] = ttnn.CoreGrid(x=row.grid[0], y=row.grid[1])
    transposed = {f"transpose_{side}": bool(row.number(f"transpose_{side}")) for side in "ab"}
    return ttnn.linear(_left(row), row.tensor("in1"), bias=row.vector("in2"), **options, **transposed)


def _left(row: SetUp) -> Any:
    """Sharded over as many of the row's cores as divide it."""
    (m, k), cores = row.tiles("in0"), row.number("cores", prod(row.grid))
    shards = {
        "l1_height_sharded": (ceil(m / cores), k),
        "l1_width_sharded": (m, k // largest_divisor(k, cores)),
    }
    return row.tensor("in0", row.memory("in0", shards.get(row["in0_mem"])))


def _options(row: SetUp) -> dict[str, Any]:
    return {
        "dtype": row.dtype("out"),
        "memory_config": row.output_layout(),
        "compute_kernel_config": row.arithmetic(l1_accumulation=True),
    }


def _profiled_program(row: SetUp) -> Any:
    columns = ("in0_block_w", "per_core_M", "per_core_N", "out_subblock_h", "out_subblock_w")
    blocks: dict[str, Any] = {name: row.number(name) for name in columns}
    blocks["compute_with_storage_grid_size"] = row.grid
    if row["program"] == "MatmulMultiCoreReuse":
        return ttnn.MatmulMultiCoreReuseProgramConfig(**blocks)
    blocks["fused_activation"] = ttnn.UnaryOpType[row["activation"].upper()] if row["activation"] else None
    m, n = row.tiles("in0")[0], row.tiles("in1")[1]
    is_1d = row["program"].endswith("1D")
    blocks["fuse_batch"] = prod(row.shape("in1")[:-2]) == 1 and (
        ceil(m / row.number("per_core_M")) <= (prod(row.grid) if is_1d else row.grid[1])
    )
    if row.number("per_core_M") * row.number("in0_block_w") > _LARGEST_INPUT_BLOCK:
        blocks["out_block_h"] = largest_divisor(
            row.number("per_core_M"), _LARGEST_INPUT_BLOCK // row.number("in0_block_w")
        )
    if is_1d:
        return ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig(
            **blocks, mcast_in0=row.number("per_core_N") < n
        )
    return ttnn.MatmulMultiCoreReuseMultiCastProgramConfig(**blocks, transpose_mcast=False)


def _dram_sharded(row: SetUp) -> Any:
    (m, k), n = row.tiles("in0"), row.tiles("in1")[1]
    cores = largest_divisor(k, row.number("cores", _ACTIVATION_CORES))
    weights = row.tensor("in1")
    row_bytes = ceil(n / row.device.dram_grid_size().x) * _TILE_BYTES[row["in1_format"]]
    program = ttnn.MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig(
        in0_block_w=row.number(
            "in0_block_w", largest_divisor(k // cores, _WEIGHT_BUFFER_BYTES // (3 * row_bytes))
        ),
        per_core_M=m,
        per_core_N=ceil(n / row.number("cores", prod(row.grid))),
    )
    left = row.tensor("in0", row.memory("in0", (m, k // cores)))
    return ttnn.linear(left, weights, program_config=program, **_options(row))


def _multicast_1d(row: SetUp) -> Any:
    """Rows that give their block come from a test with 1x1 subblocks, and the rest from compiled models."""
    (m, k), n = row.tiles("in0"), row.tiles("in1")[1]
    left, per_core = _left(row), ceil(n / row.number("cores", prod(row.grid)))
    shard = left.memory_config().shard_spec
    cores = max(ceil(n / per_core), shard.num_cores() if shard else 0)
    block = largest_divisor(shard.shape[1] // 32, _LONGEST_BLOCK) if shard else largest_divisor(k, 2)
    program = ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig(
        compute_with_storage_grid_size=(row.grid[0], ceil(cores / row.grid[0])),
        in0_block_w=row.number("in0_block_w", block),
        out_subblock_h=1,
        out_subblock_w=1 if row["in0_block_w"] else largest_divisor(per_core, _LONGEST_BLOCK),
        per_core_M=m,
        per_core_N=per_core,
        fuse_batch=True,
        mcast_in0=True,
    )
    return ttnn.linear(left, row.tensor("in1"), program_config=program, **_options(row))
