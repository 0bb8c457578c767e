"""Each step of the data path as an operation on batches: its arithmetic, its padding and its hazards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from tensix_sim import numerics
from tensix_sim.machine.instructions import ReluType, Site
from tensix_sim.machine.values import padding as pad
from tensix_sim.machine.values.handles import MASKED, REAL, Padding
from tensix_sim.machine.values.hazards import Hazards
from tensix_sim.machine.values.padding import Mask
from tensix_sim.numerics import FACE, Format, FpuMode, SfpuMode, Tiles

Paddings = Sequence[Padding] | None
Batch = tuple[Any, Padding | None]
_FAR_PAST_OVERFLOW = np.float32(4)  # more than a low fidelity can lose of a product
_UNTOUCHED_FACES = {"row": np.s_[:, FACE:, :], "col": np.s_[:, :, FACE:]}


@dataclass(eq=False)
class Step:
    hazards: Hazards
    site: Site
    call: str

    def __post_init__(self) -> None:
        self.format: Format | None = None

    def _check_finite(self, result: Tiles, padding: Padding | None, excused: Callable[[], Mask]) -> None:
        """Count the real results that are not finite, unless `excused` by an input that was not."""
        finite = np.isfinite(result)
        if not finite.all():
            fresh = ~finite & ~excused() & _real(result, padding)
            self.hazards.add("non-finite", self.site, self.call, int(np.count_nonzero(fresh)))

    def _count_faults(self, faults: Any) -> None:
        self.hazards.add("accumulate-fault", self.site, self.call, faults.sum())


def _real(values: Tiles, padding: Padding | None) -> Mask:
    return np.ones(values.shape, bool) if padding is None else np.equal(padding, REAL)


def any_infinite(operands: Sequence[Tiles]) -> Mask:
    return reduce(np.logical_or, [~np.isfinite(operand) for operand in operands], np.zeros((1, 1, 1), bool))


def _with_lost_overflows(result: Tiles, multiply: np.ufunc, a: Tiles, b: Tiles) -> Tiles:
    """`result`, infinite where a product overflowed: a later phase that adds nothing can turn that into 0."""
    if max(a.max(), -a.min()) * max(b.max(), -b.min()) < np.inf:
        return result
    return np.where(np.isinf(multiply(a / _FAR_PAST_OVERFLOW, b)), np.float32(np.inf), result)


def _onto(padding: Padding, paddings: Sequence[Padding]) -> Padding:
    """The padding after adding to a Dst slot, which is the third operand if there is one."""
    return np.maximum(padding, paddings[2]) if len(paddings) > 2 else padding


@dataclass(eq=False)
class Unpack(Step):
    """From a format in memory to Src, which keeps 10 fraction bits if `wide` and 7 if not."""

    source: Format
    wide: bool
    may_be_indices: bool = False
    register: str = "SrcA"

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        result, padding = (
            numerics.unpack(values[0], self.source, self.wide),
            paddings[0] if paddings else None,
        )
        if self.source is Format.FP32:
            real = _real(result, padding)
            if self.may_be_indices:
                self.hazards.check_whole_numbers(self.site, self.register, values[0], result, real)
            holder = f"{self.register}, which keeps {numerics.src_fraction_bits(self.source, self.wide)}"
            self.hazards.check_differences(self.site, holder, values[0], result, real)
        return result, padding


@dataclass(eq=False)
class Copy(Step):
    """A move into Dst. A whole transpose swaps two faces, and transposes within each."""

    swaps_faces: bool
    within_faces: bool
    through_adder: bool
    broadcast: str | None = None

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        result, padding = (
            numerics.copy_to_dst(values[0], self.through_adder),
            paddings[0] if paddings else None,
        )
        return self._moved(result), None if padding is None else self._moved(padding)

    def _moved(self, tiles: Any) -> Any:
        if self.broadcast:
            return numerics.broadcast(tiles, self.broadcast)
        faces = tiles.reshape(-1, 2, FACE, 2, FACE)
        faces = faces.swapaxes(1, 3) if self.swaps_faces else faces
        return (faces.swapaxes(2, 4) if self.within_faces else faces).reshape(tiles.shape)


@dataclass(eq=False)
class Elementwise(Step):
    op: str
    broadcast: str | None
    mode: FpuMode
    row: int = 0  # the one that is spread

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        a, b, *dst = values
        b = numerics.broadcast(b, self.broadcast, self.row) if self.broadcast else b
        result, faults = numerics.elementwise(self.op, a, b, dst[0] if dst else None, self.mode)
        padding = None
        if paddings:
            spread = paddings[1]
            spread = numerics.broadcast(spread, self.broadcast, self.row) if self.broadcast else spread
            rule = pad.RULES.get(self.op, pad.pointwise)
            padding = _onto(rule((a, b), (paddings[0], spread), ()), paddings)
        self._count_faults(faults)
        checked = _with_lost_overflows(result, np.multiply, a, b) if self.op == "mul" else result
        self._check_finite(checked, padding, lambda: any_infinite([a, b, *dst]))
        return result, padding


@dataclass(eq=False)
class Matmul(Step):
    transpose: bool
    mode: FpuMode

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        left, right, *dst = values
        right = np.ascontiguousarray(right.swapaxes(1, 2)) if self.transpose else right
        result, faults = numerics.matmul(left, right, dst[0] if dst else None, self.mode)
        padding = None
        if paddings:
            right_padding = paddings[1].swapaxes(1, 2) if self.transpose else paddings[1]
            padding, leaks = pad.through_matmul(left, right, paddings[0], right_padding)
            self.hazards.add("padding-leak", self.site, f"the sum of {self.call}", leaks)
            # A K tile that is all padding adds nothing, and leaves real sums real.
            padding = np.minimum(padding, paddings[2]) if dst else padding
        self._count_faults(faults)
        self._check_finite(
            _with_lost_overflows(result, np.matmul, left, right),
            padding,
            lambda: any_infinite(
                [np.abs(left).max(2, keepdims=True), np.abs(right).max(1, keepdims=True), *dst]
            ),
        )
        return result, padding


@dataclass(eq=False)
class Reduce(Step):
    op: str
    dim: str
    scaler_format: Format
    mode: FpuMode
    by_matmul: bool = False
    masks: bool = False  # the scaler was made as a mask, so what its zeros drop is padding to the kernel

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        data, scaler, *dst = values
        old = dst[0] if dst else None
        result, faults = (
            numerics.sum_rows(data, scaler, old, self.mode)
            if self.by_matmul
            else numerics.reduce(self.op, self.dim, data, scaler, old, self.mode, self.scaler_format)
        )
        axes = pad.REDUCED_AXES[self.dim]
        lines = (paddings[0] if paddings else np.zeros((len(data), *data.shape[1:]), np.uint8)).min(
            axes, keepdims=True
        )
        if paddings and dst:
            lines = np.minimum(lines, paddings[2][:, : lines.shape[1], : lines.shape[2]])
        if paddings and paddings[0].any():
            weights = pad.scaler_weights(scaler, self.dim)
            leaks = pad.leaks_into_reduction(
                self.op, self.dim, data, paddings[0], weights, result, lines == REAL
            )
            self.hazards.add("padding-leak", self.site, f"the {self.op} of {self.call}", leaks)
        padding: Any = pad.into_result(lines, MASKED)
        self._check_scaler(scaler, data, paddings[0] if paddings else None)
        self._count_faults(faults)
        self._check_finite(
            result, padding, lambda: any_infinite([np.abs(data).max(axes, keepdims=True), *dst])
        )
        return result, padding

    def _check_scaler(self, scaler: Tiles, data: Tiles, padding: Padding | None) -> None:
        rows = scaler[:, ::FACE]
        if self.op == "max":
            scaled = ((rows != 0) & (rows != 1)).any(axis=(1, 2))
            if scaled.any():
                self.hazards.stand_ins.add("a scaled maximum")
            self.hazards.add("scaler-max", self.site, self.call, int(np.count_nonzero(scaled)))
        if rows.all():
            return
        # Zeros may mask what is reduced, but a row or column with no weight at all has been forgotten.
        axes, real = pad.REDUCED_AXES[self.dim], _real(data, padding)
        weighted = pad.scaler_weights(scaler, self.dim) != 0
        lines = weighted.any(axes)
        forgotten = (real.any(axes) & ~lines).reshape(len(data), -1).any(axis=1) & rows.any(axis=(1, 2))
        dropped = (real & ~weighted & (data != 0)).any(axis=(1, 2)) & ~forgotten
        self.hazards.add("scaler-layout", self.site, self.call, int(np.count_nonzero(forgotten)))
        if not self.masks:
            self.hazards.add("scaler-zero", self.site, self.call, int(np.count_nonzero(dropped)))


@dataclass(eq=False)
class Sfpu(Step):
    """On two faces only, it takes the destination's old tile as a further operand."""

    routine: str
    params: tuple[float, ...]
    faces: str
    mode: SfpuMode

    def __post_init__(self) -> None:
        super().__post_init__()
        routine = numerics.ROUTINES[self.routine]
        if not routine.bit_exact(self.mode):
            self.hazards.stand_ins.add(self.call)
        for scalar, value in zip(routine.scalars, self.params, strict=False):
            if scalar.kind == "bits" and routine.gives == "float":
                self.hazards.check_scalar(self.site, self.call, value)

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        count = len(values) - (self.faces != "all")
        operands = values[:count]
        result = numerics.sfpu(self.routine, operands, self.params, self.mode)
        padding = None
        if not paddings and self.routine in pad.MAKES_PADDING:
            paddings = [np.zeros(operand.shape, np.uint8) for operand in operands]
        if paddings:
            padding = pad.RULES.get(self.routine, pad.pointwise)(operands, paddings[:count], self.params)
        if self.faces != "all":
            kept = _UNTOUCHED_FACES[self.faces]
            result = result.copy()
            result[kept] = values[-1][kept]
        if numerics.ROUTINES[self.routine].gives == "float" and np.isfinite(self.params).all():
            self._check_finite(result, padding, lambda: self._excused(values))
        return result, padding

    def _excused(self, values: Sequence[Tiles]) -> Mask:
        if self.routine in pad.ALONG_ROWS:
            values = [np.abs(operand).max(axis=2, keepdims=True) for operand in values]
        return any_infinite(values)


@dataclass(eq=False)
class Pack(Step):
    target: Format
    fp32_dest: bool
    precise: bool
    mask: str | None
    relu: tuple[ReluType, float] | None
    may_be_indices: bool

    def __post_init__(self) -> None:
        self.format = self.target

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        dst, padding = values[0], paddings[0] if paddings else None
        if self.relu:
            dst = _clamped(dst, *self.relu)
        if self.mask:
            kept = np.s_[:, : None if self.mask == "row" else 1, : None if self.mask == "col" else 1]
            dst = pad.into_result(dst[kept], 0)
        stored = numerics.pack(dst, self.target, self.fp32_dest, self.precise)
        if self.target.is_block or (self.fp32_dest and self.target in (Format.BF16, Format.FP16)):
            after, real = numerics.host_decode(stored, self.target), _real(dst, padding)
            self._check_finite(after, padding, lambda: ~np.isfinite(dst) | self.target.is_block)
            if self.target.is_block:
                self.hazards.check_block_format(self.site, self.target, dst, after, real)
            if self.may_be_indices:
                self.hazards.check_whole_numbers(self.site, self.target.value, dst, after, real)
        return stored, padding


def _clamped(x: Tiles, relu: ReluType, threshold: float) -> Tiles:
    kept = np.where(np.signbit(x), np.float32(0), x)
    if relu is ReluType.MIN_THRESHOLD_RELU:
        return np.where(kept <= threshold, np.float32(0), kept)
    return np.minimum(kept, np.float32(threshold)) if relu is ReluType.MAX_THRESHOLD_RELU else kept


@dataclass(eq=False)
class AccumulateInL1(Step):
    target: Format

    def __post_init__(self) -> None:
        self.format = self.target

    def evaluate(self, values: Sequence[Any], paddings: Paddings) -> Batch:
        if self.target.is_block or self.target is Format.FP16:
            self.hazards.stand_ins.add(f"sums of {self.target} in L1")
        stored = numerics.accumulate_l1(values[0], values[1], self.target)
        padding = pad.pointwise(values, paddings, ()) if paddings else None
        if self.target in (Format.FP32, Format.BF16):
            self._check_finite(stored, padding, lambda: any_infinite(values))
        return stored, padding
