import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from tests.cli.command import tensix_sim

KERNEL = Path(__file__).with_name("bound_kernel.py")
SMALL = "-D rows=64 -D cols=128"

# By construction: the flags, the thread at the limit, its unit on the critical path, and the call to blame.
BOUND = {
    "reader": ("-D reads=6", "reader", "dram", "noc_async_read_barrier"),
    "sfpu": ("-D exps=4", "math", "sfpu", "exp_tile(0)"),
    "pack": ("-D packs=60", "pack", "pack", "pack_tile"),
    "dram": (
        "-D reads=2 --grid 2x1 --block 4 --set dram.bank_bytes_per_cycle=0.25",
        "reader",
        "dram",
        "barrier",
    ),
}


def answer(line, status=0):
    """The JSON object that a command prints."""
    got, out, err = tensix_sim(f"{line} --json")
    assert got == status, out + err
    return json.loads(out)


def cycles_of(program, flags):
    return answer(f"run {program} {shlex.join(flags)}")["cycles"]


def python(*arguments):
    """Another interpreter, in a process group of its own, as a shell would start it."""
    return subprocess.Popen(
        [sys.executable, *arguments],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[2])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def write_kernel(before, file="kernel.py"):
    """The test kernel, with the statement `before` run at the start of each point."""
    Path(file).write_text(
        f"import os, time\nfrom pathlib import Path\n{KERNEL.read_text()}\n"
        f"inner = build\ndef build(tiles=8):\n    {before}\n    return inner(tiles)\n"
    )
    return file
