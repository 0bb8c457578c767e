import numpy as np
import pytest

from tensix_sim import isa
from tensix_sim.base.diagnostics import BadInput
from tests.compiler.helpers import ROW_PROGRAMS, compiled, executed, one_to_one, recorded, run, streams

SMALL_L1 = {"l1.bytes": 200_000}


def with_rows(name, rows):
    return {"heads": rows // 128, "seq": 128} if name == "attention" else {"rows": rows}


@pytest.mark.parametrize("name", ROW_PROGRAMS)
def test_recorded_instructions_do_not_grow_with_rows(name):
    few, many = (recorded(compiled(name, with_rows(name, rows))) for rows in (1024, 1 << 20))
    assert few == many
    # On a grid, a matmul's schedule depends on its shape until each core has several blocks of rows.
    sizes = (4096 if name in ("matmul", "swiglu_ffn") else 1024, 1 << 20)
    few, many = (recorded(compiled(name, with_rows(name, rows), grid=(2, 2))) for rows in sizes)
    assert few == many


@pytest.mark.parametrize("name", ["exp", "greedy_token"])
def test_recorded_instructions_do_not_grow_with_columns(name):
    assert recorded(compiled(name, {"cols": 1 << 15})) == recorded(compiled(name, {"cols": 1 << 22}))


@pytest.mark.parametrize("name", ["fma", "matmul"])
@pytest.mark.parametrize("flag", [{"block": 1}, {"depth": 1}, {"full_sync": True}])
def test_each_flag_costs_cycles(name, flag):
    fast_memory = {"timing_only": True, "overrides": {"speed.dram": 4, "speed.noc": 4}}
    assert run(name, **fast_memory, **flag).cycles > run(name, **fast_memory).cycles


def test_a_chain_stays_in_dst_unless_told_not_to():
    body = "vec.mul v1, v0, v0 | map.relu v1, v1 | vec.add v1, v0, v1 | map.exp v1, v1 | store y, v1"
    program = one_to_one(body, 64, 320)
    assert executed(compiled(program), "pack_tile") == 20
    assert executed(compiled(program, fuse=False), "pack_tile") == 80


def test_buffers_are_reused_once_a_register_is_dead():
    program = one_to_one("map.neg v0, v0 |" * 20 + "store y, v0", 32, 64)
    (launch,) = compiled(program, fuse=False).launches
    assert len(launch.buffers) == 4


def test_each_input_is_read_once_if_it_fits():
    assert executed(compiled("rmsnorm"), "noc_async_read_page") == 8 * 32 + 32
    assert executed(compiled("matmul", {"rows": 1024}), "noc_async_read_page") == 32 * 8 + 8 * 8


def test_work_that_is_the_same_for_every_row_is_done_once():
    assert executed(compiled("gdn_decay"), "negative_tile") == 2


def test_rows_too_wide_for_l1_are_streamed_with_the_same_values():
    options = {"defines": {"rows": 40, "cols": 2100}, "compare": False}
    for name in ("softmax", "layernorm"):
        assert any("DRAM" in note for note in compiled(name, options["defines"], SMALL_L1).notes)
        tight, roomy = run(name, overrides=SMALL_L1, **options), run(name, **options)
        np.testing.assert_array_equal(tight.outputs["y"], roomy.outputs["y"])


def test_a_softmax_over_128000_columns_fits():
    assert run("softmax", defines={"rows": 1, "cols": 128_000}).accuracy["y"].rel_rms < 0.015


def test_more_live_registers_than_buffers_spill():
    registers = range(1, 41)
    body = [f"scale v{r}, v0, n={r % 5}" for r in registers]
    body += [f"vec.{op} v0, v0, v{r}" for op in ("add", "sub") for r in registers]
    result = run(one_to_one("|".join([*body, "store y, v0"]), 33, 40, formats=("fp32", "fp32")))
    assert len(result.summary.launches) > 1
    assert result.accuracy["y"].max_abs_error == 0


def test_a_block_too_large_for_l1_is_cut_down():
    result = compiled("exp", {"cols": 1 << 16}, block=1000, depth=4)
    assert (result.schedule.block, result.schedule.depth) == (64, 4)
    assert any("do not fit in L1" in note for note in result.notes)


@pytest.mark.parametrize(
    ("name", "options", "fix"),
    [
        ("exp", {"overrides": {"l1.bytes": 106_000}}, "raise l1.bytes"),
        ("exp", {"defines": {"rows": 4096}, "memory": {"x": "height_sharded"}}, "leave them in DRAM"),
        ("matmul", {"defines": {"k": 1 << 15}, "k_block": 1024}, "lower --k-block"),
    ],
)
def test_what_cannot_fit_is_refused(name, options, fix):
    with pytest.raises(BadInput, match=fix) as refusal:
        compiled(name, **options)
    assert refusal.value.diagnostics[0].line


@pytest.mark.parametrize("memory", ["l1", "height_sharded", "width_sharded", "block_sharded"])
def test_tensors_may_lie_in_l1(memory):
    options = {"defines": {"rows": 70, "cols": 100}, "grid": (2, 2)}
    moved = run("rmsnorm", memory=dict.fromkeys(("x", "w", "y"), memory), **options)
    np.testing.assert_array_equal(moved.outputs["y"], run("rmsnorm", **options).outputs["y"])


def test_elementwise_work_splits_one_row_over_the_grid():
    program = one_to_one("map.relu v0, v0 | store y, v0", 5, 170, formats=("bf16", "bfp8"))
    shared = run(program, grid=(3, 1))
    assert len(shared.summary.cores) == 3
    np.testing.assert_array_equal(shared.outputs["y"], run(program).outputs["y"])


def test_each_spelling_of_a_norm_takes_the_same_cycles():
    spelt_out = (
        "vec.mul v1, v0, v0 | sum s0, v1 | const s1, 1/cols | scalar.mul s0, s0, s1 | const s2, 1e-6 | "
        "scalar.add s0, s0, s2 | scalarmap.rsqrt s0, s0 | vecscalar.mul v1, v0, s0 | store y, v1"
    )
    bodies = (spelt_out, "rowreduce.rmsnorm v1, v0 | store y, v1")
    assert len({run(one_to_one(body, 64, 300), timing_only=True).cycles for body in bodies}) == 1


@pytest.mark.parametrize("name", ROW_PROGRAMS)
def test_every_instruction_is_blamed_on_a_line_of_the_program(name):
    bound = isa.bind(isa.load_program(ROW_PROGRAMS[name]))
    instructions = [i for launch in compiled(name).launches for s in streams(launch) for i in s.instructions]
    assert {(i.site[0].file, i.site[0].line) for i in instructions} <= {
        (bound.file, s.line) for s in bound.steps
    }
    zones = {i.name for i in instructions if i.call == "zone"}
    assert zones >= {str(reduction.kind) for reduction in bound.reductions}


def test_blocks_run_down_rows_that_are_one_tile_wide():
    options = {"defines": {"rows": 620, "cols": 20}}
    single, blocked = (run("causal_conv", block=block, **options) for block in (1, 8))
    np.testing.assert_array_equal(blocked.outputs["y"], single.outputs["y"])
    assert blocked.cycles < single.cycles
    assert executed(compiled("exp", block=8, **options), "noc_async_read_barrier") == 3
