"""`tensix-sim lower`."""

import re
import sys
from typing import Annotated

from tensix_sim import isa
from tensix_sim.base.diagnostics import bad_input, suggest
from tensix_sim.chip import load_chip
from tensix_sim.cli.shared import Program, Setup, option, with_setup
from tensix_sim.run.options import Options
from tensix_sim.run.plan import find_program, make_plan
from tensix_sim.run.simulator import read_arrays, shapes_of
from tensix_sim.views.lowering import print_lowering
from tensix_sim.views.terminal import console

_FORMS = {"tasm": isa.to_tasm, "json": isa.to_json}


@with_setup
def lower(
    setup: Setup,
    program: Program,
    emit: Annotated[
        str | None, option("--emit", metavar="tasm|json", help="Print the program in this form instead.")
    ] = None,
    core: Annotated[str, option("--core", metavar="X,Y", help="The core whose threads are listed.")] = "0,0",
) -> None:
    """Show a program's buffers and each thread's instructions, or convert it between assembly and JSON."""
    if emit is not None:
        sys.stdout.write(_converted(program, emit.lower(), setup).rstrip("\n") + "\n")
        return
    place = re.fullmatch(r"(\d{1,4}), *(\d{1,4})", core)
    if not place:
        raise bad_input("bad-option", f"--core cannot be '{core}'", "give its column and row, as in 0,0")
    options = Options.of(**setup.options)
    shapes = shapes_of(read_arrays(setup.inputs))
    plan = make_plan(program, shapes, load_chip(options.chip, options.overrides), options)
    x, y = map(int, place.groups())
    columns, rows = map(max, zip(*(launch.grid for launch in plan.launches), strict=True))
    if x >= columns or y >= rows:
        fix = f"give a core from 0,0 to {columns - 1},{rows - 1}, or a larger --grid"
        raise bad_input("bad-option", f"--core {x},{y} is outside the {columns}x{rows} grid", fix)
    print_lowering(console(), plan, (x, y))


def _converted(program: str, form: str, setup: Setup) -> str:
    path = find_program(program)
    if form not in _FORMS:
        raise bad_input("bad-option", f"--emit cannot be '{form}'", suggest(form, _FORMS))
    if path.suffix.lower() == ".py":
        raise bad_input("bad-option", "--emit converts row programs, not hand-written kernels")
    if setup.inputs or setup.options:
        raise bad_input(
            "bad-option", "--emit converts the program as it is written", "leave the other flags out"
        )
    return _FORMS[form](isa.load_program(path))
