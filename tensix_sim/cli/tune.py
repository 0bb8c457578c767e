"""`tensix-sim tune`."""

from typing import Annotated

import msgspec

from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.cli.shared import Answer, AsJson, NoSkip, Program, Setup, option, with_setup
from tensix_sim.views.terminal import console, progress_bar


@with_setup
def tune(
    setup: Setup,
    program: Program,
    max_error: Annotated[
        float | None, option("--max-error", help="The largest relative RMS error to accept.")
    ] = None,
    timing_only: Annotated[
        bool, option("--timing-only", help="Skip the values, and search only the schedule.")
    ] = False,
    no_skip: NoSkip = False,
    as_json: AsJson = False,
) -> None:
    """Find the fastest arithmetic and schedule within an error. Given flags stay fixed."""
    from tensix_sim.studies.tune import tune
    from tensix_sim.views.tune import print_tuning

    options = {**setup.options, "timing_only": timing_only, "skip_ahead": not no_skip}
    with progress_bar("Tuning") as progress:
        tuning = tune(program, setup.inputs, options, max_error, progress)
    report = msgspec.structs.asdict(tuning)
    if not as_json:
        print_tuning(console(), tuning)
    if tuning.best is None:
        least = f"{tuning.front[-1].error:.3g}" if tuning.front else "undefined (an infinity or a NaN)"
        message = f"no setting has an error within {max_error:g}; the smallest found is {least}"
        fix = "raise --max-error, or store the tensors in a wider --format"
        raise Answer(
            {**report, "status": "fault", "diagnostics": [Diagnostic("error", "max-error", message, fix=fix)]}
        )
    if as_json:
        raise Answer(report)
