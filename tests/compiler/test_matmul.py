import numpy as np
import pytest

from tensix_sim import isa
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


def linear(rows, k, n, after="", fidelity="", out="bf16"):
    """`x @ w`, and then `after`, which has a bias in v1, a residual in v2 and a scalar for each row in s0."""
    lines = [
        f".input x bf16 [{rows}, {k}] | .input w bfp8 [{k}, {n}] default=weight | .input b bf16 [{n}]",
        f".input r bf16 [{rows}, {n}] | .input c bf16 [{rows}, 1] | .output y {out} [{rows}, {n}]",
        f"load v0, x | load v1, b | load v2, r | load s0, c | matmul.put v0, v0, w{fidelity}",
        f"{after} | store y, v0",
    ]
    return isa.assemble("\n".join(lines).replace("|", "\n"), "test.tasm")


EPILOGUES = {
    "bias": "vec.add v0, v0, v1",
    "bias, activation, residual": "vec.add v0, v0, v1 | map.silu v0, v0 | vec.add v0, v2, v0",
    "relu": "map.relu v0, v0",
    "bias, relu": "vec.add v0, v0, v1 | map.relu v0, v0",
    "scalar": "vecscalar.mul v0, v0, s0",
    "square": "vec.mul v0, v0, v0",
}


@pytest.mark.parametrize(("after", "precision"), [*((name, "bf16") for name in EPILOGUES), ("bias", "fp32")])
def test_what_follows_a_matmul_runs_in_its_launch(after, precision):
    program = linear(150, 170, 100, EPILOGUES[after])
    alone = run(program, precision=precision)
    assert len(alone.summary.launches) == 1
    assert alone.accuracy["y"].rel_rms < 0.012
    for schedule in ({"grid": (2, 2), "block": 1}, {"grid": (1, 2), "block": 2}, {"grid": (3, 1)}):
        other = run(program, precision=precision, compare=False, **schedule)
        np.testing.assert_array_equal(other.outputs["y"], alone.outputs["y"])


def test_a_fused_bias_gives_the_bits_of_a_launch_of_its_own():
    fused, apart = (run(linear(70, 170, 100, EPILOGUES["bias"]), fuse=flag) for flag in (True, False))
    assert len(apart.summary.launches) == 2
    np.testing.assert_array_equal(fused.outputs["y"], apart.outputs["y"])


def test_a_matmuls_fidelity_is_its_own():
    def fidelities(after):
        launches = compiled(linear(32, 64, 64, after, ", fidelity=LoFi")).launches
        return [str(launch.settings.fidelity) for launch in launches]

    assert fidelities(EPILOGUES["bias"]) == ["LoFi"]
    assert fidelities(EPILOGUES["square"]) == ["LoFi", "HiFi4"]


@pytest.mark.parametrize(
    ("sizes", "memory", "schedule"),
    [
        ((300, 170, 100), {"x": "height_sharded", "y": "height_sharded"}, "matmul-rows"),
        ((32, 700, 300), {"x": "width_sharded", "y": "width_sharded"}, "matmul-columns"),
        ((130, 170, 230), {"x": "block_sharded", "y": "block_sharded"}, "matmul-2d"),
    ],
)
@pytest.mark.parametrize("after", ["", EPILOGUES["bias"]])
def test_a_sharded_output_is_packed_where_it_lies(sizes, memory, schedule, after):
    program, options = linear(*sizes, after), {"grid": (3, 2), "memory": memory}
    result = compiled(program, **options)
    assert result.chosen == (schedule,)
    assert executed(result, "noc_async_write_page") == 0
    np.testing.assert_array_equal(run(program, **options).outputs["y"], run(program).outputs["y"])


GRAM = """
.input x bf16 [{rows}, 40]
.scratch t bf16 [{groups}, {each}, 40]
.output y bf16 [{rows}, {each}]
load v0, x
map.relu v1, v0
store t, v1
load v2, t
vec.add v0, v0, v2
matmul.put v0, v0, t, transpose=true
store y, v0
"""


@pytest.mark.parametrize(("groups", "each"), [(1, 70), (3, 41), (2, 64)])
def test_the_right_operand_may_be_computed(groups, each):
    program = isa.assemble(GRAM.format(rows=groups * each, groups=groups, each=each))
    assert run(program, grid=(2, 2)).accuracy["y"].rel_rms < 0.01


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
@pytest.mark.parametrize("sizes", [(32, 1100, 1000), (5, 64, 100)])
def test_weights_dealt_over_the_banks_give_the_same_bits(chip, sizes):
    program, memory = linear(*sizes, EPILOGUES["bias"]), {"w": "dram_sharded", "y": "width_sharded"}
    assert compiled(program, grid=(8, 2), memory=memory).chosen == ("matmul-dram-sharded",)
    banked = run(program, chip=chip, grid=(8, 2), memory=memory)
    np.testing.assert_array_equal(banked.outputs["y"], run(program, chip=chip).outputs["y"])
