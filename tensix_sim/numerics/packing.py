"""The unpacker's and the packer's conversions. Where one changes nothing, it returns its argument."""

from tensix_sim.numerics import bits, kernel
from tensix_sim.numerics.bits import TF32_BITS, Words
from tensix_sim.numerics.codecs import CODECS
from tensix_sim.numerics.formats import Format, Stored, Tiles


def src_fraction_bits(fmt: Format, fp32_dest: bool) -> int:
    """How many fraction bits a Src register keeps when it is set up for that format."""
    return CODECS[fmt].src_fraction_bits(fp32_dest)


def unpack(stored: Stored, fmt: Format, fp32_dest: bool) -> Tiles:
    """From L1 into SrcA or SrcB, or for a 32-bit integer straight into Dst."""
    return CODECS[fmt].unpack(stored, fp32_dest)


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
    return CODECS[fmt].pack(dst, fp32_dest, precise)


def accumulate_l1(old: Stored, new: Stored, fmt: Format) -> Stored:
    """The packer's sum of what L1 held and what it has just converted."""
    return CODECS[fmt].accumulate(old, new)
