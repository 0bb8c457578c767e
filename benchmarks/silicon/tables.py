"""The families of tables: which kernel each one timed, what it measured, and the errors aimed for."""

import csv
import io
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.silicon import compute, matmuls, noc, row_ops, streaming
from benchmarks.silicon.case import Case, Row
from tensix_sim.analysis.expected_error import Scope, Work
from tensix_sim.base.diagnostics import bad_input
from tensix_sim.base.files import read_text

T = TypeVar("T")
_MAX_BYTES = 1 << 24
_RESULT_COLUMNS = {
    "ns",
    "cycles",
    "math_thread_cycles",
    "host_ns",
    "host_ns_earlier",
    "n",
    "spread_pct",
    "exact",
}
_ONE_HELD_OUT_IN = 3
TTNN_TARGET = (10, 30)
RECENT = "2026"  # rows from before this timed kernels that ttnn has often changed since


@dataclass(frozen=True)
class Family:
    """With no `case`, a row is a ttnn call, and the table is named by `title`."""

    case: Callable[[Row], Case] | None
    target: tuple[int, int] | None = None  # the median and 90th percentile error, in percent
    measured: str = "ns"
    fitted: bool = True
    scope: Scope | None = None  # the runs that quote its record
    title: str = ""

    @property
    def name(self) -> str:
        return self.case.__name__ if self.case else self.title


def _operations(title: str, work: Work | None = None) -> Family:
    return Family(None, scope=Scope(work, ttnn=True) if work else None, title=title)


FAMILIES = {
    family.name: family
    for family in (
        Family(streaming.relu_pipeline, (5, 12), scope=Scope("elementwise", many_cores=False)),
        Family(streaming.exp_interleaved, (5, 12)),
        Family(compute.compute_chains, (4, 12)),
        Family(compute.reduce_single_core, scope=Scope("reduction", many_cores=False)),
        Family(compute.matmul_single_core, (6, 20), scope=Scope("matmul", many_cores=False)),
        Family(matmuls.matmul_height_sharded, (4, 10)),
        Family(matmuls.gemm_2d, (6, 15), "math_thread_cycles"),
        Family(noc.noc_flows, (3, 8), "cycles"),
        Family(noc.noc_batches, (6, 18), "cycles"),
        Family(streaming.dram_copy, (10, 30), scope=Scope("transfers")),
        Family(noc.dram_rate, (10, 30), "cycles"),
        Family(row_ops.row_ops, fitted=False, scope=Scope("reduction")),
        Family(streaming.model_eltwise, fitted=False, scope=Scope("elementwise")),
        Family(matmuls.model_matmul, fitted=False, scope=Scope("matmul")),
        _operations("eltwise_nightly", "elementwise"),
        _operations("decode_matmul_blackhole"),
        _operations("decode_matmul_wormhole", "matmul"),
        _operations("llama_layer"),
        _operations("profile_eltwise"),
        _operations("profile_layout", "transfers"),
        _operations("profile_matmul", "matmul"),
        _operations("profile_rows", "reduction"),
        _operations("reduce_topk"),
        _operations("rmsnorm_blackhole", "reduction"),
        _operations("sdpa_prefill"),
        _operations("softmax_wormhole"),
    )
}


@dataclass(frozen=True)
class Measurement:
    """`row` has no measured column, so that a prediction cannot read one."""

    family: Family
    row: Row
    measured: float | None
    where: str

    @property
    def held_out(self) -> bool:
        """Whether the fit leaves it out. A hash of the set-up decides, whatever table the row is in."""
        digest = zlib.crc32(repr(sorted(self.row.items())).encode())
        return not self.family.fitted or digest % _ONE_HELD_OUT_IN == 0

    def case(self) -> Case:
        assert self.family.case
        return self.read(self.family.case)

    def read(self, reader: Callable[[Row], T]) -> T:
        try:
            return reader(self.row)
        except (KeyError, ValueError, AttributeError, ZeroDivisionError) as error:
            message = f"{self.where} is not a {self.family.name} row ({type(error).__name__}: {error})"
            raise bad_input("bad-row", message, "check its columns and their values") from None


def family_of(path: Path) -> Family:
    for name, family in FAMILIES.items():
        if name in path.name.lower().replace("-", "_"):
            return family
    fix = f"the file's name must contain one of {', '.join(FAMILIES)}"
    raise bad_input("unknown-table", f"{path.name} is not a table of a known family", fix)


def load_table(path: Path) -> list[Measurement]:
    family = family_of(path)
    lines = csv.DictReader(io.StringIO(read_text(path, _MAX_BYTES)), restval="")
    return [
        Measurement(
            family,
            Row({key: text.strip() for key, text in line.items() if key and key not in _RESULT_COLUMNS}),
            _time(line.get(family.measured, "")),
            f"line {lines.line_num} of {path.name}",
        )
        for line in lines
    ]


def _time(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None
