"""Tiles from rows of L1, and back. The rows are bytes, so their padding is no longer known to be such."""

from collections.abc import Sequence

import numpy as np

from tensix_sim.machine.memory import Space
from tensix_sim.machine.values.handles import Evaluator, Tile, gather
from tensix_sim.numerics import FACE, TILE, Format, to_bytes


def read_tile(l1: Space, evaluator: Evaluator, address: int, starts: range, fmt: Format) -> Tile:
    """The tile whose rows begin at `address` plus each of `starts`."""
    size = TILE * fmt.element_bytes
    data = l1.read(address + starts[0], starts[-1] - starts[0] + size)
    rows = np.ndarray((TILE, size), np.uint8, data, strides=(starts.step, 1))
    return evaluator.decode(rows.reshape(2, FACE, 2, -1).swapaxes(1, 2).tobytes(), fmt)


def write_rows(
    l1: Space, evaluator: Evaluator, address: int, starts: range, size: int, tiles: Sequence[Tile]
) -> None:
    """Write the first `size` bytes of each row of `tiles`, taken side by side."""
    fmt = tiles[0].format
    assert fmt
    if evaluator.computes:
        evaluator.flush()
        pages = to_bytes(gather(list(tiles)), fmt)
    else:
        pages = np.frombuffer(b"".join(tile.raw or b"" for tile in tiles), np.uint8)
    rows = pages.reshape(len(tiles), 2, 2, FACE, -1).transpose(1, 3, 0, 2, 4).reshape(TILE, -1)[:, :size]
    if size == starts.step:
        l1.write(address + starts[0], rows.tobytes())
        return
    for start, row in zip(starts, rows, strict=True):
        l1.write(address + start, row.tobytes())
