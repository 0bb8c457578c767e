"""The host's conversions between float32 and the stored formats."""

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics.formats import Format, Stored, Tiles


def quantize(array: NDArray[np.float32], fmt: Format) -> NDArray[np.float32]:
    x = np.array(array, np.float32, order="C", ndmin=1)
    if fmt == Format.FP32:
        return x
    u = x.view(np.uint32)
    if fmt == Format.BF16:
        return (
            np.where(np.isnan(x), 0x7FC00000, (u + 0x7FFF + (u >> 16 & 1)) & 0xFFFF0000)
            .astype(np.uint32)
            .view(np.float32)
        )
    cols = x.shape[-1]
    u = np.pad(u, [(0, 0)] * (x.ndim - 1) + [(0, -cols % 16)]).astype(np.int64)
    b = u.reshape(-1, 16)
    e = b >> 23 & 255
    top = e.max(1, keepdims=True)
    t = np.where(e > 0, b & 0x7FFFFF | 0x800000, 0) >> np.minimum(top - e, 40)
    n = fmt.fraction_bits
    m = np.minimum(np.rint(t / 2.0 ** (23 - n)), 2 ** (n + 1) - 1)
    v = np.ldexp(np.where(b >> 31, -m, m) + 0.0, top - 127 - n)
    return v.astype(np.float32).reshape(u.shape)[..., :cols]


def host_encode(tiles: Tiles, fmt: Format) -> Stored:
    return quantize(tiles, fmt)


def host_decode(stored: Stored, fmt: Format) -> Tiles:
    return stored
