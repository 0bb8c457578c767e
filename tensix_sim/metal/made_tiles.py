"""Tiles that a reader or writer makes in L1 with its own stores: scalers and masks."""

import numpy as np
from numpy.typing import ArrayLike

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.instructions import StoreTile
from tensix_sim.metal.buffers import CircularBuffer, cb_push_back, cb_reserve_back, get_write_ptr
from tensix_sim.metal.naming import calls_of
from tensix_sim.metal.recorder import movement_kernel
from tensix_sim.metal.scalars import from_bits, is_raw
from tensix_sim.metal.symbol import Index
from tensix_sim.numerics import FACE, TILE

_WORD_BYTES = 4
_CALLS_PER_TILE = 8  # towards the recording limit, which bounds memory


def _store(call: str, address: Index, values: ArrayLike, elements: int | None) -> None:
    """Store the whole tile, or clear the page and store only `elements` of it."""
    recorder = movement_kernel(call)
    tile = np.asarray(values, dtype=np.float32)
    if tile.shape != (TILE, TILE):
        raise bad_input("bad-argument", f"{call} takes a 32x32 array, not one of shape {tile.shape}")
    recorder.calls += _CALLS_PER_TILE
    local = recorder.expr(address, "the L1 address")
    first = local.at(recorder.first_values)
    for cb in recorder.program.buffers:
        if 0 <= first - cb.address < cb.pages * cb.page_bytes:
            words = cb.page_bytes * (elements or TILE * TILE) // (TILE * TILE * _WORD_BYTES)
            recorder.emit(StoreTile(call, local, cb.format, tile.tobytes(), words, elements is not None))
            return
    raise bad_input("bad-argument", f"address {first:#x} is in no buffer", "start from get_write_ptr(cb)")


def l1_write_tile(address: Index, array: ArrayLike) -> None:
    """Store a 32x32 `array` at `address`, rounded to the format of the buffer there, word by word."""
    _store("l1_write_tile", address, array, None)


def _generate(call: str, cb: CircularBuffer, tile: ArrayLike, elements: int | None) -> None:
    movement_kernel(call)
    cb_reserve_back(cb, 1)
    _store(call, get_write_ptr(cb), tile, elements)
    cb_push_back(cb, 1)


def _halves(value: float, what: str) -> tuple[float, float]:
    """The lower and the upper bf16 of a word. A small integer keeps its bits, for the run to report."""
    if is_raw(value) and not -(1 << 16) < value < 1 << 16:
        return from_bits(value, what, 0xFFFF, 16), from_bits(value, what, 0xFFFF0000)
    return (from_bits(value, what),) * 2


def generate_reduce_scaler(cb: CircularBuffer, value: float) -> None:
    """Reserve, fill and push a scaler for `reduce_tile`: `value` in the first row of all four faces.

    An integer is two bf16 values in one word, as Metalium takes it.
    """
    tile = np.zeros((TILE, TILE), np.float32)
    tile[::FACE, 0::2], tile[::FACE, 1::2] = _halves(value, "`value` of generate_reduce_scaler")
    _generate("generate_reduce_scaler", cb, tile, 2 * TILE)


def generate_bcast_col_scalar(cb: CircularBuffer, value: float) -> None:
    """Reserve, fill and push a tile with `value` down column 0, for column broadcasts.

    Of an integer, the upper half is the bf16 value, as Metalium takes it.
    """
    tile = np.zeros((TILE, TILE), np.float32)
    tile[:, 0] = _halves(value, "`value` of generate_bcast_col_scalar")[1]
    _generate("generate_bcast_col_scalar", cb, tile, 2 * TILE)


def generate_padding_mask(
    cb: CircularBuffer,
    *,
    rows: int = TILE,
    cols: int = TILE,
    real: float = 1.0,
    padding: float = 0.0,
    as_scaler: bool = False,
) -> None:
    """Reserve, fill and push a tile that is `real` in its first `rows` x `cols` and `padding` elsewhere.

    The defaults suit `mask_tile` or a multiply; `real=0, padding=-inf` gives a mask to add before a max.
    With `as_scaler` only the first row of each face is stored, which is all that `reduce_tile` reads.
    """
    tile = np.full((TILE, TILE), padding, np.float32)
    tile[:rows, :cols] = real
    if as_scaler:
        tile[np.arange(TILE) % FACE > 0] = 0
    _generate("generate_padding_mask", cb, tile, 2 * TILE if as_scaler else None)


__all__ = calls_of(__name__)
