"""`tensix-sim step`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from tensix_sim.base.diagnostics import BadInput
from tensix_sim.cli.shared import EXIT_STATUS, Program, Setup, TimingOnly, option, with_setup
from tensix_sim.run.simulator import simulate
from tensix_sim.views.stepper import Stepper
from tensix_sim.views.terminal import console, print_diagnostics
from tensix_sim.views.words import printable

_PROMPT = "(step) "


@with_setup
def step(
    setup: Setup,
    program: Program,
    commands: Annotated[
        str | None,
        option("-c", "--commands", metavar="'A; B'", help="Run these, in place of reading standard input."),
    ] = None,
    timing_only: TimingOnly = False,
) -> None:
    """Step through a run, forward and back. Commands come from standard input; `help` lists them."""
    result = simulate(
        program,
        setup.inputs,
        **setup.options,
        timing_only=timing_only,
        trace=True,
        keep_going=True,
        compare=False,
    )
    stepper, errors = Stepper(result.trace), console(stderr=True)
    print_diagnostics(errors, result.diagnostics)
    print(f"The run takes {result.cycles:,} cycles. Type help for the commands.")
    for line in _lines(commands):
        try:
            print(stepper.execute(line), flush=True)
        except BadInput as error:
            sys.stdout.flush()
            print_diagnostics(errors, error.diagnostics)
        if stepper.finished:
            break
    raise typer.Exit(EXIT_STATUS[result.status])


def _lines(commands: str | None) -> Iterator[str]:
    """A script's lines are echoed, so that its output reads as it would at the prompt."""
    if commands is None and sys.stdin.isatty():
        yield from _typed_lines()
        return
    script = (
        commands.split(";")
        if commands is not None
        else typer.get_text_stream("stdin", "utf-8-sig", "replace")
    )
    for line in filter(None, map(str.strip, script)):
        print(printable(_PROMPT + line))
        yield line


def _typed_lines() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401 - gives `input` history and editing, where Python has it
    with suppress(EOFError):
        while True:
            yield input(_PROMPT)
    print()
