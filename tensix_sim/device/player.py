"""Plays a script's steps on the simulated chip."""

import math
import sys
from pathlib import Path

from msgspec.structs import replace

from tensix_sim.base.diagnostics import Diagnostic, KernelFault, has_error
from tensix_sim.chip import Chip
from tensix_sim.cxx import Kernel
from tensix_sim.device.capture import Capture
from tensix_sim.device.firmware import SEMAPHORE_BYTES
from tensix_sim.device.installation import VERSION
from tensix_sim.device.launches import make_launch
from tensix_sim.device.result import IN_TTNN, Operation
from tensix_sim.device.steps import Dispatch, Operand, Region, Step, Write, blamed
from tensix_sim.machine.memory import Space
from tensix_sim.numerics import TILE, Format, ceil_div
from tensix_sim.run.configuration import configuration
from tensix_sim.run.options import Options
from tensix_sim.run.plan import Plan
from tensix_sim.run.session import Session
from tensix_sim.trace.model import TensorInfo, Trace

_AUTHORS_OWN = "ttnn.generic_op"
_HALF_TILES = "The FPU is charged as much for a tile of 16x32 as for a whole one, which is too much."
_NO_VALUES = (
    "--timing-only computes no values, so what the script read back from its operations means nothing."
)


class Player:
    """With `keep`, the steps that it plays are added to the capture."""

    def __init__(self, capture: Capture, chip: Chip, options: Options, keep: bool) -> None:
        self.capture = capture
        self.operations: list[Operation] = []
        self.findings: list[Diagnostic] = []
        self._chip, self._options, self._keep = chip, options, keep
        self._session = Session(chip, options)
        self._read_back = self._had_half_tiles = False

    def play(self, step: Step) -> None:
        if isinstance(step, Write):
            self._space(step.region).write(step.address, step.data)
            self._kept(step)
        else:
            self._launch(step)

    def read(self, region: Region, address: int, size: int) -> bytes:
        self._read_back = self._read_back or bool(self.operations)
        room = self._chip["l1.bytes" if region.bank is None else "dram.bank_bytes"] - address
        return bytes(self._space(region).read(address, min(size, room)))

    def trace(self, diagnostics: list[Diagnostic]) -> Trace:
        trace = self._session.trace({}, self.capture.sources)
        launches = trace.summary.launches
        settings = max(launches, key=lambda launch: launch.cycles).settings if launches else {}
        settings = {**settings, "grid": self._chip.grid, "defines": {}, "ttnn": VERSION}
        plan = Plan(Path(self.capture.script).stem, [], {}, {}, settings, trace.sources, None)
        trace.config = configuration(plan, self._chip, self._options)
        trace.diagnostics = diagnostics
        trace.notes += [_NO_VALUES] * (self._options.timing_only and self._read_back)
        trace.notes += [_HALF_TILES] * self._had_half_tiles
        for number, (launch, operation) in enumerate(zip(launches, self.operations, strict=True)):
            launch.tensors = [
                _tensor_info(f"{role} {place} of launch {number + 1}", role, operand)
                for role, operands in (("input", operation.inputs), ("output", operation.outputs))
                for place, operand in enumerate(operands)
            ]
        return trace

    def _kept(self, step: Step) -> None:
        if self._keep:
            self.capture.steps.append(step)

    def _space(self, region: Region) -> Space:
        memory = self._session.memory
        return memory.l1(region.x, region.y) if region.bank is None else memory.dram(region.bank)

    def _launch(self, dispatch: Dispatch) -> None:
        launch, call = make_launch(self.capture, dispatch, self._chip), dispatch.call
        self._kept(dispatch)
        self._had_half_tiles |= any(cb.half for cb in launch.buffers)
        for core in dispatch.cores:
            for number, value in core.semaphores.items():
                address = core.semaphore_base + number * SEMAPHORE_BYTES
                self._session.memory.l1(core.x, core.y).set_word(address, value)
        record = self._session.run(launch)
        sys.stdout.writelines(f"{line}\n" for line in record.printed)
        sys.stdout.flush()
        kernels = [self.capture.kernels[number] for number in dispatch.kernels]
        is_ttnns = call.name != _AUTHORS_OWN and all(map(_is_in_wheel, kernels))
        findings = [blamed(found, call) for found in record.diagnostics]
        if is_ttnns and not record.stopped:
            # Cards run these kernels as they are, and the script's author cannot mend them.
            findings = [replace(found, severity="warning", fix=IN_TTNN) for found in findings]
        self.findings += findings
        if record.bottleneck:  # else it could not start
            self.operations.append(
                Operation(
                    call.name,
                    call.file,
                    call.line,
                    len(dispatch.cores),
                    record.cycles,
                    record.ns,
                    record.bottleneck,
                    findings,
                    list(dict.fromkeys(kernel.source for kernel in kernels)),
                    call.inputs,
                    call.outputs,
                    call.signpost,
                )
            )
        if record.stopped or (has_error(findings) and not self._options.keep_going):
            raise KernelFault(found for found in record.diagnostics if found.severity == "error")


def _is_in_wheel(kernel: Kernel) -> bool:
    return bool(kernel.vendor and Path(kernel.source).is_relative_to(kernel.vendor))


def _tensor_info(name: str, role: str, operand: Operand) -> TensorInfo:
    *batch, height, width = 1, 1, *operand.shape
    memory = operand.memory.lower().removesuffix("_interleaved").removeprefix("l1_")
    fmt = next((each.value for each in Format if each.ttnn == operand.dtype.lower()), operand.dtype)
    tiles = math.prod(batch) * ceil_div(height, TILE) * ceil_div(width, TILE)
    return TensorInfo(name, role, fmt, operand.shape, memory, tiles)
