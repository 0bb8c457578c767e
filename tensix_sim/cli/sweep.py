"""`tensix-sim sweep`."""

import re
from pathlib import Path
from typing import Annotated

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.base.files import PathLike, write_atomically
from tensix_sim.cli.destinations import files_read, require_destinations
from tensix_sim.cli.model import Batch, Context, Kv, Prefill, ProgramOrModel, Weights, options_if_model
from tensix_sim.cli.shared import (
    Answer,
    AsJson,
    NoSkip,
    Pairs,
    Setup,
    TimingOnly,
    option,
    pairs,
    with_setup,
)
from tensix_sim.views.terminal import console, progress_bar

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[(]*[\])])")
_FORM = "KEY=a,b,c"


@with_setup
def sweep(
    setup: Setup,
    program: ProgramOrModel,
    vary: Annotated[
        Pairs,
        option(
            "--vary",
            metavar=_FORM,
            help="A flag (block), chip key (sfpu.exp), D.NAME, format.NAME, memory.NAME or weights.ROLE.",
        ),
    ] = None,
    accuracy: Annotated[
        bool, option("--accuracy", help="Compute values too, and measure their error.")
    ] = False,
    csv: Annotated[Path | None, option("--csv", metavar="FILE.csv", help="Save the rows.")] = None,
    plot: Annotated[
        Path | None, option("--plot", metavar="FILE", help="Save a .png, .svg or .pdf plot.")
    ] = None,
    workers: Annotated[
        int | None, option("--workers", help="Processes to use; one a core by default.")
    ] = None,
    scheduler: Annotated[
        str | None, option("--scheduler", metavar="ADDRESS", help="Run the points on this Dask cluster.")
    ] = None,
    journal: Annotated[
        Path | None,
        option("--journal", metavar="FILE", help="Keep finished points here, for later sweeps too."),
    ] = None,
    batch: Batch = None,
    context: Context = None,
    prefill: Prefill = None,
    weights: Weights = None,
    kv: Kv = None,
    timing_only: TimingOnly = False,
    no_skip: NoSkip = False,
    as_json: AsJson = False,
) -> None:
    """Run every combination of some settings. An interrupted sweep resumes when it is run again."""
    from tensix_sim.studies.sweep import sweep
    from tensix_sim.views.sweep import print_sweep, sweep_csv
    from tensix_sim.views.sweep_plot import require_plottable, save_plot

    axes = _axes(vary or [])
    of_model = options_if_model(
        program, setup, batch=batch, context=context, prefill=prefill, weights=weights, kv=kv
    )
    sources: list[PathLike] = [program, Path(program, "config.json"), setup.options.get("chip", "")]
    require_destinations([csv, plot, journal], files_read(program, setup) if of_model is None else sources)
    if plot:
        require_plottable(plot)
    try:
        with progress_bar("Sweeping") as progress:
            swept = sweep(
                program,
                axes,
                setup.inputs,
                accuracy=accuracy,
                workers=workers,
                scheduler=scheduler,
                journal=journal,
                progress=progress,
                timing_only=timing_only,
                skip_ahead=not no_skip,
                **(of_model or setup.options),
            )
    except KeyboardInterrupt:
        console(stderr=True).print("Interrupted. The same command resumes from the finished points.")
        raise
    if not as_json:
        print_sweep(console(), swept)
    if csv:
        write_atomically(csv, sweep_csv(swept))
    if plot:
        save_plot(swept, plot)
    if as_json:
        raise Answer(swept.to_json())


def _axes(items: list[str]) -> dict[str, list[str]]:
    axes = {}
    for item in items:
        [(key, text)] = pairs("--vary", [item], _FORM).items()
        values = [value.strip() for value in _COMMA_OUTSIDE_BRACKETS.split(text)]
        if key in axes:
            raise bad_input("bad-option", f"'{key}' is varied twice", "give all its values in one list")
        if not all(values):
            raise bad_input("bad-option", f"--vary {item} has an empty value", f"write it as --vary {_FORM}")
        axes[key] = values
    return axes
