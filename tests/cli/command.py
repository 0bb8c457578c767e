"""Runs a `tensix-sim` command line in this process."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from tensix_sim.cli import execute


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=_not_json)


def _not_json(constant):
    raise AssertionError(f"{constant} is not JSON")


def tensix_sim(line):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = execute(shlex.split(line))
    return Outcome(status, out.getvalue(), err.getvalue())
