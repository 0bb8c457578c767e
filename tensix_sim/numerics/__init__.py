"""Number formats and FPU, SFPU and packer arithmetic, as pure functions on batches of tiles.

No function changes its arguments, but one that has nothing to convert may return its argument itself.
"""

from tensix_sim.numerics.architectures import ARCHITECTURES, Architecture
from tensix_sim.numerics.formats import FACE, TILE, Fidelity, Format, SfpuLibrary, Stored, Tiles
from tensix_sim.numerics.fpu import broadcast, elementwise, matmul, reduce, sum_rows
from tensix_sim.numerics.host import (
    elements_from_bytes,
    elements_to_bytes,
    from_bytes,
    host_decode,
    host_encode,
    quantize,
    to_bytes,
)
from tensix_sim.numerics.kernel import expect_work
from tensix_sim.numerics.layout import ceil_div, tilize, untilize
from tensix_sim.numerics.matrix_unit import FpuMode
from tensix_sim.numerics.multiply_add import mad
from tensix_sim.numerics.packing import accumulate_l1, copy_to_dst, pack, src_fraction_bits, unpack
from tensix_sim.numerics.routines import ROUTINES, Routine, is_bit_exact, sfpu
from tensix_sim.numerics.vector_unit import SfpuMode

__all__ = [
    "ARCHITECTURES",
    "FACE",
    "ROUTINES",
    "TILE",
    "Architecture",
    "Fidelity",
    "Format",
    "FpuMode",
    "Routine",
    "SfpuLibrary",
    "SfpuMode",
    "Stored",
    "Tiles",
    "accumulate_l1",
    "broadcast",
    "ceil_div",
    "copy_to_dst",
    "elements_from_bytes",
    "elements_to_bytes",
    "elementwise",
    "expect_work",
    "from_bytes",
    "host_decode",
    "host_encode",
    "is_bit_exact",
    "mad",
    "matmul",
    "pack",
    "quantize",
    "reduce",
    "sfpu",
    "src_fraction_bits",
    "sum_rows",
    "tilize",
    "to_bytes",
    "unpack",
    "untilize",
]
