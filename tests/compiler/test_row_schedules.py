import numpy as np
import pytest

from tests.compiler.helpers import compiled, executed, one_to_one, run

WIDTH, HEIGHT, BLOCK = "width_sharded", "height_sharded", "block_sharded"


def same_as_on_one_core(program, grid, memory=None, **options):
    alone = run(program, compare=False, **options)
    shared = run(program, grid=grid, memory=memory or {}, compare=False, **options)
    for name, values in alone.outputs.items():
        np.testing.assert_array_equal(shared.outputs[name], values)
    return alone, shared


@pytest.mark.parametrize(
    ("name", "rows", "cols", "grid", "memory", "cores", "options"),
    [
        ("rmsnorm", 32, 1024, (8, 1), WIDTH, 8, {}),
        ("rmsnorm", 32, 5120, (8, 4), WIDTH, 32, {"chip": "blackhole"}),
        ("rmsnorm", 5, 4100, (8, 8), "dram", 17, {}),
        ("layernorm", 100, 1000, (5, 2), BLOCK, 10, {}),
        ("softmax", 32, 1000, (3, 3), WIDTH, 8, {}),
        ("softmax", 40, 2100, (5, 4), "dram", 18, {"precision": "tf32"}),
        ("add_rmsnorm", 32, 2048, (4, 2), WIDTH, 8, {}),
    ],
)
def test_a_row_split_over_cores_keeps_its_bits(name, rows, cols, grid, memory, cores, options):
    defines, placed = {"rows": rows, "cols": cols}, dict.fromkeys("xy", memory)
    alone, shared = same_as_on_one_core(name, grid, placed, defines=defines, **options)
    assert len(shared.summary.cores) == cores
    assert shared.cycles < alone.cycles / 2.5


@pytest.mark.parametrize("body", ["max s0, v0", "absmax s0, v0", "argmax s0, v0", "sum s0, v0"])
def test_a_reduction_alone_is_split(body):
    program = one_to_one(f"{body} | store y, s0", 40, 2100, 1, ("bf16", "fp32"))
    assert set(compiled(program, grid=(5, 2)).chosen) >= {"row-parts"}
    same_as_on_one_core(program, (5, 2))


@pytest.mark.parametrize(
    ("name", "defines", "memory", "schedule"),
    [
        ("rmsnorm", {"rows": 32, "cols": 1024}, WIDTH, "row-parts"),
        ("softmax", {"rows": 300, "cols": 200}, HEIGHT, "shards"),
        ("exp", {"rows": 300, "cols": 200}, BLOCK, "shards"),
        ("exp", {"rows": 700, "cols": 20}, HEIGHT, "shards"),
    ],
)
def test_shards_are_used_where_they_lie(name, defines, memory, schedule):
    placed = dict.fromkeys("xy", memory)
    result = compiled(name, defines, grid=(4, 2), memory=placed)
    assert result.chosen == (schedule,)
    assert executed(result, "noc_async_read_page") == (32 if name == "rmsnorm" else 0)  # its weights
    assert executed(result, "noc_async_write_page") == 0
    same_as_on_one_core(name, (4, 2), placed, defines=defines)


@pytest.mark.parametrize(
    ("program", "options", "reason"),
    [
        (
            "rmsnorm",
            {"defines": {"rows": 32, "cols": 1024}, "precision": "fp32"},
            "adds its tiles one after another",
        ),
        (one_to_one("hadamard v0, v0 | store y, v0", 32, 1024), {}, "moves elements between the parts"),
        ("rmsnorm", {"defines": {"rows": 512, "cols": 256}}, "exchanges for each row would take longer"),
    ],
)
def test_lower_says_why_a_sharded_row_is_not_split(program, options, reason):
    notes = compiled(program, grid=(8, 1), memory={"x": WIDTH}, **options).notes
    assert "schedule rows:" in notes[0]
    assert any("not row-parts" in note and reason in note for note in notes)


def test_elementwise_work_is_split_along_rows_that_do_not_fill_the_grid():
    result = compiled("exp", {"rows": 9 * 32, "cols": 1024}, grid=(4, 2))
    assert result.chosen == ("tiles",)


def test_intermediates_stay_in_l1_between_launches_if_they_fit():
    def places(rows):
        launches = compiled("swiglu_ffn", {"rows": rows}, grid=(2, 2)).launches
        return {tensor.memory for launch in launches for tensor in launch.tensors if tensor.role == "scratch"}

    assert places(64) == {"l1"}
    assert places(1 << 16) == {"dram"}


@pytest.mark.parametrize("after", ["", "| vec.sub v0, v1, v0 | sum s0, v0 | vecscalar.add v0, v1, s0"])
def test_the_packer_applies_a_relu_that_ends_a_chain(after):
    body = f"map.neg v1, v0 | vec.add v1, v1, v1 | map.relu v0, v1 | map.neg v1, v0 {after} | store y, v0"
    program = one_to_one(body, 70, 100)
    assert executed(compiled(program), "relu_tile") == 0
    assert run(program).accuracy["y"].rel_rms < 0.01


def test_a_crowd_of_cores_streams_short_blocks():
    def barriers(grid):
        return executed(compiled("exp", {"rows": 2048, "cols": 1024}, grid=grid), "noc_async_read_barrier")

    assert (barriers((4, 4)), barriers((8, 8))) == (2048 // 8, 2048 // 2)
