"""A sweep as a plot: the first key along the bottom, and a line for each combination of the others."""

import math
import warnings
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.base.files import replacing
from tensix_sim.studies.sweep import Row, Sweep
from tensix_sim.views.words import printable

_SUFFIXES = (".png", ".svg", ".pdf")
_MEASURES = {"cycles": "cycles", "ns": "time (ns)", "rel_rms": "relative RMS error"}
_MARKERS = "os^D"
_COLOURS = 10  # in matplotlib's cycle
_MOST_LINES_NAMED = 20
_MOST_TICKS = 16
_RANGE_FOR_LOG = 20


def require_plottable(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise bad_input("bad-file", "a plot's name must end in .png, .svg or .pdf", at=Location(str(path)))
    if not find_spec("matplotlib"):
        raise bad_input("missing-extra", "--plot needs matplotlib", "pip install 'tensix-sim[plot]'")


def save_plot(swept: Sweep, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    measures = ["cycles" if swept.has_one_clock else "ns", *["rel_rms"] * ("rel_rms" in swept.columns)]
    with (
        matplotlib.rc_context({"text.parse_math": False}),
        warnings.catch_warnings(),
        replacing(path) as file,
    ):
        warnings.simplefilter("ignore", UserWarning)  # about glyphs and room, for users' odd labels
        figure = Figure(figsize=(8, 2 + 2.5 * len(measures)), layout="constrained")
        panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
        for panel, measure in zip(panels, measures, strict=True):
            _draw(panel, swept, measure)
        panels[0].set_title(printable(swept.program), loc="left", fontweight="bold")
        panels[-1].set_xlabel(printable(swept.varied[0]))
        lines, labels = panels[0].get_legend_handles_labels()
        if labels:
            figure.legend(lines, labels, loc="outside right upper", frameon=False)
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def _draw(panel: Any, swept: Sweep, measure: str) -> None:
    across, *others = swept.varied
    places = {text: place for place, text in enumerate(dict.fromkeys(_label(row[across]) for row in swept))}
    lines: defaultdict[str, list[Row]] = defaultdict(list)
    for row in swept:
        lines[", ".join(f"{key}={_label(row[key])}" for key in others)].append(row)
    for number, (label, rows) in enumerate(lines.items()):
        panel.plot(
            [places[_label(row[across])] for row in rows],
            [math.nan if row[measure] is None else row[measure] for row in rows],
            marker=_MARKERS[number // _COLOURS % len(_MARKERS)],
            label=label if number < _MOST_LINES_NAMED else None,
        )
    if failures := [places[_label(row[across])] for row in swept if row["status"] != "ok"]:
        on_the_axis = {"transform": panel.get_xaxis_transform(), "clip_on": False}
        panel.plot(failures, [0] * len(failures), "rx", label="a point failed", **on_the_axis)
    ticks = list(places)[:: math.ceil(len(places) / _MOST_TICKS)]
    panel.set_xticks([places[tick] for tick in ticks], ticks, rotation=30 * (sum(map(len, ticks)) > 60))
    panel.set_xlim(-0.3, len(places) - 0.7)
    _scale(panel, [row[measure] for row in swept if row[measure] is not None])
    panel.set_ylabel(_MEASURES[measure])
    panel.grid(alpha=0.3)
    panel.spines[["top", "right"]].set_visible(False)


def _scale(panel: Any, values: list[float]) -> None:
    from matplotlib.ticker import NullFormatter

    if values and min(values) > 0 and max(values) > _RANGE_FOR_LOG * min(values):
        panel.set_yscale("log")
        panel.yaxis.set_minor_formatter(NullFormatter())
    else:
        panel.set_ylim(0, 1.08 * max(values, default=0) or 1)
    panel.yaxis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1000 else f"{value:g}")


def _label(value: object) -> str:
    return printable(str(value))[:40]
