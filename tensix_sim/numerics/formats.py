"""Number formats, the settings that choose an arithmetic, and the types of a batch of tiles."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tensix_sim.base.diagnostics import BadInput, bad_input, suggest

TILE = 32
FACE = 16

Tiles = NDArray[np.float32]
"""A batch of shape (N, 32, 32), each tile in logical row-major order.

An element is a lane of 32 bits. Where it holds an integer, `.view(np.int32)` shows it.
"""

Stored = NDArray[Any]
"""A batch as memory holds it. For a block format that is uint8 of shape (N, tile_bytes).

Otherwise it is `Tiles` with an element's bits in each lane: the top ones for bf16, else the low ones.
"""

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
    """How elements are stored in L1 or DRAM. A format is a line here, and a line in `codecs.CODECS`.

    `fraction_bits` follow the leading one; in a block format, that of the block's largest element.
    `dtype` is that of the host's arrays. `metalium` and `code` are the name and number of its `DataFormat`.
    """

    element_bits: int
    fraction_bits: int
    is_block: bool  # each 16 elements share one exponent
    dtype: np.dtype[Any]
    metalium: str
    code: int
    ttnn: str

    FP32 = "fp32", 32, 23, False, np.float32, "Float32", 0, "float32"
    BF16 = "bf16", 16, 7, False, np.float32, "Float16_b", 5, "bfloat16"
    BFP8 = "bfp8", 8, 6, True, np.float32, "Bfp8_b", 6, "bfloat8_b"
    BFP4 = "bfp4", 4, 2, True, np.float32, "Bfp4_b", 7, "bfloat4_b"
    FP16 = "fp16", 16, 10, False, np.float32, "Float16", 1, "float16"
    INT32 = "int32", 32, 30, False, np.int32, "Int32", 8, "int32"
    UINT32 = "uint32", 32, 31, False, np.uint32, "UInt32", 24, "uint32"
    UINT16 = "uint16", 16, 15, False, np.uint16, "UInt16", 9, "uint16"
    UINT8 = "uint8", 8, 7, False, np.uint8, "UInt8", 30, "uint8"
    INT8 = "int8", 8, 6, False, np.int8, "Int8", 14, "int8"

    if not TYPE_CHECKING:  # to a type checker, `Format("bf16")` would be a call of this

        def __new__(cls, value, element_bits, fraction_bits, is_block, dtype, metalium, code, ttnn):
            fmt = str.__new__(cls, value)
            fmt._value_, fmt.dtype = value, np.dtype(dtype)
            fmt.element_bits, fmt.fraction_bits, fmt.is_block = element_bits, fraction_bits, is_block
            fmt.metalium, fmt.code, fmt.ttnn = metalium, code, ttnn
            return fmt

    @cached_property
    def tile_bytes(self) -> int:
        return TILE * TILE * self.element_bits // 8 + (TILE * TILE // FACE if self.is_block else 0)

    @cached_property
    def is_integer(self) -> bool:
        return self.dtype.kind != "f"

    @property
    def element_bytes(self) -> int:
        """For data that lies in rows, which a block format cannot."""
        if self.is_block:
            fix = "use bf16, or keep the data in tiles"
            raise bad_input(
                "bad-argument", f"{self} exists only as whole tiles, not as rows of elements", fix
            )
        return self.element_bits // 8

    @classmethod
    def parse(cls, text: str) -> "Format":
        """The format of that name, in any case, or of one of ttnn's and Metalium's spellings."""
        spellings = {name.lower(): fmt for fmt in cls for name in (fmt.value, fmt.ttnn, fmt.metalium)}
        name = str(text).removeprefix("DataFormat::")
        if name.lower() in _NOT_MODELLED:
            raise _not_modelled(name)
        return _parse("format", name, spellings)

    @classmethod
    def of_code(cls, code: int) -> "Format":
        """The format with that number in Metalium's `DataFormat`."""
        for fmt in cls:
            if fmt.code == code:
                return fmt
        raise _not_modelled(f"number {code}")


_NOT_MODELLED = ("tf32", "bfp2", "bfp2_b", "fp8", "fp8_e4m3", "lf8", "int16")


def _not_modelled(name: str) -> BadInput:
    message = f"unknown format '{name}': the chip has it, but it is not modelled"
    return bad_input("unknown-format", message, f"choose from {', '.join(Format)}")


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
    INSTALLED = "installed"  # traced from the source of the user's own ttnn

    @classmethod
    def parse(cls, text: str) -> "SfpuLibrary":
        return _parse("SFPU library", text, {library.value: library for library in cls})
