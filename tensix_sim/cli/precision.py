"""`tensix-sim precision`."""

from tensix_sim.cli.shared import Answer, AsJson, Program, Setup, with_setup
from tensix_sim.views.terminal import console, print_diagnostics, progress_bar


@with_setup
def precision(setup: Setup, program: Program, as_json: AsJson = False) -> None:
    """Show which line loses the accuracy, and what it would cost to get it back."""
    from tensix_sim.studies.precision import study_precision
    from tensix_sim.views.precision import print_precision

    with progress_bar("Simulating") as progress:
        study = study_precision(program, setup.inputs, setup.options, progress)
    if as_json:
        raise Answer(study.to_json())
    print_precision(console(), study)
    print_diagnostics(console(stderr=True), study.diagnostics)
