"""What the traps of the compute headers do, where that is more than a call of the Python kernel API."""

from collections.abc import Callable

from tensix_sim import metal as tt
from tensix_sim.base.diagnostics import bad_input
from tensix_sim.cxx.calls import as_float, recorded
from tensix_sim.cxx.headers import VENDOR_ROUTINES
from tensix_sim.metal.buffers import CircularBuffer as Buffer
from tensix_sim.metal.sfpu import SFPU_CALLS
from tensix_sim.metal.symbol import Index
from tensix_sim.numerics import Format, Routine

# By the numbers of Metalium's enums.
_BINARY = {0: "mul", 2: "add", 3: "sub"}
_SPREAD = {0: "", 1: "cols", 2: "rows", 3: "scalar"}
_SIDE = {1: "srca", 2: "srcb"}
_POOL = {0: "sum", 1: "avg", 2: "max"}
_ALONG = {0: "row", 1: "col", 2: "scalar"}
_FACES = {1: "r", 2: "c", 4: "rc"}


def _named(names: dict[int, str], number: int, enum: str) -> str:
    if number not in names:
        raise bad_input("not-modelled", f"this call with the {enum} {number} is not modelled")
    return names[number]


def _binary(op: int, dim: int) -> tuple[str, str]:
    return _named(_BINARY, op, "EltwiseBinaryType"), _SPREAD[dim] and f"_bcast_{_SPREAD[dim]}"


@recorded
def binary_init(op: int, dim: int, cb_a: Buffer, cb_b: Buffer, accumulates: bool) -> None:
    name, spread = _binary(op, dim)
    if name == "mul" or not accumulates:  # a product always adds to Dst
        getattr(tt, f"{name}{spread}_init")(cb_a, cb_b)
    elif spread:
        raise bad_input("not-modelled", "a broadcast sum that adds to Dst is not modelled")
    else:
        getattr(tt, f"{name}_init")(cb_a, cb_b, True)


@recorded
def binary_tiles(
    op: int, dim: int, cb_a: Buffer, cb_b: Buffer, a: Index, b: Index, dst: Index, row: int
) -> None:
    name, spread = _binary(op, dim)
    getattr(tt, f"{name}_tiles{spread}")(cb_a, cb_b, a, b, dst, *[row] * bool(row))


@recorded
def reuse_init(op: int, side: int, cb: Buffer) -> None:
    tt.binary_dest_reuse_tiles_init(_binary(op, 0)[0], _named(_SIDE, side, "reuse of Dst"), cb)


@recorded
def reuse_tiles(op: int, side: int, cb: Buffer, index: Index, dst: Index) -> None:
    tt.binary_dest_reuse_tiles(_binary(op, 0)[0], _named(_SIDE, side, "reuse of Dst"), cb, index, dst)


@recorded
def spread_init(dim: int, cb: Buffer) -> None:
    tt.unary_bcast_init(_SPREAD[dim] or "none", cb)


@recorded
def spread_tile(dim: int, cb: Buffer, index: Index, dst: Index) -> None:
    tt.unary_bcast(_SPREAD[dim] or "none", cb, index, dst)


@recorded
def transpose_in_place_init(wide: bool, swaps_faces: bool) -> None:
    tt.transpose_dest_init(is_32bit=wide, transpose_of_faces=swaps_faces)


@recorded
def transpose_in_place(wide: bool, swaps_faces: bool, dst: Index) -> None:
    tt.transpose_dest(dst, is_32bit=wide, transpose_of_faces=swaps_faces)


@recorded
def rows_init(block: int, full: int, cb: Buffer, cb_out: Buffer) -> None:
    tt.pack_untilize_init(cb, cb_out, block_ct_dim=block, full_ct_dim=full)


@recorded
def rows_from_buffer(block: int, full: int, cb: Buffer, tile_rows: int, cb_out: Buffer, index: Index) -> None:
    tt.pack_untilize_block(cb, tile_rows, cb_out, index, block_ct_dim=block, full_ct_dim=full)


@recorded
def rows_from_dst_init(block: int, full: int, length: int, cb_out: Buffer) -> None:
    tt.pack_untilize_dest_init(cb_out, block_ct_dim=block, full_ct_dim=full, row_num_datums=length)


@recorded
def rows_from_dst(
    block: int, full: int, length: int, cb_out: Buffer, tile_rows: int, index: Index, dst: Index
) -> None:
    tt.pack_untilize_dest(
        cb_out, tile_rows, index, dst, block_ct_dim=block, full_ct_dim=full, row_num_datums=length
    )


@recorded
def rows_through_src(block: int, cb: Buffer, tiles: int, cb_out: Buffer) -> None:
    tt.untilize_block(cb, tiles, cb_out, block_ct_dim=block)


@recorded
def reduction_init(op: int, dim: int, cb: Buffer, cb_scaler: Buffer, cb_out: Buffer) -> None:
    tt.reduce_init(_named(_POOL, op, "PoolType"), _ALONG[dim], cb, cb_scaler, cb_out)


@recorded
def reduction_tile(
    op: int, dim: int, cb: Buffer, cb_scaler: Buffer, index: Index, scaler: Index, dst: Index
) -> None:
    tt.reduce_tile(_named(_POOL, op, "PoolType"), _ALONG[dim], cb, cb_scaler, index, scaler, dst)


@recorded
def pack_next_tile(dst: Index, cb: Buffer, *ignored_page: Index) -> None:
    tt.pack_tile(dst, cb, *ignored_page)


@recorded
def pack_tile_to(dst: Index, cb: Buffer, page: Index) -> None:
    tt.pack_tile(True, dst, cb, page)


@recorded
def pack_relu(mode: int, threshold: float) -> None:
    tt.pack_relu_config(list(tt.ReluType)[mode], threshold)


@recorded
def reconfig_pairs(old_a: Buffer, new_a: Buffer, old_b: Buffer, new_b: Buffer) -> None:
    tt.reconfig_data_format(old_a, new_a, old_b, new_b)


@recorded
def pack_reconfig_pair(cb_old: Buffer, cb_new: Buffer) -> None:
    tt.pack_reconfig_data_format(cb_old, cb_new)


# With nothing of the vendor's installed, SFPU calls are the Python kernel API's. See headers.py.


def _sfpu_call(routine: Routine) -> Callable[..., None]:
    def call(approx: int, faces: int, code: int, a: Index, b: Index, c: Index, d: Index, *words: int) -> None:
        scalars = [
            as_float(word) if scalar.kind == "float" else word - (word >> 31 << 32)
            for scalar, word in zip(routine.scalars, words, strict=True)
        ]
        SFPU_CALLS[routine.call](
            *[Format.of_code(code)] * bool(routine.formats),
            *(a, b, c, d)[: len(routine.slot_names)],
            *scalars,
            vector_mode=_named(_FACES, faces, "VectorMode"),
            **({} if routine.approx is None else {"approx": bool(approx)}),
        )

    return call


for _routine in VENDOR_ROUTINES:
    recorded(_sfpu_call(_routine), name=f"own_{_routine.call}")


@recorded
def own_typecast(old: int, new: int, dst: Index) -> None:
    SFPU_CALLS["typecast_tile"](Format.of_code(old), Format.of_code(new), dst)


@recorded
def own_mask(code: int, dst: Index, dst_mask: Index) -> None:
    SFPU_CALLS["mask_tile"](dst, dst_mask, Format.of_code(code))


@recorded
def own_mask_posinf(dst: Index, dst_mask: Index) -> None:
    SFPU_CALLS["mask_posinf_tile"](dst, dst_mask)


@recorded
def own_division(dst: Index, reciprocal: int) -> None:
    SFPU_CALLS["div_unary_tile"](dst, reciprocal)


@recorded
def own_copy(dst_in: Index, dst_out: Index) -> None:
    SFPU_CALLS["copy_dest_values"](dst_in, dst_out)
