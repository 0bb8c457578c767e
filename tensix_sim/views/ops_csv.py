"""A run as the profiler's table of operations, one row a launch, which `tt-perf-report` reads."""

import math
from typing import Any

from tensix_sim.numerics import ceil_div
from tensix_sim.trace.model import LaunchSummary, TensorInfo, Trace
from tensix_sim.views.device_csv import PROCESSORS, architecture, worker_cores
from tensix_sim.views.spreadsheet import csv_text

_TILE = 32
_DATA_TYPES = {"fp32": "FLOAT32", "bf16": "BFLOAT16", "bfp8": "BFLOAT8_B", "bfp4": "BFLOAT4_B"}
_WAIT_COLUMNS = {"unpack": "DEVICE COMPUTE CB WAIT FRONT [ns]", "pack": "DEVICE COMPUTE CB RESERVE BACK [ns]"}
_PRODUCTS = ("ttnn.matmul", "ttnn.linear")
_Operand = tuple[TensorInfo, tuple[int, ...]]  # with its shape as the operation sees it


def ops_csv(trace: Trace) -> str:
    rows, made = [], set[str]()
    for number, launch in enumerate(trace.summary.launches):
        inputs = [(t, t.shape) for t in launch.tensors if t.role == "input" or t.name in made]
        outputs = [(t, t.shape) for t in launch.tensors if t.role != "input" and t.name not in made]
        made.update(tensor.name for tensor in launch.tensors)
        if "ttnn" in trace.config:  # other operations multiply too, and these have their true shapes
            product = (
                (inputs, outputs) if launch.multiplies and outputs and launch.name in _PRODUCTS else None
            )
        else:
            product = _as_matmul(inputs, outputs) if launch.multiplies else None
        row = _identity(trace, number, bool(product)) | _durations(trace, number)
        for side, operands in zip(("INPUT", "OUTPUT"), product or (inputs, outputs), strict=True):
            for place, operand in enumerate(operands):
                row |= {f"{side}_{place}_{name}": value for name, value in _described(*operand).items()}
        rows.append(row)
    # Readers expect the first input's memory and type even of an operation that has no input.
    columns = list(
        dict.fromkeys([*(name for row in rows for name in row), "INPUT_0_DATATYPE", "INPUT_0_MEMORY"])
    )
    return csv_text([columns, *([row.get(name) for name in columns] for row in rows)])


def _identity(trace: Trace, number: int, is_matmul: bool) -> dict[str, Any]:
    launch = trace.summary.launches[number]
    name = launch.name if "ttnn" in trace.config else "GenericOpDeviceOperation"
    return {
        "OP CODE": "MatmulDeviceOperation" if is_matmul else name,
        "OP TYPE": "tt_dnn_device",
        "GLOBAL CALL COUNT": number + 1,
        "DEVICE ID": 0,
        "DEVICE ARCH": architecture(trace),
        "ATTRIBUTES": f"{{'program': '{trace.config['program']}'; 'launch': '{launch.name}'}}",
        "MATH FIDELITY": launch.settings.get("fidelity"),
        "CORE COUNT": len({span.core for span in launch.spans}),
        "AVAILABLE WORKER CORE COUNT": worker_cores(trace),
    }


def _durations(trace: Trace, number: int) -> dict[str, int]:
    launches = trace.summary.launches
    launch, before = launches[number], launches[number - 1]
    cycles = {
        "HOST START TS": launch.start,
        "OP TO OP LATENCY [ns]": launch.start - before.start - before.cycles if number else 0,
        "DEVICE FW DURATION [ns]": launch.cycles,
        "DEVICE KERNEL DURATION [ns]": launch.cycles,
    }
    for thread, processor in PROCESSORS.items():
        cycles[f"DEVICE {processor.replace('_', '')} KERNEL DURATION [ns]"] = _extent(launch, thread)
    for thread, column in _WAIT_COLUMNS.items():  # the profiler sums these over the cores
        cycles[column] = sum(span.buffer_waits for span in launch.spans if span.thread == thread)
    megahertz = trace.config["parameters"]["clock.mhz"]
    return {column: round(count * 1000 / megahertz) for column, count in cycles.items()}


def _extent(launch: LaunchSummary, thread: str) -> int:
    """From the thread's first start on any core to its last end."""
    spans = [span for span in launch.spans if span.thread == thread]
    return max(span.end for span in spans) - min(span.start for span in spans) if spans else 0


def _as_matmul(
    inputs: list[_Operand], outputs: list[_Operand]
) -> tuple[list[_Operand], list[_Operand]] | None:
    """The operands as [batch, m, k] @ [batch, k, n], however they are stored; None if they are not."""
    if (len(inputs), len(outputs)) != (2, 1):
        return None
    (left, _), (right, _), (out, _) = *inputs, *outputs
    rows, k, n = math.prod(out.shape[:-1]), left.shape[-1], out.shape[-1]
    batch, rest = divmod(right.tiles, _tiles(k) * _tiles(n))
    if rest or rows % batch:
        return None
    return [(left, (batch, rows // batch, k)), (right, (batch, k, n))], [(out, (batch, rows // batch, n))]


def _described(tensor: TensorInfo, shape: tuple[int, ...]) -> dict[str, str]:
    *leading, y, x = (1, 1, *shape)
    z = math.prod(leading)
    sizes = {"W": (1, 1), "Z": (z, z), "Y": (_tiles(y) * _TILE, y), "X": (_tiles(x) * _TILE, x)}
    memory = {"dram": "DRAM_INTERLEAVED", "l1": "L1_INTERLEAVED"}.get(
        tensor.memory, f"L1_{tensor.memory.upper()}"
    )
    return {
        **{f"{axis}_PAD[LOGICAL]": f"{padded}[{logical}]" for axis, (padded, logical) in sizes.items()},
        "LAYOUT": "TILE",
        "DATATYPE": _DATA_TYPES.get(tensor.format, tensor.format),
        "MEMORY": f"DEV_0_{memory}",
    }


def _tiles(size: int) -> int:
    return ceil_div(size, _TILE)
