"""Assembly, JSON and Python: three spellings of one program, and the errors of each."""

import json
import pickle
import re
from dataclasses import FrozenInstanceError, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensix_sim import isa
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.isa import BinOp, Fold, Op, RowReduceKind, SfpuKind, Tensor, limits
from tensix_sim.isa.ops import OPS
from tests.isa.helpers import errors

HEAD = ".dim n = 8\n.input x bf16 [4, n]\n.output y bf16 [4, n]\nload v0, x\n"
TEXT = """; a comment
.dim rows = 64
.dim k = 96      # another
.input x bf16 [rows, k]
.input w bfloat8_b [k, 32] default=weight
.output y bf16 [rows, 32]
load v0, x       // and a third
rowreduce.rmsnorm v1, v0, eps=1e-6
matmul.put v2, v1, w
map.exp v2, v2
sum s0, v2
scalarmap.rsqrt s0, s0, over=32
vecscalar.mul v2, v2, s0
store y, v2
"""
JSON = """{"schema": 1, "dims": {"rows": 64, "k": 96}, "params": {},
 "inputs": [{"name": "x", "format": "bf16", "shape": ["rows", "k"]},
            {"name": "w", "format": "bfp8", "shape": ["k", 32], "default": "weight"}],
 "outputs": [{"name": "y", "format": "bf16", "shape": ["rows", 32]}],
 "body": [{"Load": {"tensor": "x", "d": "v0"}},
  {"RowReduce": {"kind": "RmsNorm", "a": 0, "d": 1, "weight": null, "bias": null, "eps_nano": 1000}},
  {"Matmul": {"fold": "Put", "a": 1, "w": "w", "d": 2, "transpose": false}},
  {"Map": {"f": "Exp", "a": 2, "d": 2}}, {"Sum": {"a": 2, "d": 0}},
  {"ScalarMap": {"f": {"Rsqrt": {"eps_nano": 0, "over": 32}}, "a": 0, "d": 0}},
  {"VecScalar": {"op": "Mul", "a": 2, "s": 0, "d": 2}},
  {"Store": {"tensor": "y", "a": "v2"}}]}"""
BUILT = isa.RowProgram(
    dims={"rows": 64, "k": 96},
    inputs=[Tensor("x", "bf16", ["rows", "k"]), Tensor("w", "bfp8", ["k", 32], "weight")],
    outputs=[Tensor("y", "bf16", ["rows", 32])],
    body=[
        isa.Load("x", "v0"),
        isa.RowReduce(RowReduceKind.RmsNorm, a=0, d=1),
        isa.Matmul(Fold.Put, a=1, w="w", d=2),
        Op.Map(SfpuKind.Exp, a=2, d=2),
        Op.Sum(a=2, d=0),
        Op.ScalarMap(SfpuKind.Rsqrt(eps_nano=0, over=32), a=0, d=0),
        Op.VecScalar(BinOp.Mul, a=2, s=0, d=2),
        isa.Store("y", "v2"),
    ],
)


def bind_text(text):
    return isa.bind(isa.assemble(text))


def test_the_three_forms_agree():
    assert isa.assemble(TEXT) == isa.from_json(JSON) == BUILT
    assert json.loads(isa.to_json(BUILT)) == json.loads(JSON)
    assert isa.assemble(TEXT).lines == tuple(range(7, 15))
    assert isa.from_json(JSON).lines == (5, 6, 7, 8, 8, 9, 10, 11)


def test_values_are_immutable_and_travel_between_processes():
    assert len(OPS) == 17 and all(getattr(Op, op.__name__) is getattr(isa, op.__name__) for op in OPS)
    assert sum(isinstance(function, SfpuKind) for function in isa.FUNCTIONS) == 6
    assert isinstance(Op.Dot(a=0, b=1, d=0), Op) and not isinstance(BUILT.body[0], Op)
    with pytest.raises(FrozenInstanceError):
        BUILT.body[3].a = 1
    with pytest.raises(TypeError):
        BUILT.dims["k"] = 1
    assert {pickle.loads(pickle.dumps(BUILT))} == {isa.assemble(TEXT)}


def test_a_built_program_gets_its_printed_form_as_source():
    bound = isa.bind(BUILT)
    assert bound.source.splitlines()[bound.steps[-1].line - 1].split() == ["store", "y,", "v2"]


@pytest.mark.parametrize(
    "line",
    [
        "const s0, -inf",
        "const s0, -0.0",
        "const s0, 1/sqrt(n)",
        "scale v0, v0, n=-n",
        "map.rsqrt v0, v0, eps=n/1000, over=n",
        "map.rsqrt v0, v0, eps_nano=(n+1)*(n)*1e9",
        "rowreduce.layernorm v0, v0, weight=v0, bias=v0, eps_nano=0",
        "rowreduce.softmax v0, v0",
        *(f"map.{function.mnemonic} v1, v0" for function in isa.FUNCTIONS),
    ],
)
def test_conversions_keep_everything(line):
    program = isa.assemble(f"{HEAD}{line}\nstore y, v0")
    assert isa.format_statement(program.body[1]) == line
    assert isa.assemble(isa.to_tasm(isa.from_json(isa.to_json(program)))) == program
    json.loads(isa.to_json(program), parse_constant=pytest.fail)


def test_files_as_people_save_them(tmp_path):
    names = {"ROWS": "rows", "K": "k", "X": "x", "W": "w", "Y": "y"}
    shouted = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), TEXT.upper())
    for name, text in (("a.tasm", shouted), ("a.JSON", JSON)):
        (tmp_path / name).write_bytes(text.replace(" ", "\t").replace("\n", "\r\n").encode("utf-8-sig"))
        assert isa.load_program(tmp_path / name) == BUILT


def test_all_errors_come_together_with_no_echoes():
    found = errors(
        isa.assemble,
        """.dim n = 6
.input x bf16 [4, n]
.input z bf16 [4, 5]
.input q bf61 [4, n]
.output y bf16 [4, n]
.output lost bf16 [4, n]
load v0, x
load v1, z
load v9, q
map.epx v2, v0
vec.add v3, v2, v7
vec.add v4, v0, v1 ; v1
hadamard v5, v0
store y, v3
""",
        "p.tasm",
    )
    assert [(finding.line, finding.column, finding.code) for finding in found] == [
        (4, 10, "unknown-format"),
        (6, 9, "never-stored"),
        (10, 1, "unknown-mnemonic"),
        (11, 17, "unwritten-register"),
        (12, 17, "length-mismatch"),
        (13, 14, "hadamard-length"),
    ]
    assert str(found[2]).splitlines() == [
        "p.tasm:10: error[unknown-mnemonic]: unknown mnemonic 'map.epx'",
        "    map.epx v2, v0",
        "    ^",
        "  fix: did you mean 'map.exp'?",
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("exp v0, v0", "map.exp, scalarmap.exp"),
        ("vec.add v0, v0", "write 'vec.add vN, vN, vN'"),
        ("sum v1, v0", "expected a scalar register"),
        ("map.exp v256, v0", "v0 to v255"),
        ("map.exp v0, v0, over=2", "takes no options"),
        ("map.rsqrt v0, v0, ovr=2", "did you mean 'over'"),
        ("map.rsqrt v0, v0, eps=-1e-6", "not negative"),
        ("map.rsqrt v0, v0, eps=1, eps_nano=1", "given twice"),
        ("map.rsqrt v0, v0, over=0", "over cannot be 0"),
        ("scale v0, v0", "lacks 'n'"),
        ("scale v0, v0, n=128", "-128 to 127"),
        ("rotate v0, v0, v0, v0", "8 angles rotate 16"),
        ("rotate v0, v0, v0, v0, neox=yes", "true or false"),
        ("rowreduce.rmsnorm v0, v0, bias=v0", "takes no bias"),
        ("matmul.put v1, v0, x", "use transpose=true"),
        ("matmul.add v1, v0, x, transpose=true", "v1 is read before"),
        ("matmul.add v0, v0, x, transpose=true", "product to fold in has 4"),
        ("load s0, x", "holds one number"),
        ("load v1, y", "not an input"),
        ("load v1, X", "did you mean 'x'"),
        ("store x, v0", "not an output"),
        ("store y, v0", "already stored on line 5"),
        ("const s0, m", "unknown name 'm'"),
        ("const s0, 1/(n-8)", "divides by zero"),
        ("const s0, sqrt(-n)", "negative"),
        ("const s0, inf-inf", "has no value"),
        ("const s0, 1e999", "too large"),
        ("const s0, 1e39", "too large for float32"),
        ("const s0, 9**9**9", "unexpected '*'"),
        ("const s0, (1", "unfinished"),
        ("const s0, __import__('os')", "unexpected '('"),
        ("const s0, " + "(" * 99 + "1" + ")" * 99, "nested"),
        ("const s0, " + "9" * 9999, "longer than"),
        (".dim n = 2", "already declared on line 1"),
        (".dim a = b\n.dim b = a", "in terms of itself"),
        (".dim inf = 2", "already has a meaning"),
        (".dim a = 2.5", "whole number"),
        (".dims a = 2", "did you mean '.dim'"),
        (".input a bf16 4", "needs a name, a format and a shape"),
        (".input a bf16 [4] default=one", "did you mean 'ones'"),
        (".input a bf16 [3, n]\nload v1, a", "does not divide"),
        (".input a bf16 [3, n, n]\nmatmul.put v1, v0, a", "3 groups"),
        (".output a bf16 [4]", "two dimensions"),
        (".output a bf16 [5, n]\nstore a, v0", "first output has 4"),
    ],
    ids=lambda text: text[:30],
)
def test_each_mistake_gets_one_error(line, words):
    [finding] = errors(bind_text, f"{HEAD}{line}\nstore y, v0")
    assert words in str(finding) and finding.line >= 5


@pytest.mark.parametrize(
    ("expression", "value"),
    [("2+3*4", 14), ("8-2-1", 5), ("8/2/2", 2), ("-(1+n)*-2", 18), ("SQRT(2*n)+.5", 4.5)],
)
def test_expressions(expression, value):
    assert bind_text(f".param p = {expression}\n{HEAD}store y, v0").defines["p"] == value


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"schema": 1', '"schema": 2, "new": 0', None, "schema 2"),
        ('"params"', '"parms"', None, "did you mean 'params'"),
        ('"params": {}', '"params": []', None, "'params' cannot be"),
        ('"k": 96', '"k": 96, "k": 9', None, "twice"),
        ('"k": 96', '"k": true', 1, "not a number"),
        ('"Map"', '"Mapp"', 8, "did you mean 'Map'"),
        ('"Exp"', '"Tan"', 8, "unknown function"),
        ('"over"', '"under"', 9, "unknown field 'under'"),
        ('"s": 0, ', "", 10, "lacks 's'"),
        ('"s": 0', '"s": 5', 10, "s5 is read before"),
        ('"s": 0', '"s": -1', 10, "s0 to s255"),
        ('"s": 0,', '"s": 0', 10, "not valid JSON"),
        ('"params": {}', '"params": ' + "[" * 100_000, None, "nested too deeply"),
    ],
    ids=lambda text: str(text)[:20],
)
def test_json_errors(old, new, line, words):
    [finding] = errors(isa.from_json, JSON.replace(old, new))
    assert words in str(finding) and finding.line == line


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        (Op.Sum(a=300, d=0), "body[0]: expected a vector"),
        ("sum", "not a statement"),
        (Op.Sum(9, 0), "v9 is read"),
    ],
)
def test_built_programs_are_checked(statement, words):
    assert words in str(errors(isa.bind, replace(BUILT, body=[statement, *BUILT.body]))[0])


def test_limits():
    assert "no output" in errors(isa.assemble, "")[0].message
    assert errors(isa.assemble, HEAD + "sum s0, v0\n" * limits.MAX_STATEMENTS)[-1].code == "limit"
    assert errors(isa.assemble, " " * (limits.MAX_PROGRAM_BYTES + 1))[-1].code == "limit"
    assert len(errors(isa.assemble, "what\n" * 1000)) == limits.MAX_ERRORS + 1


JUNK = [
    "",
    "-1",
    "1e400",
    "null",
    "[]",
    "{}",
    '"v0"',
    '"1/0"',
    "true",
    "[[1]]",
    '{"a": {}}',
    "=",
    ",",
    "s0",
    "\0",
    "NaN",
]


@settings(max_examples=400)
@given(st.sampled_from([(isa.assemble, TEXT), (isa.from_json, JSON)]), st.data())
def test_a_damaged_program_runs_or_is_refused_cleanly(form, data):
    read, text = form
    word = data.draw(st.sampled_from(list(re.finditer(r'"\w+"|\w+|\[[^][]*\]|\{[^{}]*\}', text))))
    damaged = text[: word.start()] + data.draw(st.sampled_from(JUNK)) + text[word.end() :]
    try:
        assert isa.bind(read(damaged)).steps
    except BadInput as error:
        assert all(finding.fix for finding in error.diagnostics)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("map.tan v0, v0", "after 'map.', choose from"),
        ("map.erfc v0, v0", "after 'map.', choose from"),
        ("map.exp2 v0, v0", "after 'map.', choose from"),
        ("map.elu v0, v0", "after 'map.', choose from"),
        ("map.sin v0, v0", "after 'map.', choose from"),
        ("vec.mod v0, v0, v0", "after 'vec.', choose from"),
        ("argmin s0, v0", "map.neg"),
        ("cumprod v0, v0", "^choose from"),
        ("map.log v0, v0", "did you mean 'map.ln'"),
        ("vec.maximum v0, v0, v0", "did you mean 'vec.max'"),
        ("vecscaler.mul v0, v0, s0", "did you mean 'vecscalar.mul'"),
        ("map.cos v0, v0", "after 'map.', choose from exp"),
        ("map.sigmiod v0, v0", "did you mean 'map.sigmoid'"),
        ("vec.add v0 v0 v0", "commas"),
        ("map.rsqrt v0, v0, 1e-6", "eps=VALUE"),
        ("vecscalar.mul v0, v0, 0.5", "const sN"),
        ("vec.add v0, v0, x", "must be loaded"),
        ("const s0, pi", "^declare it"),
    ],
)
def test_a_newcomers_slip_gets_the_fix_that_was_meant(line, fix):
    text = f".input x bf16 [2, 2]\n.output y bf16 [2, 2]\nload v0, x\n{line}\nstore y, v0"
    [found] = errors(isa.assemble, text)
    assert re.search(fix, found.fix)
