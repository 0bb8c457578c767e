"""The loops that kernels share. Each records its body once or twice, however long it runs."""

from collections.abc import Callable, Iterator

from tensix_sim import metal as tt


def counted(count: int) -> Iterator[tt.Index]:
    """`tt.loop`, without the loop for a single turn."""
    if count == 1:
        yield 0
    else:
        yield from tt.loop(count)


def blocks(count: int, size: int) -> Iterator[tuple[tt.Index, int]]:
    """The start and the size of each block of `count` things: the full ones, then what is left."""
    full, rest = divmod(count, size)
    for block in counted(full):
        yield block * size, size
    if rest:
        yield full * size, rest


def read_tiles(
    cb: tt.CircularBuffer, tensor: tt.Tensor, count: int, page: Callable[[tt.Index], tt.Index]
) -> None:
    """Starts to read `count` tiles into the pages reserved in `cb`."""
    address = tt.get_write_ptr(cb)
    for tile in counted(count):
        tt.noc_async_read_page(page(tile), tensor, address + tile * cb.page_bytes)


def hand_to_packer() -> None:
    tt.tile_regs_commit()
    tt.tile_regs_wait()
