"""Block floating point: 16 elements share an exponent, and each has a code: a sign and a magnitude."""

import numpy as np

from tensix_sim.numerics import bits
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import FACE, Format, Stored

_BLOCKS_PER_TILE = 4 * FACE
_BFP8_BITS = 7


def _magnitude_bits(fmt: Format) -> int:
    return fmt.fraction_bits + 1


def _aligned(x: Words) -> tuple[Words, Words]:
    """Each block's largest exponent, and its significands truncated to that exponent."""
    exponent = bits.exponent(x)
    shared = exponent.max(axis=-1, keepdims=True)
    return shared, bits.significand(x) >> (shared - exponent)


def _code(x: Words, magnitude: Words, fmt: Format) -> Words:
    return np.where(magnitude > 0, magnitude | ((x >> 31) & (1 << _magnitude_bits(fmt))), 0)


def encode_as_host(x: Words, fmt: Format) -> tuple[Words, Words]:
    """Exponents and codes, rounded to nearest even at the format's own width."""
    shared, aligned = _aligned(x)
    width = _magnitude_bits(fmt)
    return shared, _code(x, np.minimum(bits.shift_half_even(aligned, 24 - width), (1 << width) - 1), fmt)


def encode_as_packer(x: Words, fmt: Format) -> tuple[Words, Words]:
    """Exponents and codes, rounded to bfp8 with ties away from zero; bfp4 truncates that."""
    shared, aligned = _aligned(x)
    magnitude = np.minimum(bits.shift_half_up(aligned, 24 - _BFP8_BITS), (1 << _BFP8_BITS) - 1)
    return shared, _code(x, magnitude >> (_BFP8_BITS - _magnitude_bits(fmt)), fmt)


def decode(shared: Words, code: Words, fmt: Format, unpacker: bool) -> tuple[Words]:
    """The patterns that the host, or else the unpacker, makes of the codes."""
    width = _magnitude_bits(fmt)
    sign = (code >> width) << 31
    magnitude = code & ((1 << width) - 1)
    normalised = bits.from_integer(magnitude)
    exponent = shared + bits.exponent(normalised) - (126 + width)
    if unpacker:  # its exponent wraps round, and a negative zero means -inf
        zero = (sign >> 31) & bits.INF
        return (sign | np.where(magnitude > 0, bits.with_exponent(normalised, exponent), zero),)
    return (sign | np.where(magnitude > 0, bits.with_exponent(normalised, np.maximum(exponent, 0)), 0),)


def join(shared: Words, codes: Words, fmt: Format) -> Stored:
    """Tile bytes, from exponents and codes in face rows."""
    body = codes.astype(np.uint8).reshape(-1, _BLOCKS_PER_TILE * FACE)
    packed = body[:, 0::2] | (body[:, 1::2] << 4) if fmt == Format.BFP4 else body
    return np.concatenate([shared[:, :, 0].astype(np.uint8), packed], axis=1)


def split(stored: Stored, fmt: Format) -> tuple[Words, Words]:
    """The inverse of `join`."""
    shared, body = stored[:, :_BLOCKS_PER_TILE, None], stored[:, _BLOCKS_PER_TILE:]
    if fmt == Format.BFP4:
        body = np.stack([body & 15, body >> 4], axis=-1)
    return shared.astype(np.int32), body.astype(np.int32).reshape(-1, _BLOCKS_PER_TILE, FACE)
