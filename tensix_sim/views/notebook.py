"""How a result shows itself in Jupyter: its summary, and the viewer if it has events."""

from collections.abc import Iterable, Mapping
from html import escape

from tensix_sim.analysis.accuracy import Accuracy
from tensix_sim.trace.model import Summary, Trace
from tensix_sim.views.html import render_html
from tensix_sim.views.words import bottleneck_sentence, waiting_for

MAX_EVENTS = 50_000
"""Fewer than a file of its own holds, because the page is saved in the notebook."""


def notebook_html(trace: Trace, accuracy: Mapping[str, Accuracy]) -> str:
    summary = trace.summary
    title = escape(f"{trace.config['program']} on {trace.config['chip']}")
    if summary.launches:
        timing = f"{summary.cycles:,} cycles, {summary.ns / 1000:,.1f} µs. {bottleneck_sentence(summary)}"
        parts = [f"<p><b>{title}</b>: {escape(timing)}</p>", _threads(summary)]
    else:
        parts = [f"<p><b>{title}</b>: the reference's values, with no timing.</p>"]
    if accuracy:
        parts.append(_accuracy(accuracy))
    parts += [f"<pre>{escape(str(found))}</pre>" for found in trace.diagnostics]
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
    # These classes keep MathJax from reading a user's dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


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
    rows = [
        (
            name,
            *(
                "-" if value is None else f"{value:.6g}"
                for value in (each.pcc, each.gain, each.max_abs_error)
            ),
        )
        for name, each in accuracy.items()
    ]
    return _table(("output", "PCC", "gain", "largest error"), rows)


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', headings)}</thead><tbody>{body}</tbody></table>"
