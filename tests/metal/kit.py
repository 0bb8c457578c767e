"""Makes kernels for tests by editing a correct one, and runs them in both loop forms."""

import re
from pathlib import Path
from textwrap import dedent, indent

from tensix_sim import KernelFault, simulate

TIMINGS = [
    {"speed.dram": 0.02},
    {"speed.noc": 0.01},
    {"speed.unpack": 0.01, "speed.dram": float("inf"), "speed.noc": float("inf")},
    {"speed.fpu": 0.01, "speed.sfpu": 0.01, "speed.pack": 4},
    {"speed.pack": 0.01, "speed.unpack": 4, "speed.fpu": 4},
]
"""Chips on which a different unit lags far behind the others."""

RELU = """\
import numpy as np
from tensix_sim import metal as tt

def build(n=6, depth=2):
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32 * n))
    y = p.output("y", "bf16", (32, 32 * n))
    a = p.circular_buffer("a", "bf16", depth)
    b = p.circular_buffer("b", "bf16", depth)
    out = p.circular_buffer("out", "bf16", depth)

    @p.reader
    def reader(core):
        for i in tt.loop(n):
            tt.cb_reserve_back(a, 1)
            tt.noc_async_read_tile(i, x, tt.get_write_ptr(a))
            tt.noc_async_read_barrier()
            tt.cb_push_back(a, 1)

    @p.compute
    def compute(core):
        tt.compute_kernel_hw_startup(a, a, out)
        tt.copy_tile_init(a)
        tt.relu_tile_init()
        for t in tt.loop(n):
            tt.cb_wait_front(a, 1)
            tt.cb_reserve_back(out, 1)
            tt.tile_regs_acquire()
            tt.copy_tile(a, 0, 0)
            tt.relu_tile(0)
            tt.tile_regs_commit()
            tt.tile_regs_wait()
            tt.pack_tile(0, out)
            tt.tile_regs_release()
            tt.cb_pop_front(a, 1)
            tt.cb_push_back(out, 1)

    @p.writer
    def writer(core):
        for o in tt.loop(n):
            tt.cb_wait_front(out, 1)
            tt.noc_async_write_tile(o, y, tt.get_read_ptr(out))
            tt.noc_async_write_barrier()
            tt.cb_pop_front(out, 1)

    return p
"""


def edited(edits, source=RELU):
    """`source` with the one line that begins with each key replaced by the value, in which `@` is that line.

    A value is indented like the line that it replaces. A key such as `def reader` replaces that one's body.
    """
    for start, new in edits.items():
        if start in ("def reader", "def compute", "def writer"):
            body = indent(dedent(new).strip("\n"), " " * 8)
            source = re.sub(rf"({start}\(core\):\n).*?\n\n", rf"\g<1>{body}\n\n", source, count=1, flags=re.S)
            continue
        (found,) = re.finditer(rf"^( *)((?:tt\.)?{re.escape(start)}.*)\n", source, re.M)
        text = indent(re.sub(r"@(?!p)", found[2], dedent(new).strip("\n")), found[1])
        source = source[: found.start()] + text + "\n" + source[found.end() :]
    return source


def marks(source):
    """The code and line of each `# fault: CODE` comment."""
    lines = enumerate(source.splitlines(), 1)
    return [(found[1], number) for number, line in lines if (found := re.search(r"# fault: ([\w-]+)", line))]


def saved(folder, source):
    path = Path(folder) / "kernel.py"
    path.write_text(source, encoding="utf-8")
    return path


def outcome(path, inputs=None, **options):
    """The findings, and the result of carrying on if the kernel can start at all."""
    try:
        result = simulate(path, inputs, keep_going=True, **options)
    except KernelFault as fault:
        return fault.diagnostics, None
    return result.diagnostics, result


def run_both_forms(folder, source, inputs=None, **options):
    """`outcome`, checked to be the same with `range` in place of `tt.loop`."""
    plain_findings, plain = outcome(saved(folder, source.replace("tt.loop(", "range(")), inputs, **options)
    findings, result = outcome(saved(folder, source), inputs, **options)
    assert findings == plain_findings
    if result:
        assert result.cycles == plain.cycles
        assert bits(result) == bits(plain)
    return findings, result


def bits(result):
    return {name: array.tobytes() for name, array in result.outputs.items()}


def places(findings):
    return [(found.code, found.line) for found in findings]


def errors(findings):
    return [found for found in findings if found.severity == "error"]


def reducing(op="sum", scaler="tt.generate_reduce_scaler(b, 1.0)", mark=""):
    return {
        "for i in": f"{scaler}\n@",
        "copy_tile_init": f'tt.reduce_init("{op}", "row", a, b, out)\ntt.cb_wait_front(b, 1)',
        "copy_tile(": f'tt.reduce_tile("{op}", "row", a, b, 0, 0, 0){mark}',
    }


def made(tile):
    return f"tt.cb_reserve_back(b, 1)\ntt.l1_write_tile(tt.get_write_ptr(b), {tile})\ntt.cb_push_back(b, 1)"


def blame(code, line="@"):
    return f"{line}  # fault: {code}"
