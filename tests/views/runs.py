"""The small traced runs that the views are tested on."""

from functools import cache

import numpy as np
import pytest

from tensix_sim import metal as tt
from tensix_sim import simulate
from tensix_sim.run.bundled import FOLDER
from tensix_sim.trace.model import NONE, THREADS

X = (np.arange(32 * 128, dtype=np.float32).reshape(32, 128) % 251) - 100
"""Four tiles whose values bf16 holds exactly."""

MARKUP = '</script><!--<img src=x onerror="window.hit=1">[bold]$data'
ESCAPE = "\x1b[2J"
CIRCULAR_WAIT = FOLDER / "faults" / "circular_wait.py"


@cache
def relu():
    return simulate("relu_stream", {"x": X}, defines={"tiles": 4}, trace=True).trace


@cache
def attention():
    return simulate("attention", defines={"heads": 1, "seq": 64}, timing_only=True, trace=True).trace


@cache
def grid():
    return simulate("matmul", grid=(2, 2), timing_only=True, trace=True).trace


@cache
def deadlock():
    return simulate(CIRCULAR_WAIT, trace=True, keep_going=True).trace


def write_marked_up_kernel(folder):
    """relu_stream, with markup in its path, a comment, a buffer's name and a zone's."""
    text = (FOLDER / "kernels" / "relu_stream.py").read_text(encoding="utf-8")
    text = text.replace('circular_buffer("in"', f"circular_buffer({MARKUP + ESCAPE!r}")
    zoned = f"with tt.zone({MARKUP!r}): tt.relu_tile(0)  # {MARKUP}{ESCAPE}"
    path = folder / "<img src=x onerror=hit=1>[bold].py"
    path.write_text(text.replace("tt.relu_tile(0)", zoned), encoding="utf-8")
    return path


CXX_PROGRAM = """
from tensix_sim import metal as tt

def build(depth: int = 2):
    p = tt.Program()
    x, y = p.input("x", "bf16", (32, 128)), p.output("y", "bf16", (32, 128))
    a, b = (p.circular_buffer(name, "bf16", pages=depth) for name in ("in", "out"))
    for kind, name, cb, tensor in (("reader", "read", a, x), ("writer", "write", b, y)):
        compile_args = [cb, *tt.accessor_args(tensor)]
        p.kernel(kind, f"../kernels/{name}_tiles.cpp", compile_args=compile_args, runtime_args=[tensor, 4])
    p.kernel("compute", "../kernels/relu.cpp", compile_args=[a, b], runtime_args=[4])
    return p
"""


def write_cxx_program(folder):
    """ReLU of four tiles in C++, with a zone on line 18 of relu.cpp that a header of its own defines."""
    pytest.importorskip("ziglang", reason="needs the cxx extra")
    texts = {
        "host/relu.py": CXX_PROGRAM,
        "kernels/detail/zone.h": '#include "tools/profiler/kernel_profiler.hpp"\n#define WORK "work"\n',
    }
    for name in ("read_tiles", "relu", "write_tiles"):
        texts[f"kernels/{name}.cpp"] = (FOLDER / "kernels" / "cxx" / f"{name}.cpp").read_text()
    texts["kernels/relu.cpp"] = (
        texts["kernels/relu.cpp"]
        .replace("\nvoid kernel_main", '#include "detail/zone.h"\n\nvoid kernel_main')
        .replace("copy_tile(in", "DeviceZoneScopedN(WORK);\n        copy_tile(in")
    )
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "host" / "relu.py"


def find(trace, thread, kind, stalled=False):
    """The events in which `thread` runs, or waits in, an instruction of that kind."""
    events = trace.events
    return [
        event
        for event in range(len(events))
        if THREADS[events.thread[event]] == thread
        and trace.instructions[events.instruction[event]].kind == kind
        and (events.stall[event] != NONE) == stalled
    ]


def line_of(trace, event):
    return trace.instructions[trace.events.instruction[event]].line


@cache
def one_tile():
    """Lesson 1: 300 cycles to read the tile, 300 in the core, and 200 to write it."""
    return simulate("relu_stream", chip="toy", defines={"tiles": 1}, trace=True).trace


@cache
def multicast():
    return simulate("matmul_multicast_2d", grid=(4, 4), trace=True)


@cache
def fault(name):
    return simulate(f"faults/{name}", trace=True, keep_going=True).trace


def grid_deadlock():
    """Every core waits for the last one's signal, and that one waits on the same line for nobody's."""
    p = tt.Program(grid=(3, 2))
    go = p.semaphore("go")

    @p.reader
    def reader(core):
        tt.noc_semaphore_wait(go, 1)
        if core.index == 5:
            for other in range(5):
                tt.noc_semaphore_inc(tt.get_noc_addr(other % 3, other // 3, go), 1)
            tt.noc_async_atomic_barrier()

    return simulate(p, trace=True, keep_going=True).trace
