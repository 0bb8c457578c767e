"""The `tensix-sim` command: arguments in, views out. Each subcommand is a module of its own."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from tensix_sim.base.diagnostics import Diagnostic, KernelFault, TensixError
from tensix_sim.cli import (
    check,
    chips,
    diff,
    examples,
    explain,
    export,
    lower,
    model,
    precision,
    run,
    step,
    sweep,
    ttnn,
    tune,
    view,
)
from tensix_sim.cli.shared import EXIT_STATUS, Answer, failure
from tensix_sim.cli.streams import harden_standard_streams
from tensix_sim.views.terminal import console, print_diagnostics

app = typer.Typer(
    help="Simulate Tenstorrent's Tensix core: the chip's bits, its cycles, and the line to blame.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tensix-sim {version('tensix-sim')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the release.")
    ] = False,
) -> None:
    pass


app.command()(run.run)
app.command()(ttnn.ttnn)
app.command()(check.check)
app.command()(step.step)
app.command()(view.view)
app.command()(model.model)
app.command()(explain.explain)
app.command()(sweep.sweep)
app.command()(tune.tune)
app.command()(diff.diff)
app.command()(export.export)
app.command()(precision.precision)
app.command()(lower.lower)
app.command()(chips.chips)
app.command()(examples.examples)

# Typer does not export the class of its usage errors, but this is one of them.
_UsageError: type[Exception] = typer.BadParameter.__mro__[1]
_INTERRUPTED = 130  # what a shell reports for Ctrl-C


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit status."""
    try:
        return int(app(list(arguments) or ["--help"], prog_name="tensix-sim", standalone_mode=False) or 0)
    except Answer as answered:
        answer = answered
    except TensixError as error:
        answer = failure("fault" if isinstance(error, KernelFault) else "bad_input", error.diagnostics)
    except _UsageError as error:
        message = getattr(error, "format_message", error.__str__)()
        answer = failure("bad_input", [Diagnostic("error", "usage", message, fix="see --help")])
    except MemoryError:
        fix = "use smaller tensors, or --timing-only"
        answer = failure(
            "bad_input", [Diagnostic("error", "limit", "this machine ran out of memory", fix=fix)]
        )
    except (typer.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    if "--json" in arguments:
        print(answer)
    else:
        print_diagnostics(console(stderr=True), answer.report["diagnostics"])
    return EXIT_STATUS[answer.report["status"]]


def main() -> None:
    """Run the process's own command line, and exit."""
    harden_standard_streams()
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:  # files have errors of their own, so this is standard output's full disk
        print(Diagnostic("error", "bad-file", str(error)), file=sys.stderr, flush=True)
        os._exit(EXIT_STATUS["bad_input"])
    sys.exit(status)
