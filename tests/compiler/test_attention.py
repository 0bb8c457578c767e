import numpy as np
import pytest

from tensix_sim import isa
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.metal.launching import recorded_streams
from tests.compiler.helpers import compiled, executed, normal, recorded, run


def attention(groups, heads, length, seq, d, dv=None, *, causal=False, mask=0, fmt="bf16", cache=None):
    rows, dv = groups * heads * length, dv or d
    lines = [
        f".input q {fmt} [{rows}, {d}]",
        f".input k {cache or fmt} [{groups}, {seq}, {d}]",
        f".input v {cache or fmt} [{groups}, {seq}, {dv}]",
        f".output y {fmt} [{rows}, {dv}]",
        *([f".input m {fmt} [{mask}, {seq}]", "load v1, m"] if mask else []),
        "load v0, q",
        f"attention v0, v0, k, v, causal={str(causal).lower()}, heads={heads}" + ", mask=v1" * bool(mask),
        "store y, v0",
    ]
    return isa.assemble("\n".join(lines), "test.tasm")


CASES = {
    "grouped heads": (attention(2, 2, 64, 64, 64, causal=True), "attention-queries", 0.01),
    "ragged heads": (attention(3, 2, 41, 41, 20, causal=True), "attention-queries", 0.01),
    "after a cache": (attention(1, 1, 70, 600, 32, causal=True), "attention-queries", 0.02),
    "decode": (attention(2, 4, 1, 257, 64, cache="bfp8"), "attention-queries", 0.03),
    "long decode": (attention(1, 4, 1, 1100, 40, 70), "attention-keys", 0.02),
    "a few new tokens": (attention(1, 2, 3, 900, 32, causal=True), "attention-keys", 0.02),
    "a mask for each row": (attention(2, 1, 50, 600, 32, mask=50), "attention-keys", 0.02),
    "one mask for all": (attention(2, 1, 50, 300, 32, mask=1), "attention-queries", 0.02),
    "fp32": (attention(1, 1, 100, 100, 32, causal=True, fmt="fp32"), "attention-queries", 0.004),
}


@pytest.mark.parametrize(("program", "schedule", "tolerance"), CASES.values(), ids=CASES)
def test_values_are_near_the_reference_and_the_same_on_any_grid(program, schedule, tolerance):
    assert compiled(program).chosen[0] == schedule
    alone = run(program)
    assert alone.accuracy["y"].rel_rms < tolerance
    shared = run(program, grid=(3, 2), depth=1, full_sync=True, compare=False)
    np.testing.assert_array_equal(shared.outputs["y"], alone.outputs["y"])


def test_a_mask_may_hide_whole_steps_of_keys():
    mask = np.zeros((40, 1100), np.float32)
    mask[:, :700] = -np.inf
    assert run(attention(40, 1, 2, 1100, 32, mask=40), {"m": mask}, grid=(4, 2)).accuracy["y"].rel_rms < 0.02


def test_a_late_large_score_rescales_the_earlier_sums():
    keys = normal(1, 1024, 32)
    keys[:, 900:] *= 8
    result = run(attention(1, 1, 64, 1024, 32, causal=True), {"k": keys}, precision="tf32")
    assert result.accuracy["y"].rel_rms < 0.01


def test_causal_attention_skips_nearly_half_of_the_scores_and_loads_cores_alike():
    full, causal = (
        compiled(attention(4, 2, 4096, 4096, 64, causal=flag), grid=(8, 8)) for flag in (False, True)
    )
    assert 0.5 < executed(causal, "exp_tile") / executed(full, "exp_tile") < 0.55
    (launch,) = causal.launches
    work = [streams[2].executed for streams in recorded_streams(launch).values()]
    assert len(work) == 64
    assert max(work) < 1.05 * min(work)


def test_a_last_round_of_causal_pairs_is_parted():
    program = attention(1, 5, 64, 64, 32, causal=True)
    (launch,) = compiled(program, grid=(4, 1)).launches
    work = [streams[2].executed for streams in recorded_streams(launch).values()]
    assert max(work) < 1.7 * min(work)
    np.testing.assert_array_equal(run(program, grid=(4, 1)).outputs["y"], run(program).outputs["y"])


def test_decode_reads_the_cache_once_on_many_cores():
    result = compiled(attention(8, 4, 1, 4096, 128, cache="bfp8"), grid=(8, 8))
    assert len(recorded_streams(result.launches[0])) == 64
    assert 1 < executed(result, "noc_async_read_page") / (2 * 8 * 128 * 4) < 1.1


def test_recorded_instructions_grow_with_neither_groups_nor_keys():
    assert (
        len({recorded(compiled(attention(g, 4, 1, seq, 64))) for g, seq in ((64, 2048), (4096, 1 << 17))})
        == 1
    )


def test_lower_says_when_block_format_keys_bring_the_approximate_exp():
    for cache, is_said in (("bf16", False), ("bfp8", True)):
        notes = compiled(attention(1, 1, 32, 32, 32, cache=cache)).notes
        assert any("approximate exp" in note for note in notes) == is_said


def test_steps_shrink_to_fit_l1_and_then_it_is_refused():
    program = attention(1, 1, 64, 256, 32)
    assert run(program, overrides={"l1.bytes": 160_000}).accuracy["y"].rel_rms < 0.02
    with pytest.raises(BadInput, match="the attention of line 6 needs at least"):
        compiled(program, overrides={"l1.bytes": 120_000})


COMPUTED = """
.input x bf16 [{rows}, 48]
.input wk bf16 [48, 48] default=weight
.scratch k bf16 [2, {half}, 48]
.scratch v bfp8 [2, {half}, 48]
.output y bf16 [{rows}, 48]
load v0, x
matmul.put v1, v0, wk
store k, v1
store v, v0
attention v2, v0, k, v, causal=true
store y, v2
"""


@pytest.mark.parametrize("rows", [128, 82])
def test_keys_and_values_may_be_computed(rows):
    program = isa.assemble(COMPUTED.format(rows=rows, half=rows // 2))
    assert run(program, grid=(2, 2)).accuracy["y"].rel_rms < 0.015
