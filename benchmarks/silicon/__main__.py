"""`python -m benchmarks.silicon TABLE.csv...`: the simulator's errors on tables of measurements."""

import argparse
import json
import math
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.silicon.plot import as_png, as_text
from benchmarks.silicon.record import family_record, record
from benchmarks.silicon.scores import Score, errors, score_all
from benchmarks.silicon.tables import RECENT, TTNN_TARGET, family_of, load_table
from tensix_sim.analysis.expected_error import FamilyRecord
from tensix_sim.base.diagnostics import BadInput, TensixError
from tensix_sim.base.files import require_writable, write_atomically

Tables = Mapping[Path, Sequence[Score]]
_HEADINGS = ("Table", "Rows", "All rows", "Open to the fit", "Held out", "Target", "Roofline")


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.silicon", description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, help="CSV files, each named after its family")
    parser.add_argument("--json", action="store_true", help="print every row's prediction as JSON")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="also draw the plot (needs matplotlib)")
    parser.add_argument("--record", action="store_true", help="keep the held-out errors, for runs to quote")
    parser.add_argument("--jobs", type=int, help="processes to use (default: one for each processor)")
    parser.add_argument(
        "--largest", type=int, default=math.inf, metavar="TILES", help="leave out ttnn calls larger than this"
    )
    return parser.parse_args(argv)


def _as_json(tables: Tables) -> str:
    """The rows of all tables, in the order given."""
    rows = [
        {
            "predicted": one.predicted,
            "measured": one.measurement.measured,
            "roofline": one.roofline,
            "held_out": one.measurement.held_out,
            "table": path.name,
            **({"left_out": one.left_out} if one.left_out else {}),
        }
        for path, scores in tables.items()
        for one in scores
    ]
    return json.dumps({"schema": 1, "rows": rows})


def _groups(tables: Tables) -> Iterator[tuple[str, Sequence[Score], tuple[int, int] | None]]:
    """The lines of the summary, each with its target. ttnn calls are also told by their date and kind."""
    calls: list[Score] = []
    for path, scores in tables.items():
        family = family_of(path)
        if family.case:
            yield family.name, scores, family.target
        elif recent := [one for one in scores if _is_recent(one)]:
            yield family.name, recent, None
        calls += [] if family.case else scores
    recent, older = ([one for one in calls if _is_recent(one) is wanted] for wanted in (True, False))
    for kind in sorted({one.measurement.row["kind"] for one in recent}):
        yield f"kind {kind}", [one for one in recent if one.measurement.row["kind"] == kind], None
    if recent:
        yield f"ttnn calls from {RECENT}", recent, TTNN_TARGET
    if older:
        yield "older ttnn calls", older, None


def _is_recent(one: Score) -> bool:
    return bool(one.measurement.family.case) or one.measurement.row.get("date", RECENT) >= RECENT


def _summary_line(name: str, scores: Sequence[Score], target: tuple[int, int] | None) -> list[str]:
    fitted, held_out = ([one for one in scores if one.measurement.held_out is held] for held in (False, True))
    pairs = [errors(scores), errors(fitted), errors(held_out), target, errors(scores, "roofline")]
    cells = [" / ".join(str(round(error, 1)) for error in pair) if pair else "-" for pair in pairs]
    scored = sum(not one.left_out for one in scores)
    return [name, f"{scored} of {len(scores)}" if scored < len(scores) else str(scored), *cells]


def _held_out(tables: Tables) -> Iterator[FamilyRecord]:
    for path, scores in tables.items():
        family = family_of(path)
        held_out = [
            one
            for one in scores
            if one.measurement.held_out and one.measurement.measured and one.predicted and _is_recent(one)
        ]
        if percent := errors(held_out):
            yield family_record(family.name, len(held_out), percent, family.fitted, family.scope)


def _report(tables: Tables) -> str:
    lines = [list(_HEADINGS), *(_summary_line(*group) for group in _groups(tables))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    every = [one for scores in tables.values() for one in scores]
    reasons = Counter(one.left_out for one in every if one.left_out)
    table += [f"Left out {count}: {reason}" for reason, count in reasons.most_common()]
    return "\n".join(["Errors in percent: median / 90th percentile", "", *table, "", as_text(every)])


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _arguments(argv)
    try:
        if arguments.plot:
            require_writable(arguments.plot)
        loaded = {path: load_table(path) for path in arguments.tables}
        every = [row for rows in loaded.values() for row in rows]
        scores = iter(score_all(every, arguments.jobs, arguments.largest))
        tables = {path: [next(scores) for _ in rows] for path, rows in loaded.items()}
        print(_as_json(tables) if arguments.json else _report(tables))
        if arguments.record:
            record(_held_out(tables))
        if arguments.plot:
            write_atomically(arguments.plot, as_png({path.stem: rows for path, rows in tables.items()}))
    except TensixError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
