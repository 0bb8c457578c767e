"""`tensix-sim run`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from tensix_sim.base.diagnostics import KernelFault, bad_input, suggest
from tensix_sim.base.files import write_atomically
from tensix_sim.cli.destinations import files_read, require_destinations
from tensix_sim.cli.export import DeviceCsv, OpsCsv, save_vendor_files
from tensix_sim.cli.shared import (
    EXIT_STATUS,
    Answer,
    AsJson,
    NoSkip,
    Pairs,
    Program,
    Setup,
    TimingOnly,
    option,
    pairs,
    with_setup,
)
from tensix_sim.run.simulator import Simulator, read_arrays, shapes_of
from tensix_sim.run.tensor_files import require_savable, save_tensors, tensor_file
from tensix_sim.trace.files import save_trace
from tensix_sim.trace.model import Trace
from tensix_sim.views.report import print_report
from tensix_sim.views.terminal import console, plain, print_diagnostics, progress_bar
from tensix_sim.views.words import printable

_MISSED_TARGETS = {"tolerance", "max-cycles"}


@with_setup
def run(
    setup: Setup,
    program: Program,
    outputs: Annotated[
        Pairs, option("-o", "--output", metavar="NAME=FILE", help="Save an output as float32.")
    ] = None,
    timing_only: TimingOnly = False,
    reference: Annotated[
        bool, option("--reference", help="Give the reference's values; skip the pipeline.")
    ] = False,
    no_compare: Annotated[
        bool, option("--no-compare", help="Skip the comparison with the reference.")
    ] = False,
    no_skip: NoSkip = False,
    keep_going: Annotated[
        bool, option("--keep-going", help="Carry on after a fault, as a card would.")
    ] = False,
    poison_padding: Annotated[
        bool, option("--poison-padding", help="Fill the padding with a huge value.")
    ] = False,
    poison: Annotated[
        bool, option("--poison", help="Fill all memory and padding that nobody wrote with a huge value.")
    ] = False,
    lock_step: Annotated[
        bool, option("--lock-step", help="Let no thread run ahead of the clock. It is slower, and the same.")
    ] = False,
    expect: Annotated[
        Pairs, option("--expect", metavar="NAME=FILE", help="Compare with this tensor instead.")
    ] = None,
    tolerance: Annotated[
        float | None, option("--tolerance", help="Exit 1 past this relative RMS error.")
    ] = None,
    max_cycles: Annotated[int | None, option("--max-cycles", help="Exit 1 past this many cycles.")] = None,
    trace: Annotated[
        Path | None, option("--trace", metavar="FILE.json", help="Save a trace; Perfetto opens it.")
    ] = None,
    html: Annotated[
        Path | None, option("--html", metavar="FILE.html", help="Save the interactive viewer.")
    ] = None,
    device_csv: DeviceCsv = None,
    ops_csv: OpsCsv = None,
    timeline: Annotated[bool, option("--timeline", help="Draw a text timeline.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a program: its outputs, their accuracy, its cycles and what limits it."""
    targets = {name: _with_key(spec, name) for name, spec in pairs("-o", outputs, "NAME=FILE").items()}
    if targets and timing_only:
        raise bad_input("bad-option", "-o cannot apply with --timing-only", "leave one of the two out")
    timed = {"--trace": trace, "--html": html, "--device-csv": device_csv, "--ops-csv": ops_csv}
    for flag in [flag for flag, given in (timed | {"--timeline": timeline}).items() if given and reference]:
        raise bad_input("bad-option", f"{flag} cannot apply with --reference", "leave one of the two out")
    expected = pairs("--expect", expect, "NAME=FILE")
    files = list(timed.values())
    require_destinations(files, sources=[*files_read(program, setup), *map(tensor_file, expected.values())])
    require_savable(targets.values(), kept=[*setup.inputs.values(), *expected.values()])
    require_destinations([*files, *{os.path.realpath(tensor_file(spec)) for spec in targets.values()}], ())
    arrays = read_arrays(setup.inputs)
    simulator = Simulator(
        program,
        shapes_of(arrays),
        **setup.options,
        timing_only=timing_only,
        reference=reference,
        compare=not no_compare,
        skip_ahead=not no_skip,
        keep_going=keep_going,
        poison_padding=poison_padding,
        poison=poison,
        lock_step=lock_step,
        expect=expected,
        tolerance=tolerance,
        max_cycles=max_cycles,
        trace=bool(trace or html or device_csv or timeline),
    )
    for name in sorted(targets.keys() - set(simulator.output_names)):
        raise bad_input(
            "unknown-tensor", f"the program has no output '{name}'", suggest(name, simulator.output_names)
        )
    try:
        with progress_bar("Simulating") as progress:
            result = simulator.run(arrays, progress)
    except KernelFault as fault:
        if fault.result is None:
            raise
        result = fault.result

    for line in result.printed:
        print(printable(line), file=sys.stderr)
    sound = keep_going or all(
        found.severity != "error" or found.code in _MISSED_TARGETS for found in result.diagnostics
    )
    if sound:
        save_tensors({spec: result.outputs[name] for name, spec in targets.items()})
    if trace:
        save_trace(result.trace, trace)
    if html:
        from tensix_sim.views.html import render_html

        write_atomically(html, render_html(result.trace))
    save_vendor_files(result.trace, device_csv, ops_csv)
    if sound and not as_json:
        print_report(console(), result, given=setup.inputs)
    if timeline:
        _print_timeline(result.trace)
    if as_json:
        raise Answer(result.to_json())
    print_diagnostics(console(stderr=True), result.diagnostics)
    raise typer.Exit(EXIT_STATUS[result.status])


def _with_key(spec: str, name: str) -> str:
    return f"{spec}:{name}" if spec.lower().endswith((".npz", ".safetensors")) else spec


def _print_timeline(trace: Trace) -> None:
    from tensix_sim.views.timeline import text_timeline

    out = console()
    out.print(plain("\n" + text_timeline(trace, min(out.width, 100))), soft_wrap=True)
