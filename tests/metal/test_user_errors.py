"""Mistakes in a kernel file are shown at the user's line, never as a traceback."""

import re

import pytest

from tensix_sim import BadInput, KernelFault, check, simulate
from tensix_sim import metal as tt
from tensix_sim.metal import recorder
from tests.metal.kit import blame, edited, marks, places, saved

# The line to replace, what replaces it, the code, and a part of the message or its fix.
MISTAKES = [
    ("import numpy", "import no_such_module", "python-error", "ModuleNotFoundError"),
    ("import numpy", "raise SystemExit(0)", "python-error", "SystemExit"),
    ("relu_tile(", "tt.relu_tile(0))", "python-error", "SyntaxError"),
    ("relu_tile(", "  tt.relu_tile(0)", "python-error", "unexpected indent"),
    ("relu_tile(", "1 / 0", "python-error", "ZeroDivisionError"),
    ("relu_tile(", "(lambda f: f(f))(lambda f: f(f))", "python-error", "RecursionError"),
    ("relu_tile(", "tt.relu_tiles(0)", "python-error", "did you mean 'relu_tile'"),
    ("relu_tile(", "tt.relu_tile()", "bad-argument", "missing a required argument: 'dst'"),
    ("relu_tile(", "tt.relu_tile(0.5)", "bad-argument", "divide with //"),
    ("relu_tile(", "tt.relu_tile(10**30)", "bad-argument", "limit"),
    ("relu_tile(", "tt.exp_tile(True, 0)", "bad-argument", "takes its Dst slot first"),
    ("relu_tile(", "tt.exp_tile(0, legacy=True)", "bad-argument", "no legacy form"),
    ("relu_tile(", "tt.welford_clear()", "not-modelled", "one of Metalium's calls"),
    ("relu_tile(", "tt.copy_tile(a, 0)", "bad-argument", "it is copy_tile(cb, index, dst)"),
    ("relu_tile(", "tt.add_tiles(a, b, 0, 0, slot=0)", "bad-argument", "unexpected keyword argument 'slot'"),
    ("relu_tile(", "a.wait_front()", "bad-argument", "wait_front(pages)"),
    ("relu_tile(", "tt.pack_relu_config([])", "bad-argument", "pack_relu_config cannot take"),
    ("relu_tile(", "(lambda x: x)()", "python-error", "TypeError"),
    ("relu_tile(", "len(3)", "python-error", "TypeError"),
    ("x = ", 'x = p.input("x", "tf32", (32, 32))', "unknown-format", "the chip has it"),
    ("relu_tile(", "tt.get_arg_val(0)", "not-modelled", "Python variable"),
    ("relu_tile(", "tt.noc_async_read_barrier()", "wrong-kernel", "the reader or the writer"),
    ("relu_tile(", "tt.get_write_ptr(out)", "wrong-kernel", "get_write_ptr"),
    (
        "relu_tile(",
        'tt.reduce_tile(a, b, 0, 0, 0, "sum", "row")',
        "bad-argument",
        "template arguments come first",
    ),
    ("relu_tile(", 'tt.reduce_tile("mean", "row", a, b, 0, 0, 0)', "bad-argument", "PoolType"),
    ("noc_async_read_barrier", "tt.tile_regs_acquire()", "wrong-kernel", "the compute kernel"),
    ("noc_async_read_barrier", "tt.cb_push_back(1, a)", "bad-argument", "not CircularBuffer 'a'"),
    ("noc_async_read_barrier", "tt.cb_push_back(x, 1)", "bad-argument", "circular buffers"),
    ("noc_async_read_barrier", "tt.get_tile_size(x)", "bad-argument", "circular buffer"),
    (
        "noc_async_read_barrier",
        "tt.noc_async_read_tile(x, i, 0)",
        "bad-argument",
        "(page, tensor, L1 address)",
    ),
    ("noc_async_read_barrier", "tt.l1_write_tile(a.get_write_ptr(), [1, 2])", "bad-argument", "32x32"),
    ("noc_async_read_barrier", "tt.cb_reserve_back(a, 6 // (3 - i))", "loop-symbol", "divide by zero"),
    ("noc_async_read_barrier", "i == 0 and print()", "loop-symbol", "plain `range` loop"),
    ("noc_async_read_barrier", "[a, b][i % 2]", "loop-symbol", "looked up"),
    ("noc_async_read_barrier", "range(i)", "loop-symbol", "recorded only once"),
    ("noc_async_read_barrier", "tt.loop(i)", "loop-symbol", "recorded only once"),
    ("noc_async_read_barrier", "break", "loop-exit", "left early"),
    ("noc_async_read_barrier", "return", "loop-exit", "left early"),
    ("for t in", "for t, u in zip(tt.loop(n), tt.loop(n)):", "loop-exit", "overlap"),
    ("for i in", "for i in tt.loop(2**40):", "recording-limit", "at most"),
    ("x = ", "tt.cb_push_back(None, 1)", "outside-kernel", "@p.reader"),
    ("x = ", 'x = p.input("x", "bf16", (10**9, 10**9))', "tensor-limit", "limit"),
    ("x = ", 'x = p.input("x", "bf16", (2**35,))', "tensor-limit", "limit"),
    ("x = ", 'x = p.input("x", "bf16", (0, 32))', "bad-size", "at least 1"),
    ("b = ", 'b = p.circular_buffer("a", "bf16", 2)', "bad-argument", "already a buffer named 'a'"),
    (
        "b = ",
        'b = [p.circular_buffer(f"b{k}", "bf16", 1) for k in range(10**9)]',
        "recording-limit",
        "at most",
    ),
    ("b = ", "tt.split_work_to_cores((10**6, 10**6), 5)", "bad-size", "cannot split"),
    ("p = ", "p = tt.Program(grid=(10**6, 10**6))", "grid-too-large", "does not fit"),
]


def refusal(folder, source):
    with pytest.raises((BadInput, KernelFault)) as raised:
        simulate(saved(folder, source))
    (found,) = raised.value.diagnostics
    assert isinstance(raised.value, KernelFault) == (found.code == "wrong-kernel")
    assert places([found]) == marks(source), found
    assert found.file == str(folder / "kernel.py")
    return found


@pytest.mark.parametrize(("old", "new", "code", "words"), MISTAKES, ids=[each[1] for each in MISTAKES])
def test_mistake(old, new, code, words, tmp_path):
    source = edited({old: blame(code, new.replace("  tt.", "INDENT"))}).replace("INDENT", "  tt.")
    found = refusal(tmp_path, source)
    assert words in f"{found.message} {found.fix}"


@pytest.mark.parametrize(
    "edits",
    [
        {"for i in": "page = 0\n" + blame("loop-carried"), "noc_async_read_barrier": "@\npage += 1"},
        {
            "for i in": "cb = a\n" + blame("loop-carried"),
            "noc_async_read_barrier": "cb = b if cb is a else a",
        },
        {"for t in": "scale = 1.0\n" + blame("loop-carried"), "relu_tile(": "scale *= 2"},
        {"for t in": "nonlocal depth\n" + blame("loop-carried"), "relu_tile(": "depth += 1"},
        {"return p": "    tt.cb_wait_front(out, o)  # fault: loop-symbol\n@"},
    ],
)
def test_value_carried_through_a_loop(edits, tmp_path):
    refusal(tmp_path, edited(edits))


def test_names_may_be_used_again_in_a_later_loop(tmp_path):
    edits = {"for i in": "for i in tt.loop(2):\n    at = i + 1\n@", "noc_async_read_barrier": "@\nat = i * 2"}
    assert check(saved(tmp_path, edited(edits))) == []


@pytest.mark.parametrize(
    "call", ["tt.cb_reserve_back(a, 1)", "tt.l1_write_tile(a.address, np.ones((32, 32)))", "tt.loop(3)"]
)
def test_endless_recording_meets_the_limit(call, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_CALLS_PER_KERNEL", 2000)
    found = refusal(tmp_path, edited({"def reader": "while True:\n    " + blame("recording-limit", call)}))
    assert "the limit is 2,000" in found.message


@pytest.mark.parametrize("header", ["def idle():\n    pass", "def idle(core):\n    yield"])
def test_kernel_must_be_a_plain_function_of_the_core(header, tmp_path):
    body = "p = tt.Program()\n" + blame("bad-argument", "@p.reader") + f"\n{header}\nreturn p"
    refusal(tmp_path, edited({"p = ": body}))


def test_loop_too_long_to_walk_is_refused(tmp_path):
    source = edited(
        {"def reader": "for i in tt.loop(2**31):  # fault: run-limit\n    a.reserve_back(i // 2**30)"}
    )
    with pytest.raises(BadInput) as raised:
        check(saved(tmp_path, source))
    assert places(raised.value.diagnostics) == marks(source)


def test_exception_in_reference(tmp_path):
    refusal(
        tmp_path, edited({}) + '\ndef reference(inputs):\n    return inputs["z"]  # fault: python-error\n'
    )


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("", "no-build"),
        ("def build():\n    pass\n", "no-program"),
        ("def build(n):\n    pass\n", "missing-define"),
    ],
)
def test_file_that_builds_nothing(source, code, tmp_path):
    with pytest.raises(BadInput) as raised:
        simulate(saved(tmp_path, source))
    assert raised.value.diagnostics[0].code == code


def test_file_saved_on_windows(tmp_path):
    path = tmp_path / "kernel.py"
    source = edited({"noc_async_read_barrier": "", "cb_push_back(a": blame("read-in-flight")})
    path.write_bytes(source.replace("    ", "\t").replace("\n", "\r\n").encode("utf-8-sig"))
    assert places(check(path)) == marks(source)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("tile_regs_aquire", "tile_regs_acquire"),
        ("epx_tile", "exp_tile"),
        ("mull_tiles", "mul_tiles"),
        ("noc_read_barrier", "noc_async_read_barrier"),
        ("init_exp_tile", "exp_tile_init"),
        *[
            (other, None)
            for other in ("min_tile", "max_tile", "log2_tile", "sinc_tile", "relu6_tile", "div_tiles")
        ],
        *[(other, None) for other in ("cb_pop_back", "cb_wait_back", "noc_semaphore_dec", "nand_tile")],
    ],
)
def test_a_suggestion_has_the_meaning_of_what_was_written(written, meant):
    with pytest.raises(AttributeError) as raised:
        getattr(tt, written)
    assert re.findall(r"did you mean '(\w+)'", str(raised.value)) == [meant] * bool(meant)
