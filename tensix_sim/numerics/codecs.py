"""Each format's conversions: by the host, by the unpacker and by the packer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensix_sim.numerics import bits, blocks, kernel
from tensix_sim.numerics.bits import BF16_BITS, TF32_BITS, Words
from tensix_sim.numerics.formats import FACE, TILE, Format, Stored, Tiles
from tensix_sim.numerics.layout import from_face_rows, to_face_rows

Bytes = NDArray[np.uint8]
Values = NDArray[Any]

_TILES_AT_ONCE = 64


class Codec(ABC):
    """A conversion that changes nothing may return its argument."""

    lane_shift = 0  # how far up its lane an element lies

    def __init__(self, fmt: Format) -> None:
        self.format = fmt

    @abstractmethod
    def encode(self, values: Values) -> Stored:
        """From the host to memory."""

    @abstractmethod
    def decode(self, stored: Stored) -> Values:
        """From memory to the host."""

    @abstractmethod
    def unpack(self, stored: Stored, fp32_dest: bool) -> Tiles: ...

    @abstractmethod
    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored: ...

    def quantize(self, values: Values) -> Values:
        return self.decode(self.encode(values))

    def accumulate(self, old: Stored, new: Stored) -> Stored:
        """Unless a format knows better, a stand-in: both sides are added in fp32 and packed again."""
        total = CODECS[Format.FP32].accumulate(self.decode(old), self.decode(new))
        return self.pack(total, fp32_dest=True, precise=False)

    def src_fraction_bits(self, fp32_dest: bool) -> int:
        return BF16_BITS

    def lanes_to_bytes(self, lanes: Stored) -> Bytes:
        elements = lanes.view(np.uint32) >> self.lane_shift
        return elements.astype(f"<u{self.format.element_bytes}", "C").view(np.uint8)

    def lanes_from_bytes(self, data: Bytes) -> Stored:
        elements = data.view(f"<u{self.format.element_bytes}").astype(np.uint32)
        return (elements << self.lane_shift).view(np.float32)


def _on_lanes(routine: kernel.LaneRoutine, *tiles: Tiles) -> Tiles:
    return bits.floats(kernel.run(routine, *map(bits.words, tiles))[0])


def _along_rows(routine: kernel.LaneRoutine, values: Values, width: int, **settings: Format) -> Tiles:
    """A lane routine on an array of any shape, taken as rows of `width` that each begin a new block."""
    values = np.asarray(values, np.float32)
    if not values.size:
        return values.copy()
    rows = values.reshape(-1, width)
    padded = np.pad(rows, ((0, 0), (0, -width % FACE))) if width % FACE else rows
    (rounded,) = kernel.run(routine, bits.words(padded).reshape(-1, 1, FACE), **settings)
    return np.ascontiguousarray(bits.floats(rounded).reshape(padded.shape)[:, :width]).reshape(values.shape)


def _flushed_sum(old: Words, new: Words) -> Words:
    return bits.words(bits.floats(bits.flush(old)) + bits.floats(bits.flush(new)))


class Float32(Codec):
    def encode(self, values: Values) -> Stored:
        return np.array(values, np.float32)

    def decode(self, stored: Stored) -> Values:
        return stored

    def src_fraction_bits(self, fp32_dest: bool) -> int:
        return TF32_BITS if fp32_dest else BF16_BITS

    def unpack(self, stored: Stored, fp32_dest: bool) -> Tiles:
        return bits.floats(bits.cut(bits.words(stored), self.src_fraction_bits(fp32_dest)))

    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored:
        return dst if fp32_dest else CODECS[Format.BF16].pack(dst, fp32_dest, precise)

    def accumulate(self, old: Stored, new: Stored) -> Stored:
        return _on_lanes(self._add, old, new)

    @staticmethod
    def _add(old: Words, new: Words) -> tuple[Words]:
        total = _flushed_sum(old, new)
        return (np.where(bits.is_nan(total), bits.QUIET_NAN, bits.flush(total)),)


class Bfloat16(Codec):
    lane_shift = 16

    def encode(self, values: Values) -> Stored:
        return _along_rows(self._nearest, values, values.size)

    def decode(self, stored: Stored) -> Values:
        return stored

    def unpack(self, stored: Stored, fp32_dest: bool) -> Tiles:
        return stored

    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored:
        return _on_lanes(self._narrow, dst)

    def accumulate(self, old: Stored, new: Stored) -> Stored:
        return _on_lanes(self._add, old, new)

    @staticmethod
    def _nearest(x: Words) -> tuple[Words]:
        return (bits.nearest_bf16(x),)

    @staticmethod
    def _narrow(x: Words) -> tuple[Words]:
        return (bits.narrow(x, BF16_BITS),)

    @staticmethod
    def _add(old: Words, new: Words) -> tuple[Words]:
        # A NaN in L1 counts as a finite number beyond all others.
        overflow = np.where(bits.is_inf(new), new, old & ~bits.FRACTION)
        return (np.where(bits.is_nan(old), overflow, bits.flush(bits.nearest_bf16(_flushed_sum(old, new)))),)


class Half(Codec):
    """IEEE's binary16 to the host. To the chip it has no denormals, and its top exponent is ordinary."""

    def encode(self, values: Values) -> Stored:
        with np.errstate(over="ignore", invalid="ignore"):
            return values.astype(np.float16).view(np.uint16).astype(np.uint32).view(np.float32)

    def decode(self, stored: Stored) -> Values:
        with np.errstate(invalid="ignore"):
            return stored.view(np.uint32).astype(np.uint16).view(np.float16).astype(np.float32)

    def src_fraction_bits(self, fp32_dest: bool) -> int:
        return TF32_BITS

    def unpack(self, stored: Stored, fp32_dest: bool) -> Tiles:
        return bits.floats(bits.from_half(bits.words(stored)))

    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored:
        half = bits.to_half(bits.narrow(bits.words(dst), TF32_BITS))
        return bits.floats(np.where(half & bits.HALF_EXPONENT, half, 0))


class Block(Codec):
    def quantize(self, values: Values) -> Values:
        width = values.shape[-1] if values.ndim else 1
        return _along_rows(self._round_trip, values, width, fmt=self.format)

    def encode(self, values: Values) -> Stored:
        def convert(part: Values) -> Stored:
            rows = to_face_rows(bits.words(np.asarray(part, np.float32)))
            shared, codes = kernel.run(blocks.encode_as_host, rows, fmt=self.format)
            return blocks.join(shared, codes, self.format)

        return _in_parts(convert, values, np.empty((len(values), self.format.tile_bytes), np.uint8))

    def decode(self, stored: Stored) -> Values:
        tiles = np.empty((len(stored), TILE, TILE), np.float32)
        return _in_parts(lambda part: self._values(part, unpacker=False), stored, tiles)

    def unpack(self, stored: Stored, fp32_dest: bool) -> Tiles:
        return self._values(stored, unpacker=True)

    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored:
        rows, fmt = to_face_rows(bits.words(dst)), self.format
        shared, codes = kernel.run(self._as_packer, rows, fmt=fmt, fp32_dest=fp32_dest, precise=precise)
        return blocks.join(shared, codes, fmt)

    def _values(self, stored: Stored, unpacker: bool) -> Tiles:
        fmt = self.format
        (rows,) = kernel.run(blocks.decode, *blocks.split(stored, fmt), fmt=fmt, unpacker=unpacker)
        return bits.floats(from_face_rows(rows))

    @staticmethod
    def _round_trip(x: Words, fmt: Format) -> tuple[Words]:
        return blocks.decode(*blocks.encode_as_host(x, fmt), fmt, unpacker=False)

    @staticmethod
    def _as_packer(x: Words, fmt: Format, fp32_dest: bool, precise: bool) -> tuple[Words, Words]:
        if precise:
            x = bits.cut(x, BF16_BITS) if fp32_dest else bits.narrow(x, BF16_BITS)
        else:
            x = bits.narrow(x if fp32_dest else bits.flush_to_plus_zero(x), Format.BFP8.fraction_bits)
        return blocks.encode_as_packer(x, fmt)


def _in_parts(convert: Callable[[Values], Values], source: Values, target: Values) -> Values:
    for start in range(0, len(source), _TILES_AT_ONCE):
        target[start : start + _TILES_AT_ONCE] = convert(source[start : start + _TILES_AT_ONCE])
    return target


class Integer(Codec):
    """The unpacker and the packer move its bits as they are."""

    def encode(self, values: Values) -> Stored:
        with np.errstate(invalid="ignore"):
            whole = values if values.dtype.kind in "iu" else values.astype(np.int64)
        return whole.astype(f"u{self.format.element_bytes}").astype(np.uint32, copy=False).view(np.float32)

    def decode(self, stored: Stored) -> Values:
        return stored.view(np.uint32).astype(self.format.dtype)

    def unpack(self, stored: Stored, fp32_dest: bool) -> Tiles:
        return stored

    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored:
        return self.encode(bits.words(dst))

    def accumulate(self, old: Stored, new: Stored) -> Stored:
        return self.encode(bits.words(old) + bits.words(new))


class UnsignedByte(Integer):
    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored:
        return bits.floats(np.clip(bits.words(dst), 0, 255))


class SignedByte(Integer):
    """The host writes two's complement, but the unpacker and the packer take a sign and a magnitude."""

    def unpack(self, stored: Stored, fp32_dest: bool) -> Tiles:
        byte = bits.words(stored)
        return bits.floats(((byte >> 7) << 31) | (byte & 127))

    def pack(self, dst: Tiles, fp32_dest: bool, precise: bool) -> Stored:
        x = bits.words(dst)
        return bits.floats(((x >> 24) & 128) | np.minimum(x & bits.MAGNITUDE, 127))


CODECS: dict[Format, Codec] = {
    codec.format: codec
    for codec in (
        Float32(Format.FP32),
        Bfloat16(Format.BF16),
        Block(Format.BFP8),
        Block(Format.BFP4),
        Half(Format.FP16),
        Integer(Format.INT32),
        Integer(Format.UINT32),
        Integer(Format.UINT16),
        UnsignedByte(Format.UINT8),
        SignedByte(Format.INT8),
    )
}
