"""`tensix-sim check`."""

from typing import Annotated, Any

import typer

from tensix_sim.base.diagnostics import BadInput, has_error
from tensix_sim.cli.shared import EXIT_STATUS, Answer, AsJson, Setup, with_setup
from tensix_sim.run.simulator import check as find_faults
from tensix_sim.views.terminal import console, plain, print_diagnostics


@with_setup
def check(
    setup: Setup,
    programs: Annotated[
        list[str], typer.Argument(help="Files (a .py file is run as code) or bundled programs.")
    ],
    as_json: AsJson = False,
) -> None:
    """Look for hangs, races and misuse without timing anything. Exits 1 on an error."""
    out = console()
    reports: list[dict[str, Any]] = []
    for program in programs:
        try:
            findings = find_faults(program, setup.inputs, **setup.options)
            status = "fault" if has_error(findings) else "ok"
        except BadInput as error:
            findings, status = error.diagnostics, "bad_input"
        reports.append({"program": program, "status": status, "diagnostics": findings})
        if not as_json:
            print_diagnostics(out, findings)
            counts = [sum(found.severity == kind for found in findings) for kind in ("error", "warning")]
            tally = [
                f"{count} {kind}" + "s" * (count > 1)
                for count, kind in zip(counts, ("error", "warning"), strict=True)
                if count
            ]
            out.print(plain(f"{program}: {', '.join(tally) or 'ok'}", "bold"), soft_wrap=True)
    worst = max((report["status"] for report in reports), key=EXIT_STATUS.__getitem__)
    if as_json:
        every = [found for report in reports for found in report["diagnostics"]]
        raise Answer({"status": worst, "diagnostics": every, "programs": reports})
    raise typer.Exit(EXIT_STATUS[worst])
