"""`python -m benchmarks.ttnn_ops [NAME...]`: whether each call runs, matches NumPy and draws a finding."""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from tensix_sim.base.diagnostics import BadInput, Diagnostic, TensixError, bad_input
from tensix_sim.device import run_ttnn

TARGET = 0.85
_SCRIPT = Path(__file__).with_name("script.py")


class Outcome(msgspec.Struct):
    """`error` is the relative RMS error against NumPy, and `refusal` why the call did not run."""

    name: str
    family: str
    matched: bool = False
    error: float | None = None
    refusal: str | None = None
    ns: float = 0
    findings: list[Diagnostic] = []

    @property
    def wrong(self) -> bool:
        return not (self.matched or self.refusal)


def run_calls(patterns: Sequence[str], **options: Any) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results")
        run = run_ttnn(_SCRIPT, [str(results), *patterns], output=2, keep_going=True, **options)
        if run.status == "bad_input":
            raise BadInput(run.diagnostics)
        outcomes = [Outcome(**json.loads(line)) for line in results.read_text().splitlines()]
    if not outcomes:
        raise bad_input(
            "unknown-call", f"no call is named {' or '.join(patterns)}", "see benchmarks/ttnn_ops/"
        )
    for outcome in outcomes:
        launches = [each for each in run.operations if each.signpost == outcome.name]
        outcome.ns = sum(each.ns for each in launches)
        outcome.findings = [found for each in launches for found in each.diagnostics]
    return outcomes


def _line(outcome: Outcome) -> str:
    name = f"{outcome.family}/{outcome.name}"
    if outcome.refusal:
        return f"{name:32}no   {outcome.refusal.strip().splitlines()[0]}"
    findings = ", ".join(sorted({f"{found.severity}[{found.code}]" for found in outcome.findings}))
    matched = "yes" if outcome.matched else "WRONG"
    return f"{name:32}yes  {matched:9}{outcome.error:7.1e}{outcome.ns / 1000:9.2f}  {findings}".rstrip()


def _report(outcomes: Sequence[Outcome], explained: bool) -> str:
    lines = [f"{'call':32}ran  matched    error       us  findings"]
    for outcome in outcomes:
        lines.append(_line(outcome))
        if explained:
            lines += [outcome.refusal] if outcome.refusal else map(str, outcome.findings)
    matched, wrong = (sum(getattr(each, name) for each in outcomes) for name in ("matched", "wrong"))
    flagged = sum(bool(each.findings) for each in outcomes)
    return "\n".join(lines) + (
        f"\n\n{matched} of {len(outcomes)} calls match NumPy ({matched / len(outcomes):.0%}; the target is "
        f"{TARGET:.0%}). Wrong: {wrong}. Refused: {len(outcomes) - matched - wrong}. "
        f"With findings: {flagged}."
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ttnn_ops", description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=["*"], help="calls, patterns such as 'add*', or 'matmul/'"
    )
    parser.add_argument("--chip", help="wormhole (default), blackhole or a card")
    parser.add_argument("--python", help="the Python that has ttnn")
    parser.add_argument("--verbose", "-v", action="store_true", help="print each finding and refusal whole")
    parser.add_argument("--json", action="store_true", help="print every outcome as JSON")
    arguments = parser.parse_args(argv)
    try:
        outcomes = run_calls(arguments.names, chip=arguments.chip, python=arguments.python)
    except TensixError as error:
        print(error, file=sys.stderr)
        return 2
    as_json = msgspec.json.encode({"schema": 1, "calls": outcomes}).decode()
    print(as_json if arguments.json else _report(outcomes, arguments.verbose))
    enough = sum(each.matched for each in outcomes) >= TARGET * len(outcomes)
    return 0 if enough and not any(each.wrong for each in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
