"""The viewer: one HTML file that opens offline, built from the files in `viewer/`."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from tensix_sim.trace.model import Trace
from tensix_sim.views.viewer_data import MAX_EVENTS, viewer_data

_SCRIPTS = (
    *("dom", "model", "state"),
    *("stores", "diagram", "lanes", "timeline", "source", "chip", "tile", "details"),
    "main",
)


def render_html(trace: Trace, max_events: int = MAX_EVENTS) -> str:
    """The page for a run with events. Past `max_events` it leaves some out, and says which."""
    data = viewer_data(trace, max_events)
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    style = _asset("style.css")
    return Template(_asset("page.html")).substitute(
        policy=(
            f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
        title=html.escape(data["program"]),
        style=style,
        script=script,
        # With no '<' in it, no text of the user's can end the element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files("tensix_sim.views") / "viewer" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
