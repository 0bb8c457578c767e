"""The tables of multicast matmuls: gemm_2d, matmul_height_sharded and model_matmul."""

from math import ceil

from benchmarks.silicon.case import ROOMY_L1, Case, Row, model_card, open_grid
from benchmarks.silicon.multicast import Matmul, Operand, Place, build
from tensix_sim.chip import load_chip
from tensix_sim.trace.model import Summary


def _rows_of_cores(width: int, height: int) -> list[list[Place]]:
    return [[(x, y) for x in range(width)] for y in range(height)]


def _along_rows(cores: int, width: int) -> list[Place]:
    return [(core % width, core // width) for core in range(cores)]


def _sizes(row: Row, height: str, width: str) -> tuple[int, int]:
    return row.number(height), row.number(width)


def _math_thread_cycles(summary: Summary) -> float:
    return summary.launches[0].thread_cycles["math"]


def gemm_2d(row: Row) -> Case:
    per_core = _sizes(row, "per_core_m", "per_core_n")
    job = Matmul(
        _rows_of_cores(ceil(row.number("n_tiles") / per_core[1]), ceil(row.number("m_tiles") / per_core[0])),
        row.number("k_tiles"),
        per_core,
        row.number("in0_block_w"),
        _sizes(row, "out_block_h", "out_block_w"),
        _sizes(row, "subblock_h", "subblock_w"),
        in0=Operand(row["format"], row.memory("in0_mem")),
        in1=Operand(row["format"], row.memory("in1_mem")),
        out=Operand(row["format"], row.memory("out_mem")),
        fidelity=row["fidelity"],
        l1_accumulate=True,
    )
    card = ROOMY_L1 | open_grid(*_sizes(row, "grid_x", "grid_y"))
    return Case(row["chip"], build(job), card, _math_thread_cycles)


def matmul_height_sharded(row: Row) -> Case:
    per_core, sharded = _sizes(row, "per_core_m", "n_tiles"), Operand(row["format"], "sharded")
    job = Matmul(
        [[place] for place in _along_rows(row.number("cores"), load_chip(row["chip"]).grid[0])],
        row.number("k_tiles"),
        per_core,
        row.number("k_tiles"),
        per_core,
        _sizes(row, "subblock_h", "subblock_w"),
        in0=sharded,
        in1=Operand(row["format"], "dram"),
        out=sharded,
        fidelity=row["fidelity"],
    )
    return Case(row["chip"], build(job), ROOMY_L1)


def model_matmul(row: Row) -> Case:
    """A fused relu is the packer's and costs nothing. Bias tiles are taken to be in L1 already."""
    grid, card = model_card(row)
    (in0_batches, m, k), (batches, _, n) = row.tiles("in0_shape"), row.tiles("in1_shape")
    if row.flag("fuse_batch"):
        m *= in0_batches
    else:
        batches = max(batches, in0_batches)
    per_core = _sizes(row, "per_core_m", "per_core_n")
    down, across = ceil(m / per_core[0]), ceil(n / per_core[1])
    if row["op"] == "matmul_2d":
        teams = _rows_of_cores(across, down)
        if row.flag("transpose_mcast"):
            teams = [[(y, x) for x, y in team] for team in teams]
    elif row.flag("mcast_in0"):
        teams = [_along_rows(across, row.pair("grid")[0])]
    else:
        teams = [[place] for place in _along_rows(down, row.pair("grid")[0])]
    job = Matmul(
        teams,
        k,
        per_core,
        row.number("in0_block_w"),
        _sizes(row, "out_block_h", "out_block_w") if row["out_block_h"] else per_core,
        _sizes(row, "out_subblock_h", "out_subblock_w"),
        in0=Operand(row["in0_format"], row.memory("in0_mem")),
        in1=Operand(row["in1_format"], "dram" if "dram" in row["in1_mem"] else "l1"),
        out=Operand(row["out_format"], row.memory("out_mem")),
        fidelity=row["fidelity"],
        fp32_dest=row.flag("fp32_dst"),
        l1_accumulate=row.flag("packer_l1_acc"),
        bias=row.flag("bias"),
        batches=batches,
    )
    program = build(job)
    return Case(row["chip"], program, card | open_grid(*map(max, grid, program.grid)))
