"""The one-screen report of a run."""

from collections.abc import Collection, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tensix_sim.analysis.accuracy import Accuracy
from tensix_sim.isa import ReductionSpec
from tensix_sim.run.result import Result
from tensix_sim.trace.model import Summary, ThreadSummary
from tensix_sim.views.terminal import plain, print_expected_errors, print_notes, settings_line, table
from tensix_sim.views.words import MEASURES, accuracy_cells, output_label, verdict

_BAR_WIDTH = 24
_MOST_REDUCTIONS = 3
_GLYPHS = (("█", "#", "green"), ("▒", "~", "yellow"), ("·", ".", "dim"))


def print_report(out: Console, result: Result, given: Collection[str]) -> None:
    """`given` names the inputs that the user gave."""
    summary, config = result.summary, result.config
    if not summary.launches:
        out.print(plain(f"{config['program']}: reference values only; the pipeline did not run", "bold"))
    else:
        launches = f" in {len(summary.launches)} launches" * (len(summary.launches) > 1)
        out.print(
            plain(
                f"{config['program']}: {summary.cycles:,} cycles, {summary.ns / 1000:,.2f} us{launches}",
                "bold",
            )
        )
        out.print(plain(settings_line(config), "dim"))
        if result.reductions:
            out.print(plain(_recognised(result.reductions), "dim"))
        out.print()
        out.print(_threads(summary, ascii_only=out.options.ascii_only))
        out.print()
        out.print(plain(verdict(result.trace)))
        out.print(_resources(summary))
        print_expected_errors(out, [result.expected_error])
    out.print()
    out.print(_outputs(config["outputs"], result.accuracy))
    left_out = [name for name in config["inputs"] if name not in given]
    if given and left_out and result.outputs:
        print_notes(out, [f"Default data stands in for {', '.join(left_out)}; -i gives your own."])
    print_notes(out, result.trace.notes)


def _recognised(reductions: Sequence[ReductionSpec]) -> str:
    shown = reductions[:_MOST_REDUCTIONS]
    named = [f"{spec.kind} of v{spec.x} ({spec.n:,} element{'s' * (spec.n > 1)})" for spec in shown]
    rest = len(reductions) - len(named)
    return "Recognised " + ", ".join(named) + f" and {rest:,} more" * bool(rest)


def _threads(summary: Summary, ascii_only: bool) -> Table:
    glyphs = [(glyph[ascii_only], glyph[2]) for glyph in _GLYPHS]
    legend = " ".join(
        f"{glyph} {word}" for (glyph, _), word in zip(glyphs, ("busy", "stalled", "idle"), strict=True)
    )
    threads = table("thread", legend, "busy", "stalled", "idle", "<main stall", left=2)
    total = max(summary.cycles, 1)
    for name, thread in summary.threads.items():
        threads.add_row(
            plain(name, "bold" if name == summary.bottleneck else ""),
            _bar(thread, total, glyphs),
            *(f"{cycles / total:.0%}" for cycles in (thread.busy, thread.stalled, thread.idle)),
            plain(max(thread.stalls, key=thread.stalls.__getitem__, default="")),
        )
    return threads


def _bar(thread: ThreadSummary, total: int, glyphs: list[tuple[str, str]]) -> Text:
    busy, active = (
        round(_BAR_WIDTH * cycles / total) for cycles in (thread.busy, thread.busy + thread.stalled)
    )
    widths = (busy, active - busy, _BAR_WIDTH - active)
    return Text.assemble(
        *((glyph * width, style) for (glyph, style), width in zip(glyphs, widths, strict=True))
    )


def _resources(summary: Summary) -> str:
    used = f"{summary.l1_bytes:,} of {summary.l1_free:,} B ({summary.l1_bytes / summary.l1_free:.0%})"
    text = f"L1 {used}; DRAM {summary.dram_utilisation:.0%} busy; NoC {summary.noc_utilisation:.0%} busy"
    if len(summary.cores) == 1:
        return text
    last = summary.cores[summary.last_core]
    if link := summary.busiest_link:
        share = link.busy / summary.cycles
        text += f"\nBusiest link: NoC {link.noc} {link.source} -> {link.target}, {share:.0%} busy"
    return text + (
        f"\n{len(summary.cores)} cores, imbalance {summary.imbalance:.0%}; "
        f"the bars are those of core ({last.x}, {last.y}), at NoC {last.node}, which ends last"
    )


def _outputs(outputs: Mapping[str, Mapping[str, object]], accuracy: Mapping[str, Accuracy]) -> Table:
    made = table("output", "format", "shape", *(MEASURES if accuracy else ()), left=3)
    for name, output in outputs.items():
        shape = output["shape"]
        assert isinstance(shape, list)
        measured = accuracy.get(name)
        cells = [output_label(name, measured), output["format"], "x".join(map(str, shape))]
        made.add_row(*map(plain, cells + (accuracy_cells(measured) if measured else [])))
    return made
