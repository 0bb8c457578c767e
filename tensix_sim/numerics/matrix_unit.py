"""The matrix unit's multipliers and its adder, as lane routines.

Nothing here is IEEE: a zero exponent means zero, the exponent 255 is ordinary, products are aligned and
rounded before they are summed, and every write to Dst rounds again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.architectures import ARCHITECTURES
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import FACE, Fidelity

_GROUP = 8  # products that are aligned to one exponent
_PHASE_OFFSETS = (0, 5, 7, 12)  # how far each phase's product lies below the first's
_ZERO_EXPONENT = -1024  # puts any product with a zero below every exponent
_GUARD_BITS = 13  # between a term's units and an fp32 significand's
_FAULT_MAGNITUDE = 1 << 27


@dataclass(frozen=True)
class FpuMode:
    """All that the FPU's results depend on besides its operands. `arch` is a key of `ARCHITECTURES`."""

    arch: str
    fp32_dest: bool
    fidelity: Fidelity
    fp16_dest: bool = False  # a 16-bit Dst holds fp16, and not bf16, while the Src registers do

    @property
    def can_fault(self) -> bool:
        """Whether a sum of exactly minus one unit comes out 2^27 times too large."""
        return ARCHITECTURES[self.arch].accumulate_fault and self.fp32_dest


class Term(NamedTuple):
    """The value `units * 2^(exponent - 137)`, not normalised."""

    units: Words
    exponent: Words


class Factor(NamedTuple):
    """An operand as the multiplier takes it: an exponent, and two signed slices of the significand."""

    exponent: Words
    high: Words
    low: Words


def _src_significand(x: Words) -> Words:
    return bits.significand(x) >> _GUARD_BITS


def _factor(x: Words, high: Words, low: Words) -> Factor:
    exponent = np.where(bits.is_tiny(x), _ZERO_EXPONENT, bits.exponent(x))
    return Factor(exponent, bits.signed_like(x, high), bits.signed_like(x, low))


def slice_src_a(x: Words) -> Factor:
    """Five bits a phase. The last bit of a tf32 is never used."""
    significand = _src_significand(x)
    return _factor(x, significand >> 6, (significand >> 1) & 31)


def slice_src_b(x: Words) -> Factor:
    """Seven bits a phase."""
    significand = _src_significand(x)
    return _factor(x, significand >> 4, (significand & 15) << 3)


def _product(a: Factor, b: Factor, phase: int) -> Words:
    return (a.low if phase & 1 else a.high) * (b.low if phase & 2 else b.high)


def _phase_term(units: Words, exponent_sum: Words, phase: int) -> Term:
    exponent = exponent_sum - (127 + _PHASE_OFFSETS[phase])
    return Term(np.where(exponent > 0, units, 0), np.maximum(exponent, 0))


def _group_terms(pairs: Sequence[tuple[Factor, Factor]], phases: int) -> list[Term]:
    """For each phase, the sum of the products, each rounded (ties away from zero) to the largest's units."""
    exponents = [a.exponent + b.exponent for a, b in pairs]
    largest = reduce(np.maximum, exponents)
    rounded = []
    for (a, b), exponent in zip(pairs, exponents, strict=True):
        shift = np.minimum(largest - exponent, 30)
        half = ((1 << shift) + ((a.high ^ b.high) >> 31)) >> 1  # one less for a negative product
        rounded.append([(_product(a, b, phase) + half) >> shift for phase in range(phases)])
    sums = (reduce(add, products) for products in zip(*rounded, strict=True))
    return [_phase_term(units, largest, phase) for phase, units in enumerate(sums)]


def _aligned_sum(dst: Words, terms: Sequence[Term], fp32_dest: bool) -> tuple[Words, Words]:
    """The exact sum of Dst and the terms once they are aligned, and the exponent that they are aligned to."""

    def align(value: Words, shift: Words) -> Words:
        aligned = bits.shift_half_up(value, shift)
        return aligned if fp32_dest else (aligned + (1 << (_GUARD_BITS - 1))) & -(1 << _GUARD_BITS)

    dst_exponent = bits.exponent(dst)
    exponent = reduce(np.maximum, (term.exponent for term in terms), dst_exponent)
    total = bits.signed_like(dst, align(bits.significand(dst), exponent - dst_exponent))
    for term in terms:
        total = total + align(term.units << _GUARD_BITS, exponent - term.exponent)
    return total, exponent


def _normalise(total: Words, exponent: Words, mode: FpuMode) -> Words:
    """The pattern of `total * 2^(exponent - 150)` in Dst's format, ties away from zero."""
    magnitude = np.abs(total)
    if mode.fp32_dest:
        excess = np.maximum(bits.bit_length(magnitude) - 24, 0)
        rounded = bits.from_integer(bits.shift_half_up(magnitude, excess) << excess)
    else:  # the guard bits are clear, so the conversion is exact
        kept = bits.TF32_BITS if mode.fp16_dest else bits.BF16_BITS
        rounded = bits.cut(bits.from_integer(magnitude) + (1 << (22 - kept)), kept)
    field = (rounded >> 23) + (exponent - 150)
    value = np.where(field >= 255, bits.INF, (rounded & bits.FRACTION) | (field << 23))
    is_kept = (field > 0) & (magnitude > 0)
    if mode.fp16_dest:
        value = bits.from_half(bits.to_half(value))
        is_kept &= value > 0
    return np.where(is_kept, value | (total & bits.SIGN), 0)


def _accumulate(dst: Words, steps: Iterable[Sequence[Term]], mode: FpuMode) -> tuple[Words, ...]:
    """Dst after one write for each step; and, if the mode can fault, how often each lane did."""
    faults = []
    for terms in steps:
        total, exponent = _aligned_sum(dst, terms, mode.fp32_dest)
        if mode.can_fault:
            fired = total == -1
            faults.append(fired.astype(np.int32))
            total = np.where(fired, -_FAULT_MAGNITUDE, total)
        dst = _normalise(total, exponent, mode)
    return (dst, reduce(add, faults)) if faults else (dst,)


def multiply(a: Words, b: Words, dst: Words, mode: FpuMode) -> tuple[Words, ...]:
    """dst + a * b, one phase at a time."""
    left, right = slice_src_a(a), slice_src_b(b)
    exponent = left.exponent + right.exponent
    phases = range(mode.fidelity.phases)
    return _accumulate(dst, ([_phase_term(_product(left, right, p), exponent, p)] for p in phases), mode)


def add_or_subtract(a: Words, b: Words, dst: Words, mode: FpuMode, subtract: bool) -> tuple[Words, ...]:
    """dst + (a ± b). The inner sum has only the width of a Src register."""
    exponent = np.maximum(bits.exponent(a), bits.exponent(b))
    left, right = (
        bits.signed_like(x, bits.shift_half_up(_src_significand(x), exponent - bits.exponent(x)))
        for x in (a, b)
    )
    return _accumulate(dst, [[Term(left - right if subtract else left + right, exponent)]], mode)


def dot(dst: Words, *stacks: Sequence[Words], mode: FpuMode, phases_outermost: bool) -> tuple[Words, ...]:
    """dst + the sum over k of a[k] * b[k], taken 16 at a time in two groups of 8.

    The six stacks are the fields of SrcA's `Factor`s and then those of SrcB's, each indexed by k.
    """
    pairs = [(Factor(*fields[:3]), Factor(*fields[3:])) for fields in zip(*stacks, strict=True)]
    phases = mode.fidelity.phases
    groups = [_group_terms(pairs[k : k + _GROUP], phases) for k in range(0, len(pairs), _GROUP)]
    order = [(run, phase) for run in range(len(pairs) // FACE) for phase in range(phases)]
    if phases_outermost:
        order.sort(key=lambda step: step[1])
    return _accumulate(
        dst, ([groups[2 * run][phase], groups[2 * run + 1][phase]] for run, phase in order), mode
    )
