"""The loops that kernels share. Each records its body once or twice, however long it runs."""

from collections.abc import Callable, Iterator

from tensix_sim import metal as tt
from tensix_sim.numerics import ceil_div


def counted(count: int) -> Iterator[tt.Index]:
    """`tt.loop`, without the loop for a single turn."""
    if count == 1:
        yield 0
    elif count:
        yield from tt.loop(count)


def blocks(count: int, size: int) -> Iterator[tuple[tt.Index, int]]:
    """The start and the size of each block of `count` things: the full ones, then what is left."""
    full, rest = divmod(count, size)
    for block in counted(full):
        yield block * size, size
    if rest:
        yield full * size, rest


def subblocks(height: int, width: int, slots: int) -> Iterator[tuple[tt.Index, int, tt.Index, int]]:
    """The row, height, column and width of each part of a block of products that Dst takes at once.

    They are the fewest parts that will do, and among those the thinnest, which hold one side in Src.
    """

    def cost(shape: tuple[int, int]) -> tuple[int, int, int]:
        down, across = ceil_div(height, shape[0]), ceil_div(width, shape[1])
        return down * across, min(shape), shape[0] * shape[1]

    shapes = [(h, w) for h in range(1, min(height, slots) + 1) for w in range(1, min(width, slots // h) + 1)]
    most_rows, most_columns = min(shapes, key=cost)
    for row, rows in blocks(height, most_rows):
        for column, columns in blocks(width, most_columns):
            yield row, rows, column, columns


def read_tiles(
    cb: tt.CircularBuffer, tensor: tt.Tensor, count: int, page: Callable[[tt.Index], tt.Index]
) -> None:
    """Starts to read `count` tiles into the pages reserved in `cb`."""
    address = tt.get_write_ptr(cb)
    for tile in counted(count):
        tt.noc_async_read_page(page(tile), tensor, address + tile * cb.page_bytes)


def read_block(
    tensor: tt.Tensor,
    address: tt.Index,
    rows: int,
    columns: int,
    page: Callable[[tt.Index, tt.Index], tt.Index],
) -> None:
    """Starts to read a block of tiles to `address`, row by row."""
    for row in counted(rows):
        for column in counted(columns):
            place = address + (row * columns + column) * tensor.format.tile_bytes
            tt.noc_async_read_page(page(row, column), tensor, place)


def hand_to_packer() -> None:
    tt.tile_regs_commit()
    tt.tile_regs_wait()
