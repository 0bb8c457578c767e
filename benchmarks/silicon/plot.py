"""Predicted against measured: in characters for the terminal, and as a picture."""

import io
from collections.abc import Mapping, Sequence
from math import ceil, log10

from benchmarks.silicon.scores import Score

_COLUMNS, _LINES = 64, 16
_PANELS_ACROSS = 5
_COLOURS = {"wormhole": "#0072b2", "blackhole": "#d55e00"}


def _points(scores: Sequence[Score]) -> list[tuple[float, float]]:
    return [
        (measured, one.predicted)
        for one in scores
        if one.predicted and (measured := one.measurement.measured) and measured > 0
    ]


def as_text(scores: Sequence[Score]) -> str:
    """A log-log scatter. The dots are the line on which the two agree."""
    points = [(log10(measured), log10(predicted)) for measured, predicted in _points(scores)]
    if not points:
        return ""
    low, high = min(map(min, points)), max(map(max, points))
    span = max(high - low, 1e-9)
    canvas = [[" "] * (_COLUMNS + 1) for _ in range(_LINES + 1)]
    for line in range(_LINES + 1):
        canvas[line][line * _COLUMNS // _LINES] = "."
    for x, y in points:
        canvas[round((y - low) / span * _LINES)][round((x - low) / span * _COLUMNS)] = "o"
    lines = ["|" + "".join(line).rstrip() for line in reversed(canvas)]
    return "\n".join(
        ["predicted", *lines, f"+{'-' * _COLUMNS} measured, {10**low:,.0f} to {10**high:,.0f} (log)"]
    )


def as_png(tables: Mapping[str, Sequence[Score]]) -> bytes:
    """One panel for each table."""
    from matplotlib.figure import Figure

    across = min(len(tables), _PANELS_ACROSS)
    down = ceil(len(tables) / across)
    figure = Figure(figsize=(3 * across, 3 * down), layout="constrained")
    for number, (name, scores) in enumerate(tables.items(), 1):
        axes = figure.add_subplot(down, across, number, title=name, xscale="log", yscale="log")
        for chip, colour in _COLOURS.items():
            points = _points([one for one in scores if one.measurement.row["chip"] == chip])
            axes.scatter([x for x, _ in points], [y for _, y in points], 12, colour, alpha=0.7, label=chip)
        axes.axline((1e3, 1e3), (2e3, 2e3), color="grey", linewidth=0.7)
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        if number == 1:
            axes.legend()
    figure.supxlabel("measured (ns or cycles)")
    figure.supylabel("predicted")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=80)
    return picture.getvalue()
