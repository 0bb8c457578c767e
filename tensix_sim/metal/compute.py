"""The compute kernel's FPU operations, its Dst handshake and its packs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine import buffers
from tensix_sim.machine.expr import constant
from tensix_sim.machine.instructions import (
    MATH,
    PACK,
    Acquire,
    Commit,
    DstWait,
    Operand,
    Operation,
    Pack,
    Release,
    Unpack,
)
from tensix_sim.metal.buffers import CircularBuffer, own_buffer
from tensix_sim.metal.naming import calls_of, named
from tensix_sim.metal.options import (
    MAX_BLOCK_TILES,
    BroadcastType,
    DestReuse,
    binary_name,
    block_of,
    broadcast_name,
    option,
    reduction,
    reuse_init_name,
    unary_bcast_init_name,
    unary_broadcast,
)
from tensix_sim.metal.recorder import compute_kernel
from tensix_sim.metal.symbol import Index, as_index, as_int
from tensix_sim.numerics import TILE

Buffer = CircularBuffer
BinaryCall = Callable[..., None]
_Tiles = tuple[Buffer, Index] | tuple[Buffer, Index, tuple[int, ...]]


def tile_regs_acquire() -> None:
    """Block the math thread until a Dst section is free."""
    compute_kernel("tile_regs_acquire").emit(Acquire("tile_regs_acquire"), MATH)


def tile_regs_commit() -> None:
    """Hand the math thread's Dst section to the packer."""
    compute_kernel("tile_regs_commit").emit(Commit("tile_regs_commit"), MATH)


def tile_regs_wait() -> None:
    """Block the pack thread until a Dst section is committed."""
    compute_kernel("tile_regs_wait").emit(DstWait("tile_regs_wait"), PACK)


def tile_regs_release() -> None:
    """Zero the packer's Dst section and give it back to the math thread."""
    compute_kernel("tile_regs_release").emit(Release("tile_regs_release"), PACK)


def acquire_dst() -> None:
    """The older spelling of `tile_regs_acquire` and `tile_regs_wait` together."""
    tile_regs_acquire()
    tile_regs_wait()


def release_dst() -> None:
    """The older spelling of `tile_regs_commit` and `tile_regs_release` together."""
    tile_regs_commit()
    tile_regs_release()


def _fpu(call: str, operation: Operation, src_a: _Tiles | None, src_b: _Tiles | None, dst: Index) -> None:
    recorder = compute_kernel(call)
    a, b = (
        Operand(own_buffer(recorder, tiles[0]), recorder.expr(tiles[1], "the tile index"), *tiles[2:])
        if tiles
        else None
        for tiles in (src_a, src_b)
    )
    recorder.emit_fpu(Unpack(call, operation, a, b), dst)


def _counting_on(count: int, *firsts: Index) -> list[list[Index]]:
    checked = [as_index(first, "a block's first tile or slot") for first in firsts]
    return [[first + offset for first in checked] for offset in block_of(count)]


def _is_direct(cb: object) -> bool:
    return isinstance(cb, buffers.Buffer) and cb.bypasses_src


def copy_tile(cb: Buffer, index: Index, dst: Index) -> None:
    """Overwrite Dst slot `dst` with tile `index` of `cb`, counted from the front."""
    _fpu("copy_tile", Operation("copy", "copy_init", direct=_is_direct(cb)), (cb, index), None, dst)


def copy_block(cb: Buffer, index: Index, dst: Index, count: int) -> None:
    """`copy_tile` for `count` tiles, into as many slots."""
    for tile, slot in _counting_on(count, index, dst):
        copy_tile(cb, tile, slot)


def transpose_tile(cb: Buffer, index: Index, dst: Index) -> None:
    """`copy_tile` with rows and columns swapped."""
    operation = Operation("transpose", "transpose_init", direct=_is_direct(cb))
    _fpu("transpose_tile", operation, (cb, index), None, dst)


def transpose_block(cb: Buffer, index: Index, dst: Index, count: int) -> None:
    """`transpose_tile` for `count` tiles, into as many slots."""
    for tile, slot in _counting_on(count, index, dst):
        transpose_tile(cb, tile, slot)


def transpose_dest(dst: Index, *, is_32bit: bool = False, transpose_of_faces: bool = True) -> None:
    """Transpose a Dst slot in place, by way of SrcB. That keeps all 32 bits only with `is_32bit`."""
    operation = Operation(
        "transpose", "transpose_dest_init", reuse="srcb", direct=is_32bit, keeps_faces=not transpose_of_faces
    )
    _fpu("transpose_dest", operation, None, None, dst)


def unary_bcast(dim: str, cb: Buffer, index: Index, dst: Index) -> None:
    """Fill slot `dst` from a tile's row 0, column 0 or first element. The `dim` "none" copies it."""
    spread, direct = unary_broadcast(dim), _is_direct(cb)
    operation = Operation("copy", unary_bcast_init_name(dim), dim=spread, direct=direct)
    operands = (None, (cb, index)) if spread and not direct else ((cb, index), None)
    _fpu("unary_bcast", operation, operands[0], operands[1], dst)


def _binary(op: Literal["add", "sub", "mul"], dim: BroadcastType | None = None) -> BinaryCall:
    suffix = f"_{broadcast_name(dim)}" if dim else ""
    name = f"{op}_tiles{suffix}"
    spread: Any = dim.value if dim else None
    operation = Operation(op, f"{op}{suffix}_init", dim=spread)

    def call(cb_a: Buffer, cb_b: Buffer, index_a: Index, index_b: Index, dst: Index) -> None:
        _fpu(name, operation, (cb_a, index_a), (cb_b, index_b), dst)

    def of_any_row(
        cb_a: Buffer, cb_b: Buffer, index_a: Index, index_b: Index, dst: Index, bcast_row_idx: int = 0
    ) -> None:
        if (row := as_int(bcast_row_idx, "bcast_row_idx")) not in range(TILE):
            raise bad_input("bad-argument", f"a tile has no row {row}")
        _fpu(name, replace(operation, row=row), (cb_a, index_a), (cb_b, index_b), dst)

    effect = {
        "add": "Overwrite Dst slot `dst` with a + b",
        "sub": "Overwrite Dst slot `dst` with a - b",
        "mul": "ADD a * b to what Dst slot `dst` holds",
    }[op]
    part = {None: "", "row": "row `bcast_row_idx`", "col": "column 0", "scalar": "first element"}[spread]
    doc = f"{effect}, with b's {part} spread over the tile." if dim else f"{effect}."
    return named(of_any_row if spread == "row" else call, name, doc)


add_tiles, sub_tiles, mul_tiles = _binary("add"), _binary("sub"), _binary("mul")
add_tiles_bcast_rows, add_tiles_bcast_cols, add_tiles_bcast_scalar = (
    _binary("add", d) for d in BroadcastType
)
sub_tiles_bcast_rows, sub_tiles_bcast_cols, sub_tiles_bcast_scalar = (
    _binary("sub", d) for d in BroadcastType
)
mul_tiles_bcast_rows, mul_tiles_bcast_cols, mul_tiles_bcast_scalar = (
    _binary("mul", d) for d in BroadcastType
)


def _block(each: BinaryCall) -> BinaryCall:
    def call(cb_a: Buffer, cb_b: Buffer, index_a: Index, index_b: Index, dst: Index, count: int) -> None:
        for places in _counting_on(count, index_a, index_b, dst):
            each(cb_a, cb_b, *places)

    return named(call, each.__name__.replace("tiles", "block"), f"`{each.__name__}` for `count` pairs.")


add_block, sub_block, mul_block = map(_block, (add_tiles, sub_tiles, mul_tiles))


def _any_broadcast(op: Literal["add", "sub", "mul"]) -> BinaryCall:
    def call(
        dim: str,
        cb_a: Buffer,
        cb_b: Buffer,
        index_a: Index,
        index_b: Index,
        dst: Index,
        bcast_row_idx: int = 0,
    ) -> None:
        spread = option(BroadcastType, dim)
        row = [bcast_row_idx] * (spread is BroadcastType.ROW)
        _binary(op, spread)(cb_a, cb_b, index_a, index_b, dst, *row)

    return named(call, f"{op}_tiles_bcast", f"`{op}_tiles_bcast_rows`, `_cols` or `_scalar`, as `dim` says.")


add_tiles_bcast, sub_tiles_bcast, mul_tiles_bcast = (_any_broadcast(op) for op in ("add", "sub", "mul"))


def binary_dest_reuse_tiles(op: str, side: str, cb: Buffer, index: Index, dst: Index) -> None:
    """Overwrite slot `dst` with `op` of itself and a tile of `cb`. With `side` "srca" Dst is on the left."""
    reuse: Any = option(DestReuse, side).value
    operation = Operation(binary_name(op), reuse_init_name(op, side), reuse=reuse)
    operands = (None, (cb, index)) if reuse == "srca" else ((cb, index), None)
    _fpu(f"{operation.name}_reuse_dest_tiles", operation, operands[0], operands[1], dst)


def _reuse(op: str) -> Callable[[str, Buffer, Index, Index], None]:
    def call(side: str, cb: Buffer, index: Index, dst: Index) -> None:
        binary_dest_reuse_tiles(op, side, cb, index, dst)

    return named(call, f"{op}_reuse_dest_tiles", f'`binary_dest_reuse_tiles` with the operation "{op}".')


add_reuse_dest_tiles, sub_reuse_dest_tiles, mul_reuse_dest_tiles = map(_reuse, ("add", "sub", "mul"))


def matmul_tiles(
    cb_left: Buffer,
    cb_right: Buffer,
    index_left: Index,
    index_right: Index,
    dst: Index,
    transpose: bool = False,
) -> None:
    """ADD the product of two tiles to Dst slot `dst`. The left one goes to SrcB, the right one to SrcA."""
    operation = Operation("matmul", "matmul_init", transpose=bool(transpose))
    _fpu("matmul_tiles", operation, (cb_right, index_right), (cb_left, index_left), dst)


def matmul_block(
    cb_left: Buffer,
    cb_right: Buffer,
    index_left: Index,
    index_right: Index,
    dst: Index,
    transpose: bool,
    ct: int,
    rt: int,
    kt: int,
) -> None:
    """ONE K step, added to `rt` x `ct` Dst slots from `dst` on; the caller loops over K.

    It takes `rt` left tiles, `kt` apart, and `ct` adjacent right tiles.
    """
    ct, rt, kt = as_int(ct, "ct"), as_int(rt, "rt"), as_int(kt, "kt")
    if min(ct, rt, kt) < 1 or ct * rt > MAX_BLOCK_TILES:
        raise bad_input("bad-argument", f"matmul_block cannot take ct={ct}, rt={rt}, kt={kt}")
    operation = Operation("matmul", "matmul_init", rows=rt, cols=ct, transpose=bool(transpose))
    right, left = (
        (cb_right, index_right, tuple(range(ct))),
        (cb_left, index_left, tuple(range(0, rt * kt, kt))),
    )
    _fpu("matmul_block", operation, right, left, dst)


def reduce_tile(
    op: str, dim: str, cb: Buffer, cb_scaler: Buffer, index: Index, index_scaler: Index, dst: Index
) -> None:
    """Scale a tile, reduce it (`PoolType`) along `dim` (`ReduceDim`), and fold that into slot `dst`."""
    pool, along, init = reduction(op, dim)
    _fpu("reduce_tile", Operation(pool, init, dim=along), (cb, index), (cb_scaler, index_scaler), dst)


def reduce_block(
    op: str,
    dim: str,
    cb: Buffer,
    cb_scaler: Buffer,
    index: Index,
    index_scaler: Index,
    dst: Index,
    count: int,
) -> None:
    """`reduce_tile` for `count` tiles, each into a slot of its own."""
    for tile, slot in _counting_on(count, index, dst):
        reduce_tile(op, dim, cb, cb_scaler, tile, index_scaler, slot)


def pack_tile(*args: Any, out_of_order: bool = False, out_of_order_output: bool = False) -> None:
    """`pack_tile(dst, cb)` writes Dst slot `dst` to the next reserved page of `cb`.

    `pack_tile(True, dst, cb, k)` or `pack_tile(dst, cb, k, out_of_order=True)` writes reserved page `k`.
    As on the chip, `k` is ignored otherwise. `out_of_order_output` is Metalium's name for the same switch.
    """
    recorder = compute_kernel("pack_tile")
    if args and isinstance(args[0], bool):
        out_of_order, args = args[0], args[1:]
    if len(args) not in (2, 3):
        raise bad_input("bad-argument", "pack_tile takes (dst, cb) or (True, dst, cb, page)")
    slot, cb = recorder.expr(args[0], "the Dst slot"), own_buffer(recorder, args[1])
    page = recorder.expr(args[2], "the page") if len(args) == 3 else None
    if out_of_order or out_of_order_output:
        recorder.emit(Pack("pack_tile", slot, cb, page or constant(0)), PACK)
    else:
        recorder.emit(Pack("pack_tile", slot, cb, None, named_page=page), PACK)


def pack_block(dst: Index, cb: Buffer, count: int) -> None:
    """Pack `count` Dst slots, from `dst` on, to the next reserved pages of `cb`."""
    for (slot,) in _counting_on(count, dst):
        pack_tile(slot, cb)


# Older spellings
transpose_wh_tile = transpose_tile
pack_tile_block = pack_block

__all__ = calls_of(__name__)
