"""A model's report and its explanation, for the terminal, and its operations as files."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.base.files import write_atomically
from tensix_sim.models.report import ModelReport, PassTime
from tensix_sim.models.settings import DEFAULT
from tensix_sim.studies.explain_model import LIMITS, ModelExplanation
from tensix_sim.studies.subject import flags_of
from tensix_sim.views.terminal import plain, print_expected_errors, print_notes, table

_GIB = 2**30


def print_model(out: Console, report: ModelReport) -> None:
    _print_times(out, report)
    _print_caveats(out, report)


def print_model_explanation(out: Console, found: ModelExplanation) -> None:
    _print_times(out, found.report)
    made = table(
        "what if", "ms", *["tokens/s"] * (found.report.prefill is None), "speed-up", "<add to your flags"
    )
    for row in found.what_if:
        rate = [f"{row.tokens_per_second_per_user:,.1f}"] * (found.report.prefill is None)
        cells = (row.label, f"{row.ns / 1e6:,.3f}", *rate, f"{row.speedup:.2f}x", shlex.join(row.change))
        made.add_row(*map(plain, cells), style="dim" if row.speedup < 1.005 else None)
    out.print()
    out.print(made)
    for refused in found.not_possible:
        out.print(plain(f"Not possible: {refused.label}: {refused.reason}", "dim"))
    _print_caveats(out, found.report)
    out.print(plain(f"\n{found.advice}", "bold"), soft_wrap=True)


def _print_times(out: Console, report: ModelReport) -> None:
    size = f"{report.model_type}, {report.layers:,} layers, {report.parameters / 1e6:,.0f}M parameters"
    out.print(plain(f"{report.model} ({size})", "bold"), soft_wrap=True)
    out.print(plain(_settings(report), "dim"), soft_wrap=True)
    for timed in filter(None, (report.decode, report.prefill)):
        out.print(plain(f"\n{_headline(report, timed)}", "bold"), soft_wrap=True)
        out.print(_operations(timed))
    dram = report.dram
    parts = {"weights": dram.weights, "cache": dram.cache, "activations": dram.activations}
    sizes = ", ".join(f"{name} {size / _GIB:,.2f}" for name, size in parts.items() if size)
    verdict = "It fits in DRAM" if dram.fits else "It does not fit in DRAM"
    out.print(
        plain(f"\n{verdict}: {dram.total / _GIB:,.2f} of {dram.capacity / _GIB:,.2f} GiB ({sizes})."),
        soft_wrap=True,
    )


def _print_caveats(out: Console, report: ModelReport) -> None:
    print_expected_errors(out, [report.expected_error])
    print_notes(out, report.notes)


def _settings(report: ModelReport) -> str:
    config = report.config
    parts = [
        config["chip"],
        "{}x{} cores".format(*config["grid"]),
        f"batch {report.batch:,}",
        config["precision"],
    ]
    for name in ("weights", "fidelity"):
        usual = config[name][DEFAULT]
        others = ", ".join(f"{role} {value}" for role, value in config[name].items() if value != usual)
        parts.append(f"{name} {usual}" + (others and f" ({others})"))
    parts += [f"cache {config['kv']}"] * bool(report.decode)
    return ", ".join(parts + [f"{key}={value}" for key, value in config["overrides"].items()])


def _headline(report: ModelReport, timed: PassTime) -> str:
    time, rate = f"{timed.ns / 1e6:,.3f} ms", timed.tokens * 1e9 / timed.ns
    rates = f"{rate:,.1f} tokens a second" + (
        f" for each user, {rate * report.batch:,.0f} in all" * (report.batch > 1)
    )
    if timed is report.decode:
        return f"Decode after {timed.cached:,} tokens: {rates}, {time} a token"
    if not report.decode:
        return f"One pass over {timed.tokens:,} tokens: {time}, {rates}"
    cached = f" after {timed.cached:,} cached" * bool(timed.cached)
    return f"Prefill of {timed.tokens:,} tokens{cached}: {time} to the first token, {rates}"


def _operations(timed: PassTime) -> Table:
    made = table("operation", "runs", "us each", "ms", "share", "cores", "DRAM GB/s", "<limit")
    for each in timed.operations:
        busy = "" if each.limit == "latency" else f", {each.limit_share:.0%} busy"
        cells = (
            each.name,
            f"{each.runs:,}",
            f"{each.ns_each / 1e3:,.1f}",
            f"{each.ns / 1e6:,.3f}",
            f"{each.share:.1%}",
            each.cores,
            f"{each.dram_bytes / each.ns:,.0f}",
            LIMITS[each.limit] + busy,
        )
        made.add_row(*map(plain, cells))
    return made


def save_programs(report: ModelReport, folder: Path, options: Mapping[str, Any]) -> None:
    """Each file starts with the command that repeats its run. A file of another content is never replaced."""
    config, texts = report.config, dict[Path, str]()
    shared = {
        **options,
        "grid": "{}x{}".format(*config["grid"]),
        "precision": config["precision"],
        "fidelity": config["fidelity"][DEFAULT],
    }
    for kind, timed in (("decode", report.decode), ("prefill", report.prefill)):
        for number, each in enumerate(timed.operations if timed else (), 1):
            name = f"{kind}_{number:02}_{each.name.replace(' ', '_')}.tasm"
            flags = flags_of({**shared, "memory": each.memory, "timing_only": True})
            command = " ".join(shlex.join(["tensix-sim", "run", name, *flags]).splitlines())
            texts[folder / name] = f"; {command}\n{each.program}"
    try:
        for path, text in texts.items():
            if path.exists() and path.read_bytes() != text.encode():
                fix = "nothing was saved; move that file away, or choose another folder"
                raise bad_input("file-exists", "this file holds another program", fix, Location(str(path)))
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"cannot save there: {error.strerror}"
        raise bad_input("bad-file", message, "choose another folder", Location(str(folder))) from None
    for path, text in texts.items():
        write_atomically(path, text)
