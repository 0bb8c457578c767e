"""Keeps the record of held-out errors that each run quotes."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from tensix_sim.analysis.expected_error import RECORD, SCHEMA, ExpectedError, FamilyRecord, Record, Scope
from tensix_sim.base.files import write_atomically


def family_record(
    name: str, rows: int, percent: tuple[float, float], fitted: bool, scope: Scope | None
) -> FamilyRecord:
    """`percent` is the median and the 90th percentile of the error on the held-out `rows`."""
    median, p90 = (round(round(error, 1) / 100, 3) for error in percent)
    return FamilyRecord(ExpectedError(name, rows, median, p90, fitted), scope)


def record(families: Iterable[FamilyRecord], path: Path = RECORD) -> None:
    """Replaces the lines of those families, and keeps the others."""
    earlier = msgspec.json.decode(path.read_bytes(), type=Record).families
    by_name = {family.error.family: family for family in (*earlier, *families)}
    lines = b",\n".join(map(msgspec.json.encode, by_name.values()))
    write_atomically(path, b'{"schema":%d,"families":[\n%s\n]}\n' % (SCHEMA, lines))
