"""The command as a process: odd standard streams, and signals."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.studies.helpers import python

COMMAND = f"{sys.executable} -m tensix_sim"
ROOT = str(Path(__file__).resolve().parents[2])


def shell(line, **variables):
    environment = {**os.environ, "PYTHONPATH": ROOT, **variables}
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], env=environment, capture_output=True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_standard_output_is_named():
    run = shell(f"{COMMAND} lower exp --emit json > /dev/full")
    assert run.returncode == 2 and b"No space left" in run.stderr and b"Traceback" not in run.stderr


@pytest.mark.parametrize("output", ["| true", ">&- <&-"])
def test_a_command_that_nobody_reads_still_saves_its_files_and_succeeds(output):
    run = shell(f"{COMMAND} sweep exp -D rows=32 --vary block=1,2 --workers 0 --csv rows.csv {output}")
    assert (run.returncode, run.stderr) == (0, b"") and len(Path("rows.csv").read_text().splitlines()) == 3


def test_a_fault_is_still_a_fault_when_nobody_reads_it():
    assert shell(f"{COMMAND} check faults/missing_push 2>&1 | true").returncode == 1


def test_a_terminal_that_lacks_a_character_gets_its_escape():
    text = ".input x bf16 [32,32]\n.output y bf16 [32,32]\nload v0, x\nmap.exp v1, v0 ; é → e\nstore y, v1"
    Path("p.tasm").write_text(text, encoding="utf-8")
    run = shell(f"{COMMAND} lower p.tasm", PYTHONIOENCODING="latin-1")
    assert (run.returncode, run.stderr) == (0, b"") and b"\xe9 \\u2192 e" in run.stdout


def signalled(number, on, *arguments):
    """Runs the command, which gets the signal at the first audit event for which `on` holds."""
    process = python(
        "-c",
        "import os, sys; from tensix_sim.__main__ import main\n"
        f"sys.addaudithook(lambda event, args: ({on}) and os.kill(os.getpid(), {number:d}))\nmain()",
        *arguments,
    )
    _, err = process.communicate(timeout=120)
    return process.returncode, err


def test_ctrl_c_while_it_loads_is_quiet():
    assert signalled(signal.SIGINT, "event == 'import' and args[0] == 'numpy'", "run", "exp") == (130, "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_kill_during_a_save_leaves_nothing_behind(number):
    on = "event == 'os.rename' and '.partial' in str(args[0])"
    assert signalled(number, on, "run", "exp", "-D", "rows=32", "-o", "y=y.npz") == (128 + number, "")
    assert os.listdir() == []
