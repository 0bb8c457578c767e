"""How results show themselves in Jupyter: a run as its summary, with the viewer if it has events."""

from collections.abc import Iterable, Mapping
from html import escape

from tensix_sim.analysis.accuracy import Accuracy
from tensix_sim.analysis.expected_error import expected_error
from tensix_sim.trace.model import Summary, Trace
from tensix_sim.views.html import render_html
from tensix_sim.views.words import (
    MEASURES,
    accuracy_cells,
    output_label,
    verdict,
    waiting_for,
    with_short_paths,
)

MAX_EVENTS = 50_000
"""Fewer than a file of its own holds, because the page is saved in the notebook."""


def notebook_html(trace: Trace, accuracy: Mapping[str, Accuracy]) -> str:
    summary = trace.summary
    title = escape(f"{trace.config['program']} on {trace.config['chip']}")
    if summary.launches:
        timing = f"{summary.cycles:,} cycles, {summary.ns / 1000:,.1f} µs. {verdict(trace)}"
        timing += f" {expected_error(summary.launches)}"
        parts = [f"<p><b>{title}</b>: {escape(timing)}</p>", _threads(summary)]
    else:
        parts = [f"<p><b>{title}</b>: the reference's values, with no timing.</p>"]
    if accuracy:
        parts.append(_accuracy(accuracy))
    findings = (escape(with_short_paths(str(found))) for found in trace.diagnostics)
    parts += [f'<pre style="white-space:pre-wrap">{finding}</pre>' for finding in findings]
    parts += [f"<p>{escape(note)}</p>" for note in trace.notes]
    if trace.events:
        # Without allow-same-origin, the page can reach neither the notebook nor its server.
        parts.append(
            '<iframe sandbox="allow-scripts" title="Pipeline viewer" '
            'style="width:100%;height:760px;border:0" '
            f'srcdoc="{escape(render_html(trace, MAX_EVENTS))}"></iframe>'
        )
    elif summary.launches:
        parts.append("<p>Pass <code>trace=True</code> to see the pipeline at work.</p>")
    return _as_output("".join(parts))


def table_html(headings: Iterable[str], rows: Iterable[Iterable[str]], caption: str) -> str:
    return _as_output(f"{_table(headings, rows)}<p>{escape(caption)}</p>")


def _as_output(html: str) -> str:
    # These classes keep MathJax from reading a user's dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _threads(summary: Summary) -> str:
    rows = [
        (
            name,
            *(f"{cycles:,}" for cycles in (thread.busy, thread.stalled, thread.idle)),
            waiting_for(max(thread.stalls, key=thread.stalls.__getitem__)) if thread.stalls else "",
        )
        for name, thread in summary.threads.items()
    ]
    return _table(("thread", "busy", "stalled", "idle", "waits most for"), rows)


def _accuracy(accuracy: Mapping[str, Accuracy]) -> str:
    rows = [(output_label(name, each), *accuracy_cells(each)) for name, each in accuracy.items()]
    return _table(("output", *MEASURES), rows)


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', headings)}</thead><tbody>{body}</tbody></table>"
