"""Findings that only the values can show: each is kept once per line, with a count."""

from collections import Counter

import numpy as np

from tensix_sim.base.diagnostics import Diagnostic, Severity
from tensix_sim.machine.instructions import Site
from tensix_sim.machine.values.padding import Mask
from tensix_sim.numerics import FACE, Format, Tiles

# Normal data loses about 1% of its values to a bfp8 exponent, and a third to a bfp4 one.
_USUAL_FLUSHED_SHARE = {Format.BFP8: 0.05, Format.BFP4: 0.5}
_LARGEST_INDEX = 2**24
_MOST_OF_A_SPREAD_LOST = 0.25

HAZARDS: dict[str, tuple[Severity, str, str]] = {
    "non-finite": (
        "warning",
        "{0} turns finite values into infinity or NaN",
        "keep its input in range: subtract the row's maximum before exp, add an epsilon before dividing",
    ),
    "bfp-flush": (
        "warning",
        "values are flushed to zero as {0}, where 16 neighbours share the exponent of the largest",
        "zero the padding and any outliers first, or use bf16",
    ),
    "index-format": (
        "warning",
        "whole numbers, such as indices, are changed because {0} cannot hold them",
        "keep indices in fp32, in a 32-bit Dst and in buffers that unpack straight to it",
    ),
    "src-truncates": (
        "warning",
        "fp32 values lose what tells them apart in {0} of their 23 fraction bits",
        "give the buffer unpack_to_dest=True and the program fp32_dest=True; then copy_tile and use the SFPU",
    ),
    "scalar-bits": (
        "warning",
        "{0}, which as a float's bits is a denormal or NaN and not that number",
        "pass the bits of the float, as std::bit_cast<uint32_t>(42.0f) gives them; in Python, write 42.0",
    ),
    "accumulate-fault": (
        "warning",
        "Wormhole's accumulate fault fired in {0}: a sum that cancels to -1 in its last place comes out "
        "2^27 times too large",
        "a card does the same; it needs a 32-bit Dst, and Blackhole does not have it",
    ),
    "padding-leak": (
        "warning",
        "padding reaches {0} unmasked, and it holds no promised value",
        "mask it first: zero for a sum, minus infinity for a max or a softmax (try --poison-padding)",
    ),
    "scaler-layout": (
        "error",
        "the scaler of {0} is not in the first row of all four faces, so whole rows or columns are lost",
        "fill rows 0 and 16 of the scaler tile, as generate_reduce_scaler does",
    ),
    "scaler-zero": (
        "warning",
        "the scaler of {0} has zeros in the first row of a face, which drop elements that are not padding",
        "fill rows 0 and 16 of the scaler tile, as generate_reduce_scaler does",
    ),
    "scaler-max": (
        "warning",
        "the scaler of {0} is not 1, and it scales a maximum too",
        "give MAX a scaler of its own that holds 1",
    ),
}


class Hazards:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, Site, str]] = Counter()
        self._flushed: Counter[tuple[Site, Format]] = Counter()
        self._stored: Counter[tuple[Site, Format]] = Counter()
        self._flushed_by_padding: set[tuple[Site, Format]] = set()
        self.stand_ins: set[str] = set()  # what was computed otherwise than by the chip's own steps

    def add(self, code: str, site: Site, subject: str, count: int) -> None:
        if count:
            self._counts[code, site, subject] += int(count)

    def update(self, other: "Hazards") -> None:
        self._counts.update(other._counts)
        self._flushed.update(other._flushed)
        self._stored.update(other._stored)
        self._flushed_by_padding |= other._flushed_by_padding
        self.stand_ins |= other.stand_ins

    def check_block_format(self, site: Site, fmt: Format, before: Tiles, after: Tiles, real: Mask) -> None:
        candidates = real & (np.abs(before) >= np.finfo(np.float32).tiny)
        flushed = candidates & (after == 0)
        self._stored[site, fmt] += int(np.count_nonzero(candidates))
        self._flushed[site, fmt] += int(np.count_nonzero(flushed))
        sizes = np.nan_to_num(np.abs(before), nan=np.inf).reshape(-1, FACE)
        largest_real = np.where(real.reshape(-1, FACE), sizes, 0).max(axis=1)
        if np.any(flushed.reshape(-1, FACE).any(axis=1) & (sizes.max(axis=1) / 16 > largest_real)):
            self._flushed_by_padding.add((site, fmt))

    def check_whole_numbers(self, site: Site, holder: str, before: Tiles, after: Tiles, real: Mask) -> None:
        whole = (before == np.rint(before)) & (before >= 0) & (before <= _LARGEST_INDEX)
        indices = (whole | ~real).all(axis=(1, 2))
        if indices.any():
            changed = real & (before != after) & (after != 0)  # a zero is the work of a shared exponent
            self.add("index-format", site, holder, int(np.count_nonzero(changed[indices])))

    def check_differences(self, site: Site, holder: str, before: Tiles, after: Tiles, real: Mask) -> None:
        """Count the tiles in most of whose rows the loss is a large part of the spread of the values."""
        spread = before.max(2, where=real, initial=-np.inf) - before.min(2, where=real, initial=np.inf)
        lost = np.abs(before - after).max(2, where=real, initial=0)
        # A few values may lie close by chance, and those that differ in their last bits are meant as one.
        varies = (real.sum(2) >= FACE // 2) & (spread > np.abs(before).max(2, where=real, initial=0) * 2**-21)
        blurred = varies & (lost > _MOST_OF_A_SPREAD_LOST * spread)
        self.add("src-truncates", site, holder, int(np.count_nonzero(2 * blurred.sum(1) > varies.sum(1))))

    def check_scalar(self, site: Site, call: str, value: float) -> None:
        """A small integer, taken for a float's bits, is a denormal, or NaN if it is negative."""
        word = int(np.float32(value).view(np.int32))
        if 0 < word < 1 << 23 or -(1 << 22) < word < 0:
            self.add("scalar-bits", site, f"{call} is given the integer {word}", 1)

    def notes(self) -> list[str]:
        names = ", ".join(sorted(self.stand_ins))
        return [f"Close stand-ins gave the values of {names}: a card's last bits may differ."] * bool(names)

    def diagnostics(self) -> list[Diagnostic]:
        counts = self._counts.copy()
        for (site, fmt), flushed in self._flushed.items():
            if (
                flushed > _USUAL_FLUSHED_SHARE[fmt] * self._stored[site, fmt]
                or (site, fmt) in self._flushed_by_padding
            ):
                counts["bfp-flush", site, fmt.value] = flushed
        by_line: dict[tuple[str, str, int], Diagnostic] = {}
        for (code, site, subject), count in counts.items():
            severity, message, fix = HAZARDS[code]
            key = (code, site[0].file, site[0].line)
            total = count + (by_line[key].count if key in by_line else 0)
            by_line[key] = Diagnostic(severity, code, message.format(subject), *key[1:], fix, total)
        return [by_line[key] for key in sorted(by_line, key=lambda key: (key[1:], key[0]))]
