"""Custom SFPU calls: what row programs need and Metalium lacks, as a kernel's author would add it."""

from collections.abc import Container

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.metal.sfpu import record_sfpu, sfpu_init
from tensix_sim.metal.symbol import Index, as_int
from tensix_sim.numerics import TILE


def _among(value: int, choices: Container[int], what: str) -> int:
    if as_int(value, what) not in choices:
        raise bad_input("bad-argument", f"{what} cannot be {value}")
    return value


def fill_padding_tile(dst: Index, rows: int, cols: int, value: float = 0.0) -> None:
    """Put `value` everywhere in slot `dst` but its first `rows` x `cols`. It needs no mask tile."""
    sizes = (_among(size, range(TILE + 1), "a size within a tile") for size in (rows, cols))
    record_sfpu("fill_padding_tile", "fill_padding", (dst,), dst, (*sizes, value))


def bcast_col_tile(dst: Index) -> None:
    """Spread column 0 of slot `dst` over the tile."""
    record_sfpu("bcast_col_tile", "bcast_col", (dst,), dst)


def lane_add_tile(dst_lanes: Index, dst_x: Index, dst_out: Index) -> None:
    """Add the left half of `dst_x`, then its right half, to the 16 lanes in the left half of `dst_lanes`."""
    record_sfpu("lane_add_tile", "lane_add", (dst_lanes, dst_x), dst_out)


def lane_total_tile(dst: Index) -> None:
    """Add each row's 16 lanes in adjacent pairs, four times over, into column 0."""
    record_sfpu("lane_total_tile", "lane_total", (dst,), dst)


def row_max_tile(dst: Index) -> None:
    """Put each row's largest element in column 0, with all of its bits."""
    record_sfpu("row_max_tile", "row_max", (dst,), dst)


def match_tile(dst_x: Index, dst_peak: Index, dst_out: Index, first: Index) -> None:
    """Store minus the column's number, counted from `first`, where x reaches the peak, or else -2^32."""
    record_sfpu("match_tile", "match", (dst_x, dst_peak), dst_out, (first,))


def add_even_tile(dst_a: Index, dst_b: Index, dst_out: Index, *, vector_mode: str = "rc") -> None:
    """Store the sum in `dst_out`, rounded to Dst's width with ties to even, and so without bias."""
    record_sfpu("add_even_tile", "add_even", (dst_a, dst_b), dst_out, vector_mode=vector_mode)


def butterfly_tile(dst: Index, stride: int) -> None:
    """Replace each pair (x, y) of columns that are `stride` apart by (x + y, x - y), ties to even."""
    stride = _among(stride, (1, 2, 4, 8, 16), "a butterfly's stride, a power of two below 32,")
    record_sfpu("butterfly_tile", "butterfly", (dst,), dst, (stride,))


def splice_tile(dst_a: Index, dst_b: Index, dst_out: Index, start: int, count: int) -> None:
    """Store `count` columns of `dst_a`, from `start` on, and after them the first columns of `dst_b`."""
    start = _among(start, range(TILE), "the first column of a splice")
    count = _among(count, range(TILE - start + 1), "the number of columns of a splice")
    record_sfpu("splice_tile", "splice", (dst_a, dst_b), dst_out, (start, count))


def stretch_tile(dst: Index, half: Index) -> None:
    """Fill slot `dst` with its left half (an even `half`) or its right half (odd), each column twice."""
    record_sfpu("stretch_tile", "stretch", (dst,), dst, (half % 2,))


def turn_pairs_tile(dst: Index) -> None:
    """Replace each pair (x, y) of adjacent columns by (-y, x): a quarter turn."""
    record_sfpu("turn_pairs_tile", "turn_pairs", (dst,), dst)


def scale_tile(dst: Index, power: int) -> None:
    """Multiply by 2^`power` by changing the exponent, which never rounds."""
    record_sfpu("scale_tile", "scale", (dst,), dst, (_among(power, range(-255, 256), "the power"),))


def codes_tile(dst_x: Index, dst_factor: Index, dst_out: Index) -> None:
    """Store x * factor as a whole number in -127..127, ties to even; 0 for a NaN or an infinite factor."""
    record_sfpu("codes_tile", "codes", (dst_x, dst_factor), dst_out)


def codes_unary_tile(dst: Index, factor: float) -> None:
    """`codes_tile` with a constant factor."""
    record_sfpu("codes_unary_tile", "codes_scalar", (dst,), dst, (factor,))


fill_padding_tile_init = sfpu_init("fill_padding_tile")
bcast_col_tile_init = sfpu_init("bcast_col_tile")
lane_add_tile_init = sfpu_init("lane_add_tile")
lane_total_tile_init = sfpu_init("lane_total_tile")
row_max_tile_init = sfpu_init("row_max_tile")
match_tile_init = sfpu_init("match_tile")
add_even_tile_init = sfpu_init("add_even_tile")
butterfly_tile_init = sfpu_init("butterfly_tile")
splice_tile_init = sfpu_init("splice_tile")
stretch_tile_init = sfpu_init("stretch_tile")
turn_pairs_tile_init = sfpu_init("turn_pairs_tile")
scale_tile_init = sfpu_init("scale_tile")
codes_tile_init = sfpu_init("codes_tile")
codes_unary_tile_init = sfpu_init("codes_unary_tile")
