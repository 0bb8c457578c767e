"""Tilize and untilize: between tiles and row-major data, in bands of 32 rows.

The `_block` calls take and hand on their own Dst sections, so the caller must hold none.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.expr import constant
from tensix_sim.machine.instructions import (
    MATH,
    PACK,
    UNPACK,
    Acquire,
    Commit,
    DstWait,
    Init,
    Operand,
    Operation,
    Pack,
    PackMode,
    Release,
    Rows,
    Unpack,
)
from tensix_sim.metal import configure
from tensix_sim.metal.buffers import CircularBuffer, own_buffer
from tensix_sim.metal.naming import calls_of, templated
from tensix_sim.metal.options import block_of, stated
from tensix_sim.metal.recorder import Recorder, compute_kernel
from tensix_sim.metal.symbol import Index, as_index, as_int
from tensix_sim.numerics import TILE

Buffer = CircularBuffer
_FAST_SECTION = 4  # tiles; the most that fit whatever Dst's width


def _recorder(call: str, *buffers: Buffer) -> Recorder:
    recorder = compute_kernel(call)
    for cb in buffers:
        own_buffer(recorder, cb)
    return recorder


def _width(tiles: int, what: str) -> int:
    if not block_of(tiles, what):
        raise bad_input("bad-argument", f"{what} is a number of tiles, and cannot be {tiles}")
    return as_int(tiles, what)


@contextmanager
def _section(recorder: Recorder, call: str) -> Iterator[None]:
    recorder.emit(Acquire(call), MATH)
    recorder.emit(DstWait(call), PACK)
    yield
    recorder.emit(Commit(call), MATH)
    recorder.emit(Release(call), PACK)


def _tilize_init(name: str, cb: Buffer, block: int, cb_out: Buffer) -> None:
    recorder = _recorder(name, cb, cb_out)
    recorder.emit(Init(name, "fpu", name, stated=stated(block=_width(block, "`block`"))), UNPACK, MATH)
    recorder.emit(PackMode(name, "tilize", True), UNPACK)
    recorder.emit(PackMode(name, "untilize", None), PACK)


def _tilize(
    call: str, cb: Buffer, block: int, cb_out: Buffer, index: Index, index_out: Index, fast: bool
) -> None:
    recorder, block = _recorder(call, cb, cb_out), _width(block, "`block`")
    operation = Operation("copy", call.replace("block", "init"), direct=cb.bypasses_src and not fast)
    index, index_out = as_index(index, "`input_tile_index`"), as_index(index_out, "`output_tile_index`")
    start = (index // block * block * TILE + index % block) * TILE
    at_once = _FAST_SECTION if fast else 1
    for first in range(0, block, at_once):
        with _section(recorder, call):
            for slot, tile in enumerate(range(first, min(first + at_once, block))):
                rows = Rows(recorder.expr(start + tile * TILE, "the tile index"), block * TILE)
                recorder.emit_fpu(Unpack(call, operation, Operand(cb, constant(0), rows=rows), None), slot)
                page = recorder.expr(index_out + tile, "the output's tile index")
                recorder.emit(Pack(call, constant(slot), cb_out, page), PACK)


def tilize_init(cb: Buffer, block: int, cb_out: Buffer) -> None:
    """Set up for `tilize_block` on rows of `block` tiles. The unpacker reads rows until `tilize_uninit`."""
    _tilize_init("tilize_init", cb, block, cb_out)


def tilize_init_short_with_dt(cb_old: Buffer, cb: Buffer, block: int, cb_out: Buffer) -> None:
    """`reconfig_data_format_srca` and `tilize_init` together."""
    configure.reconfig_data_format_srca(cb_old, cb)
    tilize_init(cb, block, cb_out)


def tilize_block(
    cb: Buffer, block: int, cb_out: Buffer, input_tile_index: Index = 0, output_tile_index: Index = 0
) -> None:
    """Turn 32 rows of `32 * block` elements into `block` tiles, from reserved page `output_tile_index` on."""
    _tilize("tilize_block", cb, block, cb_out, input_tile_index, output_tile_index, fast=False)


def tilize_uninit(cb: Buffer, cb_out: Buffer) -> None:
    """Make the unpacker read tiles again."""
    _recorder("tilize_uninit", cb, cb_out).emit(PackMode("tilize_uninit", "tilize", None), UNPACK)


def fast_tilize_init(cb: Buffer, block: int, cb_out: Buffer) -> None:
    """Set up for `fast_tilize_block`, until `fast_tilize_uninit`."""
    _tilize_init("fast_tilize_init", cb, block, cb_out)


def fast_tilize_init_with_dt(cb: Buffer, block: int, cb_out: Buffer) -> None:
    """`reconfig_data_format` to `cb`'s format and `fast_tilize_init` together."""
    configure.reconfig_data_format(cb, cb)
    fast_tilize_init(cb, block, cb_out)


def fast_tilize_block(
    cb: Buffer, block: int, cb_out: Buffer, input_tile_index: Index = 0, output_tile_index: Index = 0
) -> None:
    """`tilize_block` with several tiles to a section. It always goes through Src, which cuts fp32 short."""
    _tilize("fast_tilize_block", cb, block, cb_out, input_tile_index, output_tile_index, fast=True)


def fast_tilize_uninit(cb: Buffer, cb_out: Buffer, block: int) -> None:
    """Make the unpacker read tiles again."""
    _width(block, "`block`")
    _recorder("fast_tilize_uninit", cb, cb_out).emit(PackMode("fast_tilize_uninit", "tilize", None), UNPACK)


def _shape(block_ct_dim: int, full_ct_dim: int | None, row_num_datums: int = TILE) -> tuple[int, int]:
    """The elements of a row that one call packs, and those of the whole row."""
    block = _width(block_ct_dim, "`block_ct_dim`")
    full = block if full_ct_dim is None else _width(full_ct_dim, "`full_ct_dim`")
    if full % block:
        raise bad_input("bad-argument", f"block_ct_dim={block} does not divide full_ct_dim={full}")
    if (columns := as_int(row_num_datums, "`row_num_datums`")) == TILE:
        return block * TILE, full * TILE
    if full > 1 or not 0 < columns < TILE:
        raise bad_input("bad-argument", "a narrow row is 1 to 31 elements of a single tile")
    return columns, columns


@templated("block_ct_dim", "full_ct_dim")
def pack_untilize_dest_init(
    cb_out: Buffer, *, block_ct_dim: int = 8, full_ct_dim: int | None = None, row_num_datums: int = TILE
) -> None:
    """Latch `cb_out`'s format, and make the packer write rows until `pack_untilize_uninit`."""
    configure.pack_reconfig_data_format(cb_out)
    mode = PackMode("pack_untilize_dest_init", "untilize", _shape(block_ct_dim, full_ct_dim, row_num_datums))
    compute_kernel(mode.call).emit(mode, PACK)


@templated("block_ct_dim", "full_ct_dim")
def pack_untilize_init(
    cb: Buffer, cb_out: Buffer, *, block_ct_dim: int = 8, full_ct_dim: int | None = None
) -> None:
    """Set up for `pack_untilize_block`: `copy_init` and `pack_untilize_dest_init` together."""
    configure.copy_init(cb)
    pack_untilize_dest_init(cb_out, block_ct_dim=block_ct_dim, full_ct_dim=full_ct_dim)


def _pack_rows(call: str, dst: Index, cb: Buffer, page: int, block: Index, shape: tuple[int, int]) -> None:
    recorder, (width, pitch) = _recorder(call, cb), shape
    rows = Rows(recorder.expr(as_index(block, "`block_c_index`") * width, "`block_c_index`"), pitch, width)
    recorder.emit(Pack(call, recorder.expr(dst, "the Dst slot"), cb, constant(page), rows=rows), PACK)


@templated("block_ct_dim", "full_ct_dim")
def pack_untilize_dest(
    cb_out: Buffer,
    block_rt_dim: int = 1,
    block_c_index: Index = 0,
    tile_dst_rt_offset: Index = 0,
    *,
    block_ct_dim: int = 8,
    full_ct_dim: int | None = None,
    row_num_datums: int = TILE,
    tile_dst_ct_offset: Index = 0,
) -> None:
    """Write `block_rt_dim` x `block_ct_dim` slots as block `block_c_index` of rows of `full_ct_dim`."""
    shape = _shape(block_ct_dim, full_ct_dim, row_num_datums)
    first = as_index(tile_dst_ct_offset, "the Dst slot") + as_index(tile_dst_rt_offset, "the Dst slot")
    for band in block_of(block_rt_dim, "`block_rt_dim`"):
        dst = first + band * block_ct_dim
        _pack_rows(
            "pack_untilize_dest", dst, cb_out, band * (full_ct_dim or block_ct_dim), block_c_index, shape
        )


@templated("block_ct_dim", "full_ct_dim")
def pack_untilize_block(
    cb: Buffer,
    block_rt_dim: int,
    cb_out: Buffer,
    block_c_index: Index = 0,
    *,
    block_ct_dim: int = 8,
    full_ct_dim: int | None = None,
) -> None:
    """Write the front `block_ct_dim` tiles of `cb` as block `block_c_index` of rows `full_ct_dim` tiles wide.

    As on the chip, each of `block_rt_dim` repeats takes the same tiles to the same place.
    """
    call, shape = "pack_untilize_block", _shape(block_ct_dim, full_ct_dim)
    recorder = _recorder(call, cb, cb_out)
    operation = Operation("copy", "copy_init", direct=cb.bypasses_src)
    for _ in block_of(block_rt_dim, "`block_rt_dim`"):
        with _section(recorder, call):
            for tile in range(block_ct_dim):
                recorder.emit_fpu(Unpack(call, operation, Operand(cb, constant(tile)), None), tile)
            _pack_rows(call, 0, cb_out, 0, block_c_index, shape)


def pack_untilize_uninit(cb_out: Buffer) -> None:
    """Make the packer write tiles again, in `cb_out`'s format."""
    configure.pack_reconfig_data_format(cb_out)
    compute_kernel("pack_untilize_uninit").emit(PackMode("pack_untilize_uninit", "untilize", None), PACK)


def untilize_init(cb: Buffer) -> None:
    """Set up for `untilize_block`."""
    _recorder("untilize_init", cb).emit(Init("untilize_init", "fpu", "untilize_init"), UNPACK, MATH)


@templated("block_ct_dim")
def untilize_block(cb: Buffer, full_ct_dim: int, cb_out: Buffer, *, block_ct_dim: int = 1) -> None:
    """The older untilize, through Src, of the front `full_ct_dim` tiles into the next reserved pages."""
    call, (_, pitch) = "untilize_block", _shape(block_ct_dim, full_ct_dim)
    recorder, operation = _recorder(call, cb, cb_out), Operation("copy", "untilize_init")
    page = cb_out.page_bytes // cb_out.format.element_bytes
    for first in range(0, full_ct_dim, block_ct_dim):
        with _section(recorder, call):
            for slot, tile in enumerate(range(first, first + block_ct_dim)):
                recorder.emit_fpu(Unpack(call, operation, Operand(cb, constant(tile)), None), slot)
                rows = Rows(constant(tile * (TILE - page)), pitch)  # each pack moves on by a page
                recorder.emit(Pack(call, constant(slot), cb_out, None, rows=rows), PACK)


def untilize_uninit(cb: Buffer) -> None:
    """End a run of `untilize_block`. The next operation needs its own init either way."""
    _recorder("untilize_uninit", cb)


__all__ = calls_of(__name__)
