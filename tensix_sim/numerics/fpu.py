"""The matrix unit's operations on tiles.

Each takes the Dst slot that it builds on (`None` for a cleared one). It returns the new slot, and how often
Wormhole's accumulate fault fired in each tile.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import bits, kernel, matrix_unit
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import FACE, TILE, Fidelity, Format, Tiles
from tensix_sim.numerics.layout import to_face_rows
from tensix_sim.numerics.matrix_unit import FpuMode
from tensix_sim.numerics.packing import plus_zero, src_fraction_bits

Faults = NDArray[np.int64]

_ONE = bits.pattern(1.0)
_LEFT_OUT = bits.SIGN  # a rank below that of any value in Src
_BROADCAST_SOURCE = {"row": np.s_[:, :1, :], "col": np.s_[:, :, :1], "scalar": np.s_[:, :1, :1]}
_REDUCED_INTO: dict[str, tuple[slice | int, ...]] = {
    "row": np.s_[:, :, 0],
    "col": np.s_[:, 0, :],
    "scalar": np.s_[:, 0, :1],
}


def _with_faults(results: Sequence[Words]) -> tuple[Words, Faults]:
    values, *fired = results
    if fired and fired[0].any():
        return values, fired[0].sum(axis=(1, 2), dtype=np.int64)
    return values, np.zeros(len(values), np.int64)


def broadcast(b: NDArray[Any], kind: str, row: int = 0) -> NDArray[Any]:
    """Each tile filled from one "row", from its first "col", or from its first element ("scalar")."""
    spread = np.empty(b.shape, b.dtype)
    spread[...] = b[:, row:][_BROADCAST_SOURCE[kind]]
    return spread


def elementwise(op: str, a: Tiles, b: Tiles, dst: Tiles | None, mode: FpuMode) -> tuple[Tiles, Faults]:
    """dst + (a op b) for "add", "sub" or "mul". `a` is SrcA."""
    old = np.zeros((len(a), 1, 1), np.int32) if dst is None else bits.words(dst)
    operands = (bits.words(a), bits.words(b), old)
    if op == "mul":
        results = kernel.run(matrix_unit.multiply, *operands, mode=mode)
    else:
        subtract = {"add": False, "sub": True}[op]
        results = kernel.run(matrix_unit.add_or_subtract, *operands, mode=mode, subtract=subtract)
    values, faults = _with_faults(results)
    return bits.floats(values), faults


def matmul(left: Tiles, right: Tiles, dst: Tiles | None, mode: FpuMode) -> tuple[Tiles, Faults]:
    """dst + left @ right, tile by tile. `left` is SrcB."""
    old = np.zeros(left.shape, np.int32) if dst is None else bits.words(dst)
    rows = [field[:, :, None, :] for field in kernel.run(matrix_unit.slice_src_a, bits.words(right))]
    columns = [
        field[:, :, :, None] for field in kernel.run(matrix_unit.slice_src_b, bits.words(left).swapaxes(1, 2))
    ]
    values, faults = _with_faults(
        kernel.run(matrix_unit.dot, old, *rows, *columns, mode=mode, phases_outermost=True)
    )
    return bits.floats(values), faults


def reduce(
    op: str, dim: str, data: Tiles, scaler: Tiles, dst: Tiles | None, mode: FpuMode, scaler_format: Format
) -> tuple[Tiles, Faults]:
    """One `reduce_tile`: the "sum" or "max" of each "row", of each "col", or of the whole tile ("scalar").

    Each face of the data is weighted by the first row of the same face of the scaler, and a zero weight
    leaves its elements out. The result lies in column 0, row 0 or element 0; the rest of the tile is +0.
    """
    pool = _pool_sum if op == "sum" else _pool_max
    old = None if dst is None else bits.words(dst)[_REDUCED_INTO[dim]]
    values = bits.words(data)
    weights = np.broadcast_to(bits.words(scaler), values.shape)[:, ::FACE]  # (N, face row, 32)
    src_bits = src_fraction_bits(scaler_format, mode.fp32_dest)
    if dim == "row":
        pooled, faults = pool(values.swapaxes(1, 2), weights.swapaxes(1, 2).repeat(FACE, axis=2), old, mode)
        pooled = plus_zero(bits.cut(pooled, src_bits))  # it is turned into a column by way of SrcB
    elif dim == "col":
        by_face_column = weights.reshape(-1, 2, 2, FACE).swapaxes(2, 3).reshape(-1, TILE, 2)
        pooled, faults = pool(values, by_face_column.repeat(FACE, axis=2), old, mode)
    else:  # down all four faces, and then, by way of Src and with the last face's weights again, across
        in_face_order = weights.reshape(-1, 4 * FACE, 1)
        columns, early_faults = pool(to_face_rows(values), in_face_order, None, mode)
        pooled, faults = pool(bits.cut(columns, src_bits)[:, :, None], in_face_order[:, -FACE:], old, mode)
        faults += early_faults
    tiles = np.zeros(values.shape, np.int32)
    tiles[_REDUCED_INTO[dim]] = pooled
    return bits.floats(tiles), faults


def sum_rows(data: Tiles, scaler: Tiles, dst: Tiles | None, mode: FpuMode) -> tuple[Tiles, Faults]:
    """A row sum as ttnn 0.81 makes it: a matmul with the data in SrcB, which keeps all the bits of Dst."""
    values = bits.words(data).swapaxes(1, 2)
    weights = np.broadcast_to(bits.words(scaler), values.shape)[:, ::FACE].swapaxes(1, 2).repeat(FACE, axis=2)
    old = None if dst is None else bits.words(dst)[:, :, 0]
    tiles = np.zeros(data.shape, np.int32) if dst is None else bits.words(dst).copy()
    tiles[:, :, 0], faults = _pool_sum(weights, values, old, mode, phases_outermost=True)
    return bits.floats(tiles), faults


def _pool_sum(
    a: Words, b: Words, old: Words | None, mode: FpuMode, phases_outermost: bool = False
) -> tuple[Words, Faults]:
    """Sum over k of SrcA times SrcB, shaped (N, k, lanes), on top of `old`, shaped (N, lanes)."""
    start = np.zeros_like(a[:, :1]) if old is None else old[:, None]
    factors = (*kernel.run(matrix_unit.slice_src_a, a), *kernel.run(matrix_unit.slice_src_b, b))
    stacks = [field[:, :, None] for field in factors]
    pooled, faults = _with_faults(
        kernel.run(matrix_unit.dot, start, *stacks, mode=mode, phases_outermost=phases_outermost)
    )
    return pooled[:, 0], faults


def _pool_max(values: Words, weights: Words, old: Words | None, mode: FpuMode) -> tuple[Words, Faults]:
    """As `_pool_sum`, for the largest. A lane with no element left in it gives -inf."""
    scaling = (weights != _ONE) & ~bits.is_tiny(weights)
    if scaling.any():  # only a scaler of 1 is documented; for others the FPU's full product stands in
        full = replace(mode, fidelity=Fidelity.HIFI4)
        products = kernel.run(matrix_unit.multiply, values, weights, np.zeros_like(values), mode=full)[0]
        values = np.where(scaling, products, values)
    best = kernel.run(_ranks, values, weights)[0].max(axis=1)
    if old is not None:
        best = np.maximum(best, bits.rank(bits.flush_to_plus_zero(old)))
    return np.where(best == _LEFT_OUT, bits.SIGN | bits.INF, bits.rank(best)), np.zeros(len(best), np.int64)


def _ranks(values: Words, weights: Words) -> tuple[Words]:
    return (np.where(bits.is_tiny(weights), _LEFT_OUT, bits.rank(bits.flush_to_plus_zero(values))),)
