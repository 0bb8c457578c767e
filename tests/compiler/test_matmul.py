import numpy as np
import pytest

from tests.compiler.helpers import compiled, executed, recorded, run

RAGGED = {"rows": 150, "k": 170, "n": 230}


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 0.01),
        ({"precision": "tf32", "chip": "blackhole"}, 0.003),
        ({"formats": {"w": "bfp8", "y": "bfp8"}}, 0.02),
    ],
)
def test_values_depend_on_neither_grid_nor_block(options, tolerance):
    alone = run("matmul", defines=RAGGED, **options)
    assert alone.accuracy["y"].rel_rms < tolerance
    for schedule in (
        {"grid": (3, 2), "block": 2},
        {"grid": (8, 8)},
        {"grid": (1, 3), "block": 1, "depth": 1},
    ):
        other = run("matmul", defines=RAGGED, compare=False, **options, **schedule)
        np.testing.assert_array_equal(other.outputs["y"], alone.outputs["y"])


def test_short_k_blocks_are_more_accurate_in_a_16_bit_dst():
    defines = {"rows": 32, "k": 1024, "n": 32}
    short, whole = (run("matmul", defines=defines, k_block=size).accuracy["y"].rel_rms for size in (2, 32))
    assert short < whole / 2


def test_heads_that_do_not_end_on_a_tile_keep_their_own_weights():
    assert run("attention", defines={"heads": 3, "seq": 41, "d": 20}).accuracy["y"].rel_rms < 0.012


def test_weights_larger_than_l1_are_streamed():
    options = {"defines": {"rows": 96, "k": 256, "n": 256}, "overrides": {"l1.bytes": 200_000}}
    assert any("w is streamed" in note for note in compiled("matmul", **options).notes)
    assert run("matmul", **options).accuracy["y"].rel_rms < 0.01


@pytest.mark.parametrize(
    ("defines", "kind"),
    [
        ({"rows": 32, "k": 256, "n": 4096}, "1D"),
        ({"rows": 4096, "k": 256, "n": 32}, "1D"),
        ({"rows": 1024, "k": 256, "n": 1024}, "2D"),
    ],
)
def test_multicast_fills_the_chip_and_reads_each_tile_once(defines, kind):
    result = compiled("matmul", defines, grid=(8, 8))
    assert any(f"{kind} multicast on 8x8" in note for note in result.notes)
    assert executed(result, "noc_async_read_page") == 8 * (defines["rows"] + defines["n"]) // 32


def test_a_huge_matmul_records_little_and_has_large_blocks():
    result = compiled("matmul", dict.fromkeys(("rows", "k", "n"), 16384), grid=(8, 8))
    assert recorded(result) < 120
    assert any("8x8 tiles" in note for note in result.notes)
