"""`tensix-sim explain`."""

import msgspec

from tensix_sim.cli.shared import Answer, AsJson, NoSkip, Program, Setup, TimingOnly, with_setup
from tensix_sim.views.terminal import console, print_diagnostics, progress_bar


@with_setup
def explain(
    setup: Setup,
    program: Program,
    timing_only: TimingOnly = False,
    no_skip: NoSkip = False,
    as_json: AsJson = False,
) -> None:
    """Why a program is slow, and what each change would buy."""
    from tensix_sim.studies.explain import explain
    from tensix_sim.views.explain import print_explanation

    options = {**setup.options, "timing_only": timing_only, "skip_ahead": not no_skip}
    with progress_bar("Trying changes") as progress:
        found, trace = explain(program, setup.inputs, options, progress)
    if as_json:
        of_the_run = {"diagnostics": trace.diagnostics, "notes": trace.notes, "config": trace.config}
        raise Answer(msgspec.structs.asdict(found) | of_the_run)
    print_diagnostics(console(stderr=True), trace.diagnostics)
    print_explanation(console(), found, trace)
