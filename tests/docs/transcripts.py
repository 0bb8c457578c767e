"""The ```console blocks of the docs. `python -m tests.docs.transcripts` refreshes the figures in them."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from tests.cli.command import tensix_sim

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?<=```console\n).*?(?=^```)", re.S | re.M)
GAP = "..."


def commands(block):
    """Each command of a block with the lines quoted after it."""
    for part in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, _, quoted = re.sub(r"\\\n", "\0", part).partition("\n")
        yield command.replace("\0", "\\\n"), quoted.splitlines()


def output_of(command):
    """What the command prints on a terminal of 100 columns, run in the current folder."""
    Path("programs").exists() or Path("programs").symlink_to(ROOT / "programs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with patch.dict(os.environ, COLUMNS="100", PATH=path, PYTHONPATH=str(ROOT)):
        if command.startswith("tensix-sim ") and not re.search(r"[|<>&\n]", command):
            status, *printed = tensix_sim(command.removeprefix("tensix-sim "))
        else:
            done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=False)
            status, printed = done.returncode, [done.stdout, done.stderr]
    text = "".join(printed).replace(f"{Path.cwd()}{os.sep}", "")  # C++ files are named in full
    return status, [line.rstrip() for line in text.splitlines()]


def squeezed(line):
    return " ".join(line.split())


def _outline(line):
    return squeezed(re.sub(r"[-+]?\d[\d,.]*(e[-+]\d+)?|[█▒·]+", "#", line))


def _refreshed(block):
    lines = []
    for command, quoted in commands(block[0]):
        printed = output_of(command)[1]
        lines.append(f"$ {command}")
        if GAP not in map(str.strip, quoted) and quoted:
            lines += printed
            continue
        for line in quoted:
            at = next((at for at, new in enumerate(printed) if _outline(new) == _outline(line)), None)
            lines.append(line if at is None or not line.strip() else printed[at])
            printed = printed if at is None or not line.strip() else printed[at + 1 :]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            page.write_text(BLOCK.sub(_refreshed, page.read_text(encoding="utf-8")), encoding="utf-8")
