"""The precision study in the terminal."""

from rich.console import Console
from rich.table import Table

from tensix_sim.studies.precision import MeasuredRun, PrecisionStudy
from tensix_sim.studies.precision_errors import Error
from tensix_sim.views.terminal import plain, settings_line, table


def print_precision(out: Console, study: PrecisionStudy) -> None:
    config, baseline = study.result.config, study.baseline
    title = f"{config['program']}: relative RMS error {_shown(baseline.error)}, {baseline.cycles:,} cycles"
    out.print(plain(title, "bold"))
    out.print(plain(settings_line(config) + "\n", "dim"))
    if study.lines:
        out.print(_lines(study))
        out.print(plain(f"\n{_worst_line(study)}\n"))
    else:
        out.print("A hand-written kernel has no reference for each line, so only its outputs are measured.\n")
    if rounded := _inputs(study):
        out.print(rounded)
        if worst := study.worst_input:
            out.print(plain(f"Converting '{worst.name}' to {worst.format} does more harm than any line."))
        out.print()
    if study.baseline.total_error == 0:
        out.print("The outputs are exact, so there is nothing to remedy.")
        return
    if study.remedies:
        out.print(_remedies(study))
        out.print()
    out.print(plain(_advice(study)), soft_wrap=True)


def _shown(error: Error) -> str:
    return "undefined" if error is None else f"{error:.2e}" if error else "0"


def _lines(study: PrecisionStudy) -> Table:
    made, worst = (
        table("line", "<instruction", "added", "so far", "in outputs", "<", left=0),
        study.worst_line,
    )
    for line in study.lines:
        errors = map(_shown, (line.added, line.so_far, line.in_outputs))
        cells = (line.line, line.source, *errors, "<- worst" if line is worst else "")
        made.add_row(*(plain(cell, "bold" if line is worst else "") for cell in cells))
    return made


def _worst_line(study: PrecisionStudy) -> str:
    if not (worst := study.worst_line):
        return "No line alone changes the outputs."
    harm = "their error undefined" if worst.in_outputs is None else f"an error of {_shown(worst.in_outputs)}"
    return f"The worst line is {worst.line}, `{worst.source}`: alone it leaves the outputs with {harm}."


def _inputs(study: PrecisionStudy) -> Table | None:
    made = table("input", "format", "conversion adds", "in outputs", left=2)
    for tensor in study.inputs:
        if tensor.added != 0:
            cells = (tensor.name, tensor.format, _shown(tensor.added), _shown(tensor.in_outputs))
            made.add_row(*map(plain, cells))
    return made if made.row_count else None


def _remedies(study: PrecisionStudy) -> Table:
    has_total = any(tensor.added != 0 for tensor in study.inputs)
    made = table("error", *["with conversion"] * has_total, "cycles", "cost", "<remedy", left=0)
    for outcome in (study.baseline, *study.remedies):
        errors = [outcome.error, *[outcome.total_error] * has_total]
        cost = _cost(outcome, study.baseline) if outcome.label else ""
        cells = (*map(_shown, errors), f"{outcome.cycles:,}", cost, outcome.label or "none")
        made.add_row(*(plain(cell, "bold" if outcome is study.recommended else "") for cell in cells))
    return made


def _cost(outcome: MeasuredRun, baseline: MeasuredRun) -> str:
    return f"{outcome.cycles / baseline.cycles - 1:+z.0%}"


def _advice(study: PrecisionStudy) -> str:
    if best := study.recommended:
        cost = f"{best.cycles - study.baseline.cycles:+,} cycles, {_cost(best, study.baseline)}"
        counted = ", conversion included" * (best.total_error != best.error)
        return f"The cheapest way to halve the error or better{counted}: {best.label} ({cost})."
    if study.lines:
        return "No flag halves the error."
    return "No flag halves the error. In the kernel, try a 32-bit Dst (fp32_dest=True) or wider buffers."
