import pytest

from tensix_sim import isa
from tests.isa.helpers import errors

PROGRAM = isa.assemble("""
.dim heads = 4
.dim seq = 32
.dim d = 64
.dim hidden = 4*d
.param eps = 1e-6
.input q bf16 [heads*seq, d]
.input cos bf16 [seq, d/2]
.input k bf16 [heads, seq, d]
.input w bf16 [hidden]
.input s bf16 [heads*seq, 1]
.output y bf16 [heads*seq, d]
load v0, q
rowreduce.rmsnorm v0, v0, eps=eps
store y, v0
""")


@pytest.mark.parametrize(
    ("defines", "shapes", "expected"),
    [
        ({}, {}, (4, 32, 64, 256)),
        ({"d": "10", "seq": "heads+1"}, {}, (4, 5, 10, 40)),
        ({"hidden": 100}, {}, (4, 32, 64, 100)),
        ({}, {"q": (64, 10)}, (2, 32, 10, 40)),
        ({}, {"q": (100, 10)}, (4, 25, 10, 40)),
        ({}, {"q": (101, 10)}, (1, 101, 10, 40)),
        ({}, {"q": (3, 64, 10)}, (3, 64, 10, 40)),
        ({}, {"q": (2, 3, 40, 10)}, (6, 40, 10, 40)),
        ({"heads": 2}, {"q": (64, 10)}, (2, 32, 10, 40)),
        ({}, {"q": (5, 3, 10), "cos": (5, 5)}, (3, 5, 10, 40)),
        ({}, {"cos": (7, 3)}, (4, 7, 6, 24)),
        ({}, {"k": (2, 3, 5, 8)}, (6, 5, 8, 32)),
        ({}, {"w": (1, 1, 40)}, (4, 32, 10, 40)),
        ({}, {"w": (50,), "q": (128, 8)}, (4, 32, 8, 50)),
        ({}, {"s": (96,)}, (3, 32, 64, 256)),
    ],
)
def test_dims_come_from_defines_then_arrays_then_defaults(defines, shapes, expected):
    bound = isa.bind(PROGRAM, defines, shapes)
    assert tuple(bound.defines[name] for name in ("heads", "seq", "d", "hidden")) == expected
    assert bound.tensors["y"].shape == (bound.rows, expected[2]) and bound.rows == expected[0] * expected[1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            {"defines": {"d": 8}, "input_shapes": {"q": (128, 10)}},
            ["[128, 8]", "[128, 10]", "d comes from -D"],
        ),
        ({"input_shapes": {"q": (8, 10), "k": (2, 4, 12)}}, ["[2, 4, 10]", "[2, 4, 12]", "d comes from 'q'"]),
        ({"input_shapes": {"q": (128,)}}, ["[128, 64]", "[128]", "a single row is [1, 128]"]),
        ({"input_shapes": {"w": (2, 128)}}, ["[256]", "[2, 128]"]),
        ({"input_shapes": {"qq": (1, 1)}}, ["did you mean 'q'"]),
        ({"defines": {"head": 1}}, ["did you mean 'heads'"]),
        ({"defines": {"d": "ten"}}, ["-D d", "'ten'"]),
        ({"defines": {"d": 0}}, ["dim 'd' cannot be 0"]),
        ({"defines": {"d": "hidden"}}, ["in terms of itself"]),
        ({"defines": {"d": 7}}, ["d/2 = 3.5"]),
        ({"defines": {"d": 10**400}}, ["too large"]),
        ({"defines": {"eps": -1e-12}}, ["not negative"]),
        ({"defines": {"seq": 1 << 20, "d": 1 << 20}}, ["past the limit"]),
        ({"formats": {"cosine": "bf16"}}, ["did you mean 'cos'"]),
        ({"formats": {"q": "int4"}}, ["unknown format"]),
    ],
)
def test_bad_settings(options, words):
    message = str(errors(isa.bind, PROGRAM, **options)[0])
    assert all(word in message for word in words), message


def test_sizes_for_timing_alone_are_allowed():
    assert isa.bind(PROGRAM, {"seq": 1 << 18, "d": 4096}).tensors["y"].shape == (1_048_576, 4096)


def test_a_size_error_at_the_defaults_does_not_block_other_sizes():
    program = isa.assemble(
        ".dim n = 6\n.input x fp32 [n]\n.output y bf16 [1, n]\nload v0, x\nhadamard v0, v0\nstore y, v0"
    )
    assert errors(isa.bind, program)[0].code == "hadamard-length"
    assert [step.length for step in isa.bind(program, {"n": 8}).steps] == [8, 8, 8]


def test_the_default_precision_follows_the_declared_formats():
    bound = isa.bind(PROGRAM, formats={"q": "float32"})
    assert (bound.tensors["q"].format, bound.default_precision) == ("fp32", "bf16")
    declared = isa.assemble(PROGRAM.source.replace("w bf16", "w fp32"))
    assert isa.bind(declared, formats={"w": "bfp8"}).default_precision == "fp32"


def test_a_bad_define_is_not_blamed_on_the_default_that_it_replaces():
    assert errors(isa.bind, PROGRAM, {"d": 0})[0].line is None


def test_a_search_through_a_hundred_open_dims_is_refused_and_defines_avoid_it():
    dims = [f"p{number}" for number in range(100)]
    declared = "".join(f".dim {name} = 1\n" for name in dims) + f".dim c = {'*'.join(dims)}\n"
    program = isa.assemble(
        declared + ".input x bf16 [2, c*2]\n.output y bf16 [2, c*2]\nload v0, x\nstore y, v0"
    )
    assert errors(isa.bind, program, input_shapes={"x": (2, 33)})[0].code == "limit"
    assert isa.bind(program, dict.fromkeys(dims[1:], 1), {"x": (2, 34)}).tensors["y"].shape == (2, 34)
