"""The host's conversions between float32 and the stored formats. They take whole tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import bits, blocks, kernel
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import FACE, TILE, Format, Stored, Tiles
from tensix_sim.numerics.layout import from_face_rows, to_face_rows

_TILES_AT_ONCE = 64


def quantize(array: NDArray[np.float32], fmt: Format) -> NDArray[np.float32]:
    """The values as the host stores them. Blocks run along the last axis."""
    values = np.asarray(array, np.float32)
    if fmt == Format.FP32 or not values.size:
        return values.copy()
    cols = values.shape[-1] if values.ndim else 1
    rows = values.reshape(-1, cols) if fmt.is_block else values.reshape(1, -1)
    padded = np.pad(rows, ((0, 0), (0, -rows.shape[1] % FACE))) if rows.shape[1] % FACE else rows
    (rounded,) = kernel.run(_round_trip, bits.words(padded).reshape(-1, 1, FACE), fmt=fmt)
    unpadded = bits.floats(rounded).reshape(padded.shape)[:, : rows.shape[1]]
    return np.ascontiguousarray(unpadded).reshape(values.shape)


def _round_trip(x: Words, fmt: Format) -> tuple[Words]:
    if fmt.is_block:
        return blocks.decode(*blocks.encode_as_host(x, fmt), fmt, unpacker=False)
    return (bits.nearest_bf16(x),)


def host_encode(tiles: Tiles, fmt: Format) -> Stored:
    """The tiles as the host writes them to the card."""
    if not fmt.is_block:
        return quantize(tiles, fmt)

    def encode(part: Tiles) -> Stored:
        shared, codes = kernel.run(blocks.encode_as_host, to_face_rows(bits.words(part)), fmt=fmt)
        return blocks.join(shared, codes, fmt)

    return _in_parts(encode, tiles, np.empty((len(tiles), fmt.tile_bytes), np.uint8))


def host_decode(stored: Stored, fmt: Format) -> Tiles:
    """The values that the host reads back from the card."""
    if not fmt.is_block:
        return stored

    def decode(part: Stored) -> Tiles:
        (rows,) = kernel.run(blocks.decode, *blocks.split(part, fmt), fmt=fmt, unpacker=False)
        return bits.floats(from_face_rows(rows))

    return _in_parts(decode, stored, np.empty((len(stored), TILE, TILE), np.float32))


def _in_parts(convert: Callable[[Stored], Stored], source: Stored, target: NDArray[Any]) -> NDArray[Any]:
    for start in range(0, len(source), _TILES_AT_ONCE):
        target[start : start + _TILES_AT_ONCE] = convert(source[start : start + _TILES_AT_ONCE])
    return target
