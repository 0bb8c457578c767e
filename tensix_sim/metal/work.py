"""Sharing work between cores."""

from tensix_sim.base.diagnostics import bad_input

_MOST_CORES = 1 << 16


def split_work_to_cores(grid: tuple[int, int], units: int, *, row_wise: bool = True) -> list[range]:
    """Split `units` as ttnn does: contiguous runs, the first cores taking one more if it is uneven.

    The result is indexed by `core.index`; a core with no work has an empty range. Cores are taken along
    rows, or with `row_wise=False` down columns.
    """
    width, height = grid
    if min(width, height) < 1 or width * height > _MOST_CORES or units < 0:
        raise bad_input("bad-size", f"cannot split {units} units of work over a {width}x{height} grid")
    each, extra = divmod(units, width * height)
    shares = []
    for index in range(width * height):
        rank = index if row_wise else index % width * height + index // width
        start = rank * each + min(rank, extra)
        shares.append(range(start, start + each + (rank < extra)))
    return shares
