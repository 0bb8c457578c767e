"""`tensix-sim ttnn`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from tensix_sim.base.files import write_atomically
from tensix_sim.cli.destinations import require_destinations
from tensix_sim.cli.export import DeviceCsv, OpsCsv, save_vendor_files
from tensix_sim.cli.shared import EXIT_STATUS, Answer, AsJson, Pairs, TimingOnly, option, pairs
from tensix_sim.trace.files import save_trace
from tensix_sim.views.terminal import console, print_diagnostics


def ttnn(
    script: Annotated[
        str,
        typer.Argument(metavar="SCRIPT", help="A Python script that uses ttnn, or a run that --save kept."),
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGS]", help="The script's own.", show_default=False)
    ] = None,
    python: Annotated[
        str | None,
        option("--python", help="The Python that has ttnn; else TENSIX_SIM_TTNN_PYTHON, else ours."),
    ] = None,
    chip: Annotated[
        str | None, option("--chip", help="wormhole (default), blackhole, a card such as n300, or FILE.toml.")
    ] = None,
    overrides: Annotated[
        Pairs, option("--set", metavar="KEY=VALUE", help="Override a parameter; `chips` lists them.")
    ] = None,
    timing_only: TimingOnly = False,
    keep_going: Annotated[
        bool, option("--keep-going", help="Carry on after a kernel's fault, as a card would.")
    ] = False,
    all_findings: Annotated[
        bool, option("--all-findings", help="Spell out the findings in ttnn's own kernels too.")
    ] = False,
    save: Annotated[
        Path | None, option("--save", metavar="FILE.ttnn", help="Keep the run, to study it without ttnn.")
    ] = None,
    trace: Annotated[
        Path | None, option("--trace", metavar="FILE.json", help="Save a trace; Perfetto opens it.")
    ] = None,
    html: Annotated[
        Path | None, option("--html", metavar="FILE.html", help="Save the interactive viewer.")
    ] = None,
    device_csv: DeviceCsv = None,
    ops_csv: OpsCsv = None,
    as_json: AsJson = False,
) -> None:
    """Run a ttnn script with no card: each operation's time, limit and faults."""
    from tensix_sim.device.result import IN_TTNN
    from tensix_sim.device.run import STANDARD_ERROR, run_ttnn
    from tensix_sim.views.operations import print_operations
    from tensix_sim.views.terminal import print_notes

    require_destinations([save, trace, html, device_csv, ops_csv], sources=[script, chip or ""])
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = run_ttnn(
            script,
            arguments or (),
            python=python,
            save=save,
            output=STANDARD_ERROR if as_json else None,
            chip=chip,
            overrides=pairs("--set", overrides, "KEY=VALUE") or None,
            timing_only=timing_only,
            keep_going=keep_going,
            trace=bool(trace or html or device_csv),
        )
    if result.operations:
        if trace:
            save_trace(result.trace, trace)
        if html:
            from tensix_sim.views.html import render_html

            write_atomically(html, render_html(result.trace))
        save_vendor_files(result.trace, device_csv, ops_csv)
    if as_json:
        raise Answer(result.to_json())
    if result.operations or result.status == "ok":
        print_operations(console(), result)
    shown = [found for found in result.diagnostics if all_findings or found.fix != IN_TTNN]
    print_diagnostics(console(stderr=True), shown)
    if len(shown) < len(result.diagnostics):
        print_notes(console(), ["--all-findings spells out the findings that are in ttnn's own kernels."])
    raise typer.Exit(EXIT_STATUS[result.status])
