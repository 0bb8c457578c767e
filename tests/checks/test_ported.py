"""Kernels in the style of real ones, with older spellings and helpers, and the slips that a port makes."""

import numpy as np
import pytest

from tensix_sim import check
from tests.metal.kit import TIMINGS, blame, edited, errors, marks, outcome, places, run_both_forms, saved

SPILLING_MATMUL = """\
from tensix_sim import metal as tt

def build(n=2):
    p = tt.Program(fp32_dest=True)
    x, w = p.input("x", "bf16", (32 * n, 192)), p.input("w", "bf16", (192, 64))
    y = p.output("y", "bf16", (32 * n, 64))
    left, right, out = (p.circular_buffer(name, "bf16", 4 * n) for name in ("left", "right", "out"))
    sums = p.circular_buffer("sums", "fp32", 2 * n)

    def fetch(cb, tensor, first, rows, stride):
        cb.reserve_back(2 * rows)
        for t in tt.loop(2 * rows):
            address = cb.get_write_ptr() + t * tt.get_tile_size(cb)
            tt.noc_async_read_tile(first + t // 2 * stride + t % 2, tensor, address)
        tt.noc_async_read_barrier()
        cb.push_back(2 * rows)

    @p.reader
    def reader(core):
        for block in tt.loop(3):
            fetch(left, x, 2 * block, n, 6)
            fetch(right, w, 4 * block, 2, 2)

    def reload():
        tt.copy_tile_to_dst_init_short_with_dt(right, sums)
        sums.wait_front(2)
        for t in tt.loop(2):
            tt.copy_tile(sums, t, t)
        sums.pop_front(2)
        tt.reconfig_data_format_srca(sums, right)
        tt.mm_block_init_short(left, right, False, 2, 1, 2)

    @p.compute
    def compute(core):
        tt.mm_block_init(left, right, sums, False, 2, 1, 2)
        for block, target in enumerate((sums, sums, out)):
            left.wait_front(2 * n)
            right.wait_front(4)
            for row in tt.loop(n):
                tt.acquire_dst()
                if block:
                    reload()
                for k in tt.loop(2):
                    tt.matmul_block(left, right, 2 * row + k, 2 * k, 0, False, 2, 1, 2)
                target.reserve_back(2)
                tt.pack_reconfig_data_format(target)
                tt.pack_tile_block(0, target, 2)
                target.push_back(2)
                tt.release_dst()
            left.pop_front(2 * n)
            right.pop_front(4)

    @p.writer
    def writer(core):
        for t in tt.loop(2 * n):
            out.wait_front(1)
            tt.noc_async_write_tile(t, y, out.get_read_ptr())
            tt.noc_async_write_barrier()
            out.pop_front(1)

    return p

def reference(inputs):
    return {"y": inputs["x"] @ inputs["w"]}
"""


def reinit(arguments):
    return {
        "mm_block_init_short": f"tt.mm_block_init_short(left, right, {arguments})",
        "matmul_block(": blame("wrong-init"),
    }


MATMUL_SLIPS = {
    "no init after the reload": (reinit("") | {"mm_block_init_short": ""}, "error", "copy_init is in force"),
    "rows for columns": (reinit("False, 1, 2, 2"), "warning", "ct=2, but its init was given ct=1"),
    "transposed by the init": (reinit("True"), "warning", "but its init was given transpose=True"),
    "the reload's format stays": (
        {"reconfig_data_format_srca": "", "matmul_block(": blame("format-mismatch")},
        "error",
        "SrcA is set up for fp32",
    ),
    "only the output is reserved": (
        {"target.reserve_back": "out.reserve_back(2)", "pack_tile_block": blame("write-unreserved")},
        "error",
        "'sums', which the pack thread has not reserved",
    ),
    "the address stays": (
        {"address = ": "address = cb.get_write_ptr()", "matmul_block(": blame("read-unwritten")},
        "error",
        "nothing has written it",
    ),
    "the sums are never popped": (
        {"sums.pop_front": "", "target.reserve_back": blame("deadlock")},
        "error",
        "(4 pushed, 0 popped, capacity 4), in iteration 3 of 4",
    ),
}


def test_spilling_matmul_is_right(tmp_path):
    findings, result = run_both_forms(tmp_path, SPILLING_MATMUL)
    assert findings == []
    assert result.accuracy["y"].rel_rms < 0.004


@pytest.mark.parametrize("name", MATMUL_SLIPS)
def test_slip_in_the_spilling_matmul(name, tmp_path):
    edits, severity, words = MATMUL_SLIPS[name]
    source = edited(edits, SPILLING_MATMUL)
    findings, _ = run_both_forms(tmp_path, source, timing_only=True)
    assert places(findings)[:1] == marks(source), "\n".join(map(str, findings))
    assert findings[0].severity == severity
    assert words in findings[0].message


def read(offset, size, local=None, noc=None):
    address = f"a.get_write_ptr() + {offset if local is None else local}"
    return f"tt.noc_async_read(tt.get_noc_addr(i, x, {offset}), {address}, {size}, {noc})"


def write(offset, size):
    return f"tt.noc_async_write(out.get_read_ptr() + {offset}, tt.get_noc_addr(o, y, {offset}), {size})"


def by_faces(call):
    return f"for f in tt.loop(4):\n    {call}"


ONE_ROW = {
    "x = ": 'x = p.input("x", "bf16", (32 * n,))',
    "y = ": 'y = p.output("y", "bf16", (32 * n,))',
}
FIRST_ROW = f"{read(0, 32)}\n{read(512, 32)}"
SPREAD = {
    "for i in": "tt.generate_padding_mask(b)\n@",
    "copy_tile_init": "b.wait_front(1)\ntt.mul_bcast_rows_init(b, a)",
    "copy_tile(": "tt.mul_tiles_bcast_rows(b, a, 0, 0, 0)",
}
# For each: the edits, and the first finding's severity and count.
PARTS = {
    "elements for bytes, reading": (
        {"noc_async_read_tile": read(0, 1024), "copy_tile(": blame("read-unwritten")},
        ("warning", 6),
    ),
    "elements for bytes, writing": (
        {"noc_async_write_tile": blame("tile-unwritten", write(0, 1024))},
        ("error", 6),
    ),
    "three faces of four": (
        {
            "noc_async_write_tile": "for f in tt.loop(3):\n    "
            + blame("tile-unwritten", write("512 * f", 512))
        },
        ("error", 6),
    ),
    "every core writes the same bytes again and again": (
        {
            "p = ": "p = tt.Program((2, 1))",
            "b = ": 'z = p.scratch("z", "bf16", (32, 32))',
            "y = ": 'y = p.output("y", "bf16", (64, 32 * n))',
            "noc_async_write_tile": "tt.noc_async_write_tile(core.x * n + o, y, out.get_read_ptr())\n"
            + blame("tile-two-writers", "tt.noc_async_write(out.get_read_ptr(), tt.get_noc_addr(0, z), 32)"),
        },
        ("error", 6),
    ),
    "every face to one place": (
        {"noc_async_read_tile": by_faces(blame("race", read("512 * f", 512, local=0)))},
        ("warning", 18),
    ),
    "a half on each NoC, and one barrier": (
        {
            "noc_async_read_tile": f"{read(0, 1024, noc=1)}\n{read(1024, 1024)}",
            "cb_push_back(a": blame("read-in-flight"),
        },
        ("error", 6),
    ),
    "a row read as if it lay in one face": (
        SPREAD
        | {"noc_async_read_tile": read(0, 64), "copy_tile(": blame("read-unwritten", SPREAD["copy_tile("])},
        ("warning", 6),
    ),
    "a page's size from a tensor of another format": (
        {
            "a = ": 'a = p.circular_buffer("a", "bfp8", depth)',
            "noc_async_read_tile": blame("format-mismatch", read(0, "a.page_bytes")),
        },
        ("error", 6),
    ),
    "a local copy of what is still landing": (
        {
            "noc_async_read_tile": "tt.noc_async_read_tile(i, x, b.get_write_ptr())\n"
            + blame(
                "read-in-flight",
                "tt.noc_async_read(tt.get_noc_addr(0, 0, b.get_write_ptr()), a.get_write_ptr(), 2048)",
            )
        },
        ("error", 6),
    ),
}
LEGAL = {
    "face by face": {
        "noc_async_read_tile": by_faces(read("512 * f", 512)),
        "noc_async_write_tile": by_faces(write("512 * f", 512)),
    },
    "only the row that is spread": SPREAD | {"noc_async_read_tile": FIRST_ROW},
    "only the real row": ONE_ROW
    | {"noc_async_read_tile": FIRST_ROW, "noc_async_write_tile": f"{write(0, 32)}\n{write(512, 32)}"},
    "a part, into pages that were cleared once": {
        "for i in": "a.reserve_back(2)\nfor page in range(2):\n"
        "    tt.l1_write_tile(a.get_write_ptr() + 2048 * page, np.zeros((32, 32)))\n@",
        "noc_async_read_tile": read(0, 64),
    },
    "the writer fills half of the reader's page": {
        "b = ": 'go, done = p.semaphore("go"), p.semaphore("done")',
        "noc_async_read_tile": f"tt.noc_semaphore_set(go, i + 1)\n{read(0, 1024)}\n"
        "tt.noc_semaphore_wait(done, i + 1)",
        "cb_wait_front(out": "tt.noc_semaphore_wait(go, o + 1)\ni = o\n"
        + read(1024, 1024, local="o % 2 * 2048 + 1024")
        + "\ntt.noc_async_read_barrier()\ntt.noc_semaphore_set(done, o + 1)\n@",
    },
    "the init's approx, repeated": {
        "relu_tile_init": "tt.exp_tile_init(approx=True)",
        "relu_tile(": "tt.exp_tile(0, tt.VectorMode.RC, approx=True)",
    },
    "Metalium's names for formats": {
        "relu_tile_init": "tt.typecast_tile_init()",
        "relu_tile(": 'tt.typecast_tile("DataFormat::Float32", "DataFormat::Float16_b", 0)',
    },
}


@pytest.mark.parametrize("name", PARTS)
def test_fault_in_moving_part_of_a_tile(name, tmp_path):
    edits, expected = PARTS[name]
    source = edited(edits)
    findings, _ = run_both_forms(tmp_path, source, timing_only=True)
    assert places(findings)[:1] == marks(source), "\n".join(map(str, findings))
    assert (findings[0].severity, findings[0].count) == expected
    assert check(saved(tmp_path, source), defines={"n": 600})[0].count == 100 * expected[1]


@pytest.mark.parametrize("name", LEGAL)
def test_legal_pattern_has_no_finding(name, tmp_path):
    assert run_both_forms(tmp_path, edited(LEGAL[name]))[0] == []


@pytest.mark.parametrize("fmt", ["fp32", "bf16", "bfp8", "bfp4"])
def test_the_last_bytes_of_any_format_are_missed(fmt, tmp_path):
    edits = {
        "y = ": f'y = p.output("y", "{fmt}", (32, 32 * n))',
        "out = ": f'out = p.circular_buffer("out", "{fmt}", depth)',
        "noc_async_write_tile": write(0, "out.page_bytes - 16"),
    }
    (found,) = check(saved(tmp_path, edited(edits)))
    missing = {"fp32": "4,080", "bf16": "2,032", "bfp8": "1,072", "bfp4": "560"}[fmt]
    assert found.message.startswith(f"byte {missing} of tile 0")


def test_a_pointer_taken_once_is_named_in_the_fix(tmp_path):
    edits = {
        "for o in": "page = out.get_read_ptr()\n@",
        "noc_async_write_tile": blame("read-unwaited", "tt.noc_async_write_tile(o, y, page)"),
    }
    x = np.repeat(np.arange(1, 7, dtype=np.float32), 32) * np.ones((32, 1), np.float32)
    findings, result = run_both_forms(tmp_path, edited(edits), {"x": x})
    assert places(errors(findings)) == marks(edited(edits))
    assert "get_read_ptr anew" in findings[0].fix
    assert result.outputs["y"][0, ::32].tolist() == [1, 1, 3, 3, 5, 5]
    assert outcome(saved(tmp_path, edited(edits)), overrides=TIMINGS[0])[0] == findings


def test_one_kernels_open_write_does_not_hide_the_others(tmp_path):
    edits = {
        "b = ": 'z = p.scratch("z", "bf16", (32, 32 * n))',
        "cb_push_back(a": "tt.noc_async_write_tile(i, z, a.get_write_ptr())\n@",
        "def build": "def build(n=2, depth=2):",
        "noc_async_write_barrier": "",
    }
    assert [found.code for found in check(saved(tmp_path, edited(edits)))] == [
        "write-in-flight",
        "exit-in-flight",
    ]
