"""Many ranges of bytes at once, in DRAM banks and in the L1 of cores."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tensix_sim.checks.executions import Numbers
from tensix_sim.checks.spans import Span, span
from tensix_sim.checks.tile_map import Tiles, grouped
from tensix_sim.machine.placement import Home, Placement

FIRST_CORE, _ROW = 1 << 16, 1 << 8


class Ranges(NamedTuple):
    homes: Numbers  # as `home_code` gives them
    starts: Numbers
    ends: Numbers


def home_code(home: Home) -> int:
    return home if isinstance(home, int) else FIRST_CORE + home[1] * _ROW + home[0]


def core_codes(x: Numbers, y: Numbers) -> Numbers:
    return FIRST_CORE + y * _ROW + x


def place_of(code: int) -> tuple[int, int]:
    y, x = divmod(code - FIRST_CORE, _ROW)
    return x, y


def home_codes(placement: Placement) -> Numbers:
    """They ascend."""
    return np.array([home_code(home) for home in placement.homes], np.int64)


def of_pages(placement: Placement, pages: Numbers, offsets: Numbers | int, sizes: Numbers | int) -> Ranges:
    homes, addresses = placement.locate(pages)
    return Ranges(
        home_codes(placement).take(homes, mode="clip"), addresses + offsets, addresses + offsets + sizes
    )


def pages_in(placement: Placement, ranges: Ranges) -> Iterator[tuple[Span, Tiles]]:
    """The tensor's pages that the ranges meet, with the bytes of each."""
    codes, stride, size = home_codes(placement), placement.stride, placement.tensor.page_bytes
    starts, ends = (np.clip(each - placement.address, 0, placement.size) for each in ranges[1:])
    meets = (starts < ends) & np.isin(ranges.homes, codes)
    starts, ends, homes = starts[meets], ends[meets], np.searchsorted(codes, ranges.homes[meets])
    counts = (ends - 1) // stride - starts // stride + 1
    slots = np.repeat(starts // stride - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
    low, high = (np.clip(np.repeat(each, counts) - slots * stride, 0, size) for each in (starts, ends))
    pages = placement.page_in(np.repeat(homes, counts), slots)
    real = (pages >= 0) & (low < high)
    for extent, alike in grouped((low * (size + 1) + high - low)[real], pages[real]):
        yield span(*divmod(extent, size + 1), size), alike
