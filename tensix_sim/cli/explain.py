"""`tensix-sim explain`."""

from typing import Any

import msgspec

from tensix_sim.cli.model import Batch, Context, Kv, Prefill, ProgramOrModel, Weights, options_if_model
from tensix_sim.cli.shared import Answer, AsJson, NoSkip, Setup, TimingOnly, with_setup
from tensix_sim.views.terminal import console, print_diagnostics, progress_bar


@with_setup
def explain(
    setup: Setup,
    program: ProgramOrModel,
    batch: Batch = None,
    context: Context = None,
    prefill: Prefill = None,
    weights: Weights = None,
    kv: Kv = None,
    timing_only: TimingOnly = False,
    no_skip: NoSkip = False,
    as_json: AsJson = False,
) -> None:
    """Why a program or a model is slow, and what each change would buy."""
    from tensix_sim.studies.explain import explain
    from tensix_sim.views.explain import print_explanation

    of_model = options_if_model(
        program, setup, batch=batch, context=context, prefill=prefill, weights=weights, kv=kv
    )
    if of_model is not None:
        return _explain_model(program, of_model | {"skip_ahead": not no_skip}, as_json)
    options = {**setup.options, "timing_only": timing_only, "skip_ahead": not no_skip}
    with progress_bar("Trying changes") as progress:
        found, trace = explain(program, setup.inputs, options, progress)
    if as_json:
        of_the_run = {"diagnostics": trace.diagnostics, "notes": trace.notes, "config": trace.config}
        raise Answer(msgspec.structs.asdict(found) | of_the_run)
    print_diagnostics(console(stderr=True), trace.diagnostics)
    print_explanation(console(), found, trace)


def _explain_model(config: str, options: dict[str, Any], as_json: bool) -> None:
    from tensix_sim.studies.explain_model import explain_model
    from tensix_sim.views.model import print_model_explanation

    with progress_bar("Trying changes") as progress:
        found = explain_model(config, options, progress)
    if as_json:
        raise Answer(found.to_json())
    print_diagnostics(console(stderr=True), found.report.diagnostics)
    print_model_explanation(console(), found)
