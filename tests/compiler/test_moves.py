import numpy as np
import pytest

from tensix_sim import BadInput, KernelFault, isa, simulate
from tests.compiler.helpers import normal, one_to_one, run

NAN = np.nan
LOOKUP = """.input t {fmt} [500, {cols}]
.input i {kind} [{rows}, 1]
.output y {fmt} [{rows}, {cols}]
load s0, i
{more}gather v0, t, s0
store y, v0"""


def lookup(rows=70, cols=100, fmt="bf16", kind="int32", more=""):
    return isa.assemble(LOOKUP.format(rows=rows, cols=cols, fmt=fmt, kind=kind, more=more))


def assert_as_reference(program, inputs, **options):
    result = simulate(program, inputs, poison_padding=True, **options)
    for name, expected in simulate(program, inputs, reference=True).outputs.items():
        np.testing.assert_array_equal(result.outputs[name], expected)


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
@pytest.mark.parametrize(("fmt", "kind"), [("bf16", "uint32"), ("bf16", "uint16"), ("fp32", "fp32")])
def test_a_gather_fetches_the_rows_that_it_names(chip, fmt, kind):
    table, indices = normal(500, 100), np.arange(70)[:, None] * 7
    table = table * np.float32(1.0001) if fmt == "fp32" else table
    y = run(lookup(fmt=fmt, kind=kind), {"t": table, "i": indices}, chip=chip, grid=(2, 1)).outputs["y"]
    np.testing.assert_array_equal(y, table[indices[:, 0]])


def test_a_gathers_time_does_not_grow_with_its_table():
    small = lookup()
    large = isa.assemble(small.source.replace("500", "5000000"))
    assert run(large, timing_only=True).cycles == pytest.approx(run(small).cycles, rel=0.05)


@pytest.mark.parametrize(("kind", "index"), [("int32", -1), ("int32", 500), ("fp32", 2.5)])
def test_an_index_that_the_table_lacks_is_refused(kind, index):
    with pytest.raises(BadInput, match=f"the index {index}, but its table has rows 0 to 499"):
        simulate(lookup(rows=1, kind=kind), {"i": [[index]]}, compare=False)


def test_a_computed_index_past_the_table_is_a_fault_of_the_gather():
    with pytest.raises(KernelFault) as caught:
        simulate(lookup(rows=1, more="scalar.mul s0, s0, s0\n"), {"i": [[23]]}, compare=False)
    assert caught.value.diagnostics[0].line == 6


def test_a_table_in_a_block_format_is_refused():
    with pytest.raises(BadInput, match="lies row by row"):
        simulate(lookup(fmt="bfp8"))


@pytest.mark.parametrize("precision", ["bf16", "tf32", "fp32"])
@pytest.mark.parametrize(
    ("body", "out_cols"),
    [
        ("topk v0, v0, k=40", 40),
        ("argtopk v0, v0, k=40", 40),
        ("argtopk v1, v0, k=3 | pick v0, v0, v1", 3),
        ("slice v1, v0, start=45, length=500 | concat v0, v1, v0", 1200),
        ("const s0, -2 | vecscalar.lt v1, v0, s0 | where v0, v1, s0, v0", 700),
        ("map.neg v1, v0 | vec.min v0, v0, v1", 700),
        ("colreduce.max v0, x", 700),
    ],
)
def test_what_only_chooses_elements_is_exact_in_any_precision(precision, body, out_cols):
    program = one_to_one(f"{body} | store y, v0", 4, 700, out_cols, ("bf16", "fp32"))
    assert_as_reference(program, {"x": normal(4, 700, mean=-2)}, precision=precision)


@pytest.mark.parametrize(
    ("fmt", "precision"), [("fp32", "fp32"), ("fp32", "tf32"), ("bf16", "fp32"), ("bf16", "tf32")]
)
@pytest.mark.parametrize(
    ("body", "out_cols"),
    [
        *((f"{name} s0, v0 | store y, s0", 1) for name in ("max", "absmax", "argmax")),
        ("const s0, 2 | codes v0, v0, s0 | store y, v0", 4),
        ("topk v0, v0, k=4 | store y, v0", 4),
    ],
)
def test_a_nan_is_skipped_as_the_instruction_set_says(fmt, precision, body, out_cols):
    x = np.array([[1, NAN, 3, -4], [-NAN, -1, -2, NAN], [NAN] * 4], np.float32)
    assert_as_reference(one_to_one(body, 3, 4, out_cols, (fmt, "fp32")), {"x": x}, precision=precision)


@pytest.mark.parametrize("fmt", ["int32", "uint32", "uint16", "uint8", "int8"])
def test_a_store_to_integers_truncates_and_saturates(fmt):
    x = np.array([[2.7, -2.7, 300, -300, 70000, 1e12, -1e12, NAN]], np.float32)
    assert_as_reference(one_to_one("store y, v0", 1, 8, formats=("fp32", fmt)), {"x": x})


def test_indices_stored_too_narrowly_are_warned_of():
    def codes(fmt):
        program = one_to_one("argtopk v0, v0, k=2 | store y, v0", 1, 300, 2, ("bf16", fmt))
        return [found.code for found in simulate(program, timing_only=True).diagnostics]

    assert [codes(fmt) for fmt in ("bf16", "uint8", "uint16")] == [["index-format"], ["index-format"], []]


def test_a_dst_too_small_for_a_call_is_named():
    with pytest.raises(BadInput, match="needs 3 tiles of fp32 in Dst"):
        simulate(
            one_to_one("map.neg v1, v0 | map.abs v2, v0 | where v0, v0, v1, v2 | store y, v0", 1, 1),
            precision="fp32",
            overrides={"dst.tiles": 4},
        )


def test_a_wider_format_alone_is_said_to_keep_the_precision():
    def is_noted(**options):
        notes = simulate("exp", formats={"x": "fp32"}, timing_only=True, **options).trace.notes
        return any("--precision fp32" in note for note in notes)

    assert (is_noted(), is_noted(precision="bf16"), is_noted(precision="fp32")) == (True, False, False)
