"""`python -m benchmarks.sfpi coverage|cycles|golden`. docs/sfpi.md says what each measures."""

import argparse
import sys
from pathlib import Path
from statistics import median

from benchmarks.sfpi import coverage, cycles, golden
from benchmarks.sfpi.tracing import Tracer
from tensix_sim.cxx.vendor import find_vendor
from tensix_sim.numerics import ARCHITECTURES


def _coverage(vendor: str) -> bool:
    entries, passes = coverage.work(vendor), True
    for chip in ARCHITECTURES:
        refused = [each for each in coverage.outcomes(Tracer(vendor, chip, True), entries) if each.refusal]
        running = len(entries) - len(refused)
        print(f"{chip}: {running} of {len(entries)} entry points run (target {coverage.TARGET})")
        print(*(f"  {each.name}: {each.refusal}" for each in refused), sep="\n", flush=True)
        passes &= running >= coverage.TARGET
    return passes


def _cycles(vendor: str, table: Path) -> bool:
    passes = True
    for chip in ARCHITECTURES:
        rows = cycles.compared(table, Tracer(vendor, chip))
        for row in rows:
            print(f"{chip:10}{row.op:12}{row.measured:7.0f}{row.traced:7.0f}{row.error:+7.0%}")
        middle = median(abs(row.error) for row in rows)
        worst = max((row for row in rows if row.measured > cycles.LONG), key=lambda row: abs(row.error))
        print(
            f"{chip}: median error {middle:.1%} of {len(rows)} (target {cycles.MEDIAN_TARGET:.0%}); "
            f"worst above {cycles.LONG} cycles {worst.error:+.0%}, {worst.op} "
            f"(target {cycles.LONG_TARGET:.0%})"
        )
        passes &= middle <= cycles.MEDIAN_TARGET and abs(worst.error) <= cycles.LONG_TARGET
    return passes


def _golden(vectors: Path, release: Path) -> bool:
    cases = dict(golden.compared(vectors, release))
    wrong = {name: count for name, count in cases.items() if count}
    for name, count in wrong.items():
        print(f"{name}: {count} values differ")
    print(f"{len(cases) - len(wrong)} of {len(cases)} cases match bit for bit")
    return not wrong


def _vendor() -> str:
    return find_vendor() or sys.exit("this needs the ttnn wheel: see `make ttnn`")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("coverage").set_defaults(run=lambda given: _coverage(_vendor()))
    command = commands.add_parser("cycles")
    command.add_argument("table", type=Path, help="sfpu_one_tile.csv")
    command.set_defaults(run=lambda given: _cycles(_vendor(), given.table))
    command = commands.add_parser("golden")
    command.add_argument("vectors", type=Path, help="the folder with manifest.json")
    command.add_argument("release", type=Path, help="the folder ttnn of the 0.63.0 wheel")
    command.set_defaults(run=lambda given: _golden(given.vectors, given.release))
    arguments = parser.parse_args()
    return int(not arguments.run(arguments))


if __name__ == "__main__":
    sys.exit(main())
