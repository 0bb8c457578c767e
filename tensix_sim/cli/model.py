"""`tensix-sim model`, and the flags with which other commands take a model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.cli.shared import Answer, AsJson, NoSkip, Pairs, Setup, option, with_setup
from tensix_sim.views.terminal import console, print_diagnostics, progress_bar

_PANEL = "Model"
ProgramOrModel = Annotated[
    str,
    typer.Argument(metavar="PROGRAM", help="A program, as for `run`, or a model's config, as for `model`."),
]
Batch = Annotated[int | None, option("--batch", panel=_PANEL, help="Users served at once (default 1).")]
Context = Annotated[
    int | None, option("--context", panel=_PANEL, help="Tokens already cached (default 128, or the prefill).")
]
Prefill = Annotated[
    int | None, option("--prefill", panel=_PANEL, help="Time a prompt of this many tokens too.")
]
Weights = Annotated[
    Pairs,
    option(
        "--weights",
        metavar="[ROLE=]FORMAT",
        panel=_PANEL,
        help="bf16 (default), bfp8, bfp4 or fp32. The roles are qkv, out, gate, up, down and head.",
    ),
]
Kv = Annotated[str | None, option("--kv", metavar="FORMAT", panel=_PANEL, help="The cache's format.")]


def model_options(setup: Setup, **flags: Any) -> dict[str, Any]:
    """The options of `time_model`."""
    from tensix_sim.studies.model_subject import no_inputs

    if setup.inputs:
        raise no_inputs()
    return setup.options | {name: value for name, value in flags.items() if value not in (None, [])}


def options_if_model(program: str, setup: Setup, **flags: Any) -> dict[str, Any] | None:
    """None for a program, which takes none of a model's `flags`."""
    from tensix_sim.studies.model_subject import is_model

    if is_model(program):
        return model_options(setup, **flags)
    for name in (name for name, value in flags.items() if value not in (None, [])):
        message = f"--{name} applies to a model, and '{program}' is not one"
        raise bad_input("bad-option", message, "give a config.json, its folder or a name on the hub")
    return None


@with_setup
def model(
    setup: Setup,
    config: Annotated[
        str, typer.Argument(metavar="CONFIG", help="A Hugging Face config.json, its folder or a hub name.")
    ],
    batch: Batch = None,
    context: Context = None,
    prefill: Prefill = None,
    weights: Weights = None,
    kv: Kv = None,
    programs: Annotated[
        Path | None, option("--programs", metavar="DIR", help="Save each operation's row program there.")
    ] = None,
    no_skip: NoSkip = False,
    as_json: AsJson = False,
) -> None:
    """How fast a language model is, from its config alone. The grid is the whole chip by default."""
    from tensix_sim.models import time_model
    from tensix_sim.views.model import print_model, save_programs

    options = model_options(setup, batch=batch, context=context, prefill=prefill, weights=weights, kv=kv)
    with progress_bar("Simulating") as progress:
        report = time_model(config, progress=progress, skip_ahead=not no_skip, **options)
    if programs:
        save_programs(report, programs, setup.options)
    if as_json:
        raise Answer(report.to_json())
    print_diagnostics(console(stderr=True), report.diagnostics)
    print_model(console(), report)
