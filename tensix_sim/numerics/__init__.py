"""Number formats and FPU, SFPU and packer arithmetic, as pure functions on batches of tiles."""

from tensix_sim.numerics.formats import TILE, Fidelity, Format, SfpuLibrary, Stored, Tiles
from tensix_sim.numerics.host import host_decode, host_encode, quantize
from tensix_sim.numerics.layout import from_bytes, tilize, to_bytes, untilize

__all__ = [
    "TILE",
    "Fidelity",
    "Format",
    "SfpuLibrary",
    "Stored",
    "Tiles",
    "from_bytes",
    "host_decode",
    "host_encode",
    "quantize",
    "tilize",
    "to_bytes",
    "untilize",
]
