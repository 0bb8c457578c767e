"""Sets of bytes within one page, as integers with a bit for each byte."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import FACE, TILE, Format

Span = int
WHOLE: Span = -1


def span(start: int, size: int, page_bytes: int) -> Span:
    return WHOLE if size >= page_bytes else (1 << size) - 1 << start


def joined(one: Span, other: Span, page_bytes: int) -> Span:
    both = one | other
    return WHOLE if both == (1 << page_bytes) - 1 else both


def moved(part: Span, size: int, by: int, new_size: int) -> Span:
    """The same bytes, in a page of `new_size` that begins `by` bytes earlier."""
    part &= (1 << size) - 1
    return joined((part << by if by >= 0 else part >> -by) & (1 << new_size) - 1, 0, new_size)


def first_byte(part: Span) -> int:
    return (part & -part).bit_length() - 1


@cache
def holding(fmt: Format, rows: int, cols: int, row_step: int = 1) -> Span:
    """The bytes that hold every `row_step`th of a tile's first `rows`, up to column `cols`."""
    elements = np.zeros((TILE, TILE), bool)
    elements[:rows:row_step, :cols] = True
    face_rows = elements.reshape(2, FACE, 2, FACE).swapaxes(1, 2).reshape(-1, FACE)
    # A block format begins with one exponent for each row of a face.
    exponents = face_rows[: None if fmt.is_block else 0].any(axis=1)
    bits = face_rows.repeat((fmt.tile_bytes - exponents.size) * 8 // elements.size)
    return _packed(np.concatenate([exponents, bits.reshape(-1, 8).any(axis=1)]))


def _packed(flags: NDArray[np.bool_]) -> Span:
    return WHOLE if flags.all() else int.from_bytes(np.packbits(flags, bitorder="little"), "little")
