"""The report of a ttnn script: a line for each launch."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tensix_sim.device.result import Operation, ScriptResult
from tensix_sim.views.terminal import plain, print_expected_errors, print_notes, table

_MOST_LINES = 60


def print_operations(out: Console, result: ScriptResult) -> None:
    config, operations = result.trace.config, result.operations
    if not operations:
        out.print(plain(f"{config['program']}: nothing ran on the device", "bold"))
        return
    launches = f"{len(operations):,} launch{'es' * (len(operations) > 1)}"
    out.print(plain(f"{config['program']}: {result.ns / 1000:,.2f} us on the device, in {launches}", "bold"))
    settings = [config["chip"], "{}x{} cores".format(*config["grid"]), f"ttnn {config['ttnn']}"]
    out.print(plain(", ".join(settings + [f"{k}={v}" for k, v in config["overrides"].items()]), "dim"))
    out.print()
    merged = len(operations) > _MOST_LINES
    out.print(_table(_by_line(operations) if merged else [[each] for each in operations], result.ns, merged))
    if gaps := result.cycles - sum(each.cycles for each in operations):
        out.print(plain(f"\nThe gaps between launches take the other {gaps / result.cycles:.0%}."))
    print_expected_errors(out, [error] if (error := result.expected_error) else [])
    print_notes(out, ["Launches from one line are added up; --json has each."] * merged + result.trace.notes)


def _by_line(operations: Sequence[Operation]) -> list[list[Operation]]:
    groups = defaultdict(list)
    for each in operations:
        groups[each.signpost, each.file, each.line, each.name].append(each)
    return list(groups.values())


def _table(groups: Sequence[Sequence[Operation]], total_ns: float, counted: bool) -> Table:
    made = table(
        "line", "operation", *["launches"] * counted, "cores", "us", "share", "<limit", "<findings", left=2
    )
    signpost = None
    for group in groups:
        longest, ns = max(group, key=lambda each: each.ns), sum(each.ns for each in group)
        if longest.signpost != signpost:
            made.add_row("", plain(signpost := longest.signpost, "bold"))
        findings = {found.code for each in group for found in each.diagnostics}
        cells = [
            f"{Path(longest.file).name}:{longest.line}",
            longest.name,
            *[f"{len(group):,}"] * counted,
            longest.cores,
            f"{ns / 1000:,.2f}",
            f"{ns / total_ns if total_ns else 0:.0%}",
            longest.bottleneck,
            ", ".join(sorted(findings)),
        ]
        made.add_row(*map(plain, cells))
    return made
