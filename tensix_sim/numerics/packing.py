"""The unpacker's and the packer's conversions. Where one changes nothing, it returns its argument."""

import numpy as np

from tensix_sim.numerics import bits, blocks, kernel
from tensix_sim.numerics.bits import BF16_BITS, TF32_BITS, Words
from tensix_sim.numerics.formats import Format, Stored, Tiles
from tensix_sim.numerics.host import host_decode
from tensix_sim.numerics.layout import from_face_rows, to_face_rows


def src_fraction_bits(fmt: Format, fp32_dest: bool) -> int:
    """How many fraction bits a Src register keeps when it is set up for that format."""
    return TF32_BITS if fmt == Format.FP32 and fp32_dest else BF16_BITS


def unpack(stored: Stored, fmt: Format, fp32_dest: bool) -> Tiles:
    """From L1 into SrcA or SrcB."""
    if fmt == Format.BF16:
        return stored
    if fmt == Format.FP32:
        return bits.floats(bits.cut(bits.words(stored), src_fraction_bits(fmt, fp32_dest)))
    (rows,) = kernel.run(blocks.decode, *blocks.split(stored, fmt), fmt=fmt, unpacker=True)
    return bits.floats(from_face_rows(rows))


def copy_to_dst(src: Tiles, fp32_dest: bool) -> Tiles:
    """From SrcA into Dst: a move if Dst is 16-bit, and otherwise the FPU's x + 0."""
    return bits.floats(kernel.run(_copy, bits.words(src))[0]) if fp32_dest else src


def _copy(x: Words) -> tuple[Words]:
    return (plus_zero(x),)


def plus_zero(x: Words) -> Words:
    """What the FPU makes of x + 0 when Dst is as wide as x: tiny values become +0, and NaN infinity."""
    return bits.narrow(bits.cut(x, TF32_BITS), TF32_BITS)


def pack(dst: Tiles, fmt: Format, fp32_dest: bool, precise: bool = False) -> Stored:
    """From Dst into L1. `precise` is Metalium's `bfp8_pack_precise`."""
    if fmt.is_block:
        rows = to_face_rows(bits.words(dst))
        shared, codes = kernel.run(_pack_blocks, rows, fmt=fmt, fp32_dest=fp32_dest, precise=precise)
        return blocks.join(shared, codes, fmt)
    if fmt == Format.FP32 and fp32_dest:
        return dst
    return bits.floats(kernel.run(_pack_bf16, bits.words(dst))[0])


def _pack_bf16(x: Words) -> tuple[Words]:
    return (bits.narrow(x, BF16_BITS),)


def _pack_blocks(x: Words, fmt: Format, fp32_dest: bool, precise: bool) -> tuple[Words, Words]:
    if precise:
        x = bits.cut(x, BF16_BITS) if fp32_dest else bits.narrow(x, BF16_BITS)
    else:
        x = bits.narrow(x if fp32_dest else bits.flush_to_plus_zero(x), Format.BFP8.fraction_bits)
    return blocks.encode_as_packer(x, fmt)


def accumulate_l1(old: Stored, new: Stored, fmt: Format) -> Stored:
    """The packer's sum of what L1 held and what it has just converted.

    Block formats are a stand-in: both sides are decoded, added in fp32 and packed again.
    """
    if fmt.is_block:
        total = accumulate_l1(host_decode(old, fmt), host_decode(new, fmt), Format.FP32)
        return pack(total, fmt, fp32_dest=True)
    return bits.floats(kernel.run(_add_in_l1, bits.words(old), bits.words(new), fmt=fmt)[0])


def _add_in_l1(old: Words, new: Words, fmt: Format) -> tuple[Words]:
    total = bits.words(bits.floats(bits.flush(old)) + bits.floats(bits.flush(new)))
    if fmt == Format.FP32:
        return (np.where(bits.is_nan(total), bits.QUIET_NAN, bits.flush(total)),)
    # A bf16 NaN in L1 counts as a finite number beyond all others.
    overflow = np.where(bits.is_inf(new), new, old & ~bits.FRACTION)
    return (np.where(bits.is_nan(old), overflow, bits.flush(bits.nearest_bf16(total))),)
