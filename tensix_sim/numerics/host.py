"""The host's conversions between its arrays, the stored formats and bytes. They take whole tensors.

The host's arrays have the format's `dtype`: float32 for every float format, or the integer's own type.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensix_sim.numerics.codecs import CODECS, Bytes
from tensix_sim.numerics.formats import Format, Stored
from tensix_sim.numerics.layout import from_face_rows, to_face_rows


def quantize(array: ArrayLike, fmt: Format) -> NDArray[Any]:
    """The values as the host stores them. Blocks run along the last axis, and integers wrap round."""
    return CODECS[fmt].quantize(np.asarray(array))


def host_encode(tiles: NDArray[Any], fmt: Format) -> Stored:
    """The tiles as the host writes them to the card."""
    return CODECS[fmt].encode(tiles)


def host_decode(stored: Stored, fmt: Format) -> NDArray[Any]:
    """The values that the host reads back from the card."""
    return CODECS[fmt].decode(stored)


def to_bytes(stored: Stored, fmt: Format) -> Bytes:
    """Shape (N, tile_bytes): each tile as it lies in L1."""
    if fmt.is_block:
        return stored.copy()
    return CODECS[fmt].lanes_to_bytes(to_face_rows(stored)).reshape(-1, fmt.tile_bytes)


def from_bytes(data: Bytes, fmt: Format) -> Stored:
    """The inverse of `to_bytes`."""
    pages = np.array(data, np.uint8, order="C").reshape(-1, fmt.tile_bytes)
    return pages if fmt.is_block else from_face_rows(CODECS[fmt].lanes_from_bytes(pages))


def elements_to_bytes(array: ArrayLike, fmt: Format) -> Bytes:
    """The host's values as row-major data: the last axis becomes the bytes of its elements."""
    return CODECS[fmt].lanes_to_bytes(host_encode(np.atleast_1d(array), fmt))


def elements_from_bytes(data: Bytes, fmt: Format) -> NDArray[Any]:
    """The inverse of `elements_to_bytes`."""
    return host_decode(CODECS[fmt].lanes_from_bytes(np.array(data, np.uint8, order="C")), fmt)
