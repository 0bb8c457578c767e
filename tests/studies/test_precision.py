import json

import numpy as np
import pytest

from tensix_sim import isa, simulate
from tensix_sim.cli import execute
from tensix_sim.run.plan import find_program
from tensix_sim.studies.precision import study_precision
from tensix_sim.studies.precision_lines import MAX_STATEMENTS

HEAD = ".input x bf16 [32, 64]\n.output y bf16 [32, 64]\nload v0, x\n"  # the body goes on at line 4
SMALL = {"rows": 32, "k": 64, "n": 32}
SHIFTED = HEAD + "const s0, 300\nvecscalar.add v1, v0, s0\nvecscalar.sub v2, v1, s0\nstore y, v2\n"
TIED = """.input x bf16 [32, 64]
.output token fp32 [32, 1]
load v0, x
const s0, 3000
vecscalar.add v1, v0, s0
argmax s1, v1
store token, s1
"""
SQUARING = """
from tensix_sim import metal as tt

def build(fp32_dest=False):
    p = tt.Program(fidelity="LoFi", fp32_dest=fp32_dest)
    x, y = p.input("x", "bf16", (32, 32)), p.output("y", "fp32", (32, 32))
    cb_in, cb_out = p.circular_buffer("in", "bf16", pages=1), p.circular_buffer("out", "fp32", pages=1)

    @p.reader
    def reader(core):
        tt.cb_reserve_back(cb_in, 1)
        tt.noc_async_read_tile(0, x, tt.get_write_ptr(cb_in))
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb_in, 1)

    @p.compute
    def compute(core):
        tt.compute_kernel_hw_startup(cb_in, cb_in, cb_out)
        tt.mul_tiles_init(cb_in, cb_in)
        tt.cb_wait_front(cb_in, 1)
        tt.cb_reserve_back(cb_out, 1)
        tt.tile_regs_acquire()
        tt.mul_tiles(cb_in, cb_in, 0, 0, 0)
        tt.tile_regs_commit()
        tt.tile_regs_wait()
        tt.pack_tile(0, cb_out)
        tt.tile_regs_release()
        tt.cb_pop_front(cb_in, 1)
        tt.cb_push_back(cb_out, 1)

    @p.writer
    def writer(core):
        tt.cb_wait_front(cb_out, 1)
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb_out))
        tt.noc_async_write_barrier()
        tt.cb_pop_front(cb_out, 1)

    return p
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="p.tasm"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return save


def study(program, inputs=None, **options):
    return study_precision(program, inputs or {}, options)


def found(study, code):
    return [each for each in study.diagnostics if each.code == code]


def answer(capsys, *arguments):
    status = execute([*arguments, "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_the_error_so_far_ends_at_what_run_reports():
    options = {"defines": {"rows": 32, "cols": 70}, "approx": True}
    made = study("softmax", **options)
    assert made.lines[-1].so_far == simulate("softmax", **options).accuracy["y"].rel_rms
    assert made.worst_line.source.startswith("map.exp")
    assert made.recommended.label == "without --approx"


@pytest.mark.parametrize("precision", ["bf16", "tf32"])
def test_a_tapped_value_is_the_one_that_the_real_run_stores(precision):
    defines = {"cols": 160, "hidden": 160}
    made = study("swiglu_ffn", defines=defines, precision=precision, formats={"y": "fp32"})
    assert made.lines[-1].added == 0
    assert made.lines[-2].so_far == made.baseline.error > 0


def test_an_exact_line_passes_an_error_on_and_a_dead_line_does_no_harm(saved):
    made = study(saved(HEAD + "map.exp v1, v0\nvec.mul v9, v1, v1\nmap.neg v2, v1\nstore y, v2\n"))
    _, exp, dead, neg, _ = made.lines
    assert (neg.added, neg.so_far) == (0, exp.added)
    assert dead.added > 0 == dead.in_outputs
    assert made.worst_line is exp


def test_cancellation_is_shown_where_it_happens_and_blamed_on_the_rounding_before_it(saved):
    made = study(saved(SHIFTED))
    assert [each.line for each in found(made, "cancellation")] == [6]
    assert made.worst_line.line == 5
    assert made.worst_line.in_outputs > 100 * made.worst_line.added
    assert not found(study(saved(SHIFTED), precision="fp32", formats={"x": "fp32"}), "cancellation")


def test_a_variance_from_raw_moments_cancels_only_when_the_mean_is_large(saved):
    body = "dot s0, v0, v0\nsum s1, v0\nconst s2, 1/64\nscalar.mul s3, s1, s2\nscalar.mul s3, s3, s1\n"
    program = saved(
        HEAD.replace("y bf16 [32, 64]", "y bf16 [32, 1]") + body + "scalar.sub s4, s0, s3\nstore y, s4"
    )
    x = np.random.default_rng(0).standard_normal((32, 64))
    assert [each.line for each in found(study(program, {"x": x + 20}), "cancellation")] == [9]
    assert not found(study(program, {"x": x}), "cancellation")


def test_ties_that_rounding_makes_are_counted_but_not_those_in_the_data(saved):
    (tie,) = found(study(saved(TIED)), "argmax-tie")
    assert (tie.line, tie.severity, tie.count) == (6, "warning", 32)
    assert not found(study(saved(TIED), {"x": np.ones((32, 64))}), "argmax-tie")


def test_the_line_that_overflows_is_the_worst(saved):
    body = "vec.mul v1, v0, v0\nmap.recip v2, v1\nconst s0, 1e30\nvecscalar.mul v3, v2, s0\nstore y, v3"
    program = saved(HEAD + "const s0, 2\nvecscalar.add v1, v0, s0\nvecscalar.sub v0, v1, s0\n" + body)
    made = study(program, {"x": np.full((32, 64), 2.0**-10)})
    assert made.baseline.error is None
    assert (made.worst_line.line, made.worst_line.in_outputs) == (5, None)
    assert made.recommended.error is not None


def test_a_narrow_input_is_named_and_a_wider_format_recommended():
    made = study("matmul", defines=SMALL, formats={"w": "bfp4"})
    assert made.worst_input.name == "w"
    assert made.baseline.total_error > 10 * made.baseline.error
    assert made.recommended.label.startswith("--format w=")


def test_each_remedy_is_what_run_gives_with_its_flags(capsys):
    command = [
        "matmul",
        "-D",
        "rows=32",
        "-D",
        "k=64",
        "-D",
        "n=32",
        "--fidelity",
        "LoFi",
        "--format",
        "w=bfp8",
        "--approx",
    ]
    status, report = answer(capsys, "precision", *command)
    assert status == 0
    assert "--fidelity HiFi" in report["recommended"]["label"]
    for remedy in report["remedies"]:
        _, run = answer(capsys, "run", "matmul", *remedy["flags"])
        assert (remedy["cycles"], remedy["error"]) == (run["cycles"], run["outputs"]["y"]["rel_rms"])


def test_a_json_program_gives_the_errors_of_its_assembly(saved):
    as_json = saved(isa.to_json(isa.load_program(find_program("matmul"))), "p.json")
    errors = [[line.added for line in study(each, defines=SMALL).lines] for each in (as_json, "matmul")]
    assert errors[0] == errors[1]


def test_the_report_names_the_worst_line_and_a_remedy(saved, capsys):
    assert execute(["precision", saved(SHIFTED, "[bold]p.tasm")]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("[bold]p: ")
    assert "The worst line is 5, `vecscalar.add v1, v0, s0`" in out
    assert "The cheapest way to halve the error or better, conversion included: --precision" in out
    assert ":6: warning[cancellation]" in err


def test_an_exact_program_has_no_worst_line(saved, capsys):
    program = saved(HEAD.replace("bf16", "fp32") + "map.neg v1, v0\nstore y, v1")
    assert execute(["precision", program]) == 0
    assert "nothing to remedy" in capsys.readouterr().out
    assert study(program).worst_line is None


def test_a_kernel_gets_remedies_for_its_outputs(saved):
    made = study(saved(SQUARING + "\ndef reference(inputs):\n    return inputs['x'] ** 2\n", "k.py"))
    errors = {remedy.label: remedy.error for remedy in made.remedies}
    assert not made.lines
    assert errors["--fidelity HiFi4 -D fp32_dest=true"] < errors["--fidelity HiFi4"] < made.baseline.error


@pytest.mark.parametrize(
    ("text", "name", "code"),
    [
        (SQUARING, "k.py", "no-reference"),
        (SQUARING + "\ndef reference(inputs):\n    return {}\n", "k.py", "no-reference"),
        (HEAD + "map.neg v0, v0\n" * MAX_STATEMENTS + "store y, v0", "p.tasm", "limit"),
        (HEAD.replace("32", "4000000") + "store y, v0", "p.tasm", "limit"),
    ],
    ids=["no reference", "empty reference", "too long", "too large"],
)
def test_what_cannot_be_studied_is_refused(saved, capsys, text, name, code):
    status, report = answer(capsys, "precision", saved(text, name))
    assert (status, report["diagnostics"][0]["code"]) == (2, code)
