"""Number formats, the settings that choose an arithmetic, and the types of a batch of tiles."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tensix_sim.base.diagnostics import bad_input, suggest

TILE = 32
FACE = 16

Tiles = NDArray[np.float32]
"""A batch of shape (N, 32, 32), each tile in logical row-major order."""

Stored = NDArray[Any]
"""A batch as memory holds it: `Tiles` for fp32 and bf16, uint8 of shape (N, tile_bytes) for bfp."""

_Choice = TypeVar("_Choice")


def _parse(what: str, text: str, spellings: Mapping[str, _Choice]) -> _Choice:
    word = str(text).strip().lower()
    for spelling, choice in spellings.items():
        if spelling.lower() == word:
            return choice
    raise bad_input(
        f"unknown-{what.replace(' ', '-').lower()}", f"unknown {what} '{text}'", suggest(str(text), spellings)
    )


class Format(StrEnum):
    """How a tile is stored in L1 or DRAM."""

    FP32 = "fp32"
    BF16 = "bf16"
    BFP8 = "bfp8"
    BFP4 = "bfp4"

    @property
    def tile_bytes(self) -> int:
        return _TILE_BYTES[self]

    @property
    def is_block(self) -> bool:
        """Whether each 16 elements share one exponent."""
        return self in (Format.BFP8, Format.BFP4)

    @property
    def fraction_bits(self) -> int:
        """Bits after the leading one; in a block format, those of the block's largest element."""
        return _FRACTION_BITS[self]

    @classmethod
    def parse(cls, text: str) -> "Format":
        """The format of that name, in any case, or of one of ttnn's and Metalium's spellings."""
        return _parse("format", text, {fmt.value: fmt for fmt in cls} | _VENDOR_SPELLINGS)


_TILE_BYTES = {Format.FP32: 4096, Format.BF16: 2048, Format.BFP8: 1088, Format.BFP4: 576}
_FRACTION_BITS = {Format.FP32: 23, Format.BF16: 7, Format.BFP8: 6, Format.BFP4: 2}
_VENDOR_SPELLINGS = {
    "float32": Format.FP32,
    "bfloat16": Format.BF16,
    "float16_b": Format.BF16,
    "bfloat8_b": Format.BFP8,
    "bfp8_b": Format.BFP8,
    "bfloat4_b": Format.BFP4,
    "bfp4_b": Format.BFP4,
}


class Fidelity(StrEnum):
    """How many of the multiplier's four phases run."""

    LOFI = "LoFi"
    HIFI2 = "HiFi2"
    HIFI3 = "HiFi3"
    HIFI4 = "HiFi4"

    @property
    def phases(self) -> int:
        return _PHASES[self]

    @classmethod
    def parse(cls, text: str) -> "Fidelity":
        return _parse("fidelity", text, {fidelity.value: fidelity for fidelity in cls})


_PHASES = {fidelity: phases for phases, fidelity in enumerate(Fidelity, 1)}


class SfpuLibrary(StrEnum):
    """The software release whose routines compute the SFPU's functions."""

    CURRENT = "current"
    TTNN_063 = "ttnn-0.63"

    @classmethod
    def parse(cls, text: str) -> "SfpuLibrary":
        return _parse("SFPU library", text, {library.value: library for library in cls})
