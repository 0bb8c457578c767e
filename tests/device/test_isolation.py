"""A run opens no port, and leaves nothing behind but the cache, however it ends."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

WAITS = """
import os
print(os.getpid(), os.environ["TT_METAL_CACHE"], flush=True)
sys.stdin.readline()
"""
SECONDS = 120


def network_sockets(pid):
    held = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            held.add(os.readlink(descriptor))
    tables = [Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6", "udp", "udp6")]
    lines = [line for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    return [line for line in lines if f"socket:[{line.split()[9]}]" in held]


def shared_memory_files(pid):
    return [line for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if "/dev/shm/" in line]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def soon(condition):
    deadline = time.monotonic() + SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


ENDINGS = {
    "normally": (lambda ours, theirs: None, 0),
    "by Ctrl-C": (lambda ours, theirs: os.killpg(ours, signal.SIGINT), 130),
    "in a crash of ttnn": (lambda ours, theirs: os.kill(theirs, signal.SIGKILL), 2),
    "with the simulator killed": (lambda ours, theirs: os.kill(ours, signal.SIGKILL), -signal.SIGKILL),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_run_opens_no_port_and_leaves_nothing_when_it_ends(script, tmp_path, ending):
    end, status = ENDINGS[ending]
    path, scratch = script(WAITS, "with spaces/a script.py"), tmp_path / "scratch"
    scratch.mkdir()
    # The user's own settings, which would open ttnn's ports, must not get through.
    environment = os.environ | {"TMPDIR": str(scratch), "OMPI_MCA_btl": "tcp,self", "TT_METAL_INSPECTOR": "1"}
    with subprocess.Popen(
        [sys.executable, "-m", "tensix_sim", "ttnn", path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        child, builds = run.stdout.readline().split()
        assert Path(builds).is_dir()
        assert network_sockets(child) == network_sockets(run.pid) == shared_memory_files(child) == []
        end(run.pid, int(child))
        _, errors = run.communicate("\n", timeout=SECONDS)
    assert run.returncode == status, errors
    assert "Traceback" not in errors
    assert soon(lambda: not is_running(child) and not Path(builds).parent.exists())
    assert sorted(tmp_path.rglob("*")) == [scratch, path.parent, path]


def test_the_temporary_folder_and_ttnns_python_may_have_spaces(script, ttnn, tmp_path):
    spaced = tmp_path / "a b"
    spaced.mkdir()
    (spaced / "env").symlink_to(Path(ttnn.python).parents[1])
    path = script("assert (get(ttnn.clone(x)) == values).all()", "a b/it's.py")
    python = spaced / "env/bin" / Path(ttnn.python).name
    done = subprocess.run(
        [sys.executable, "-m", "tensix_sim", "ttnn", path, "--json", "--python", python],
        capture_output=True,
        env=os.environ | {"TMPDIR": str(spaced)},
    )
    report = json.loads(done.stdout)
    assert (report["status"], report["diagnostics"]) == ("ok", [])
    assert [(each["name"], each["file"]) for each in report["operations"]] == [("ttnn.clone", str(path))]
