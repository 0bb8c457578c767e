"""What differs between the generations of the chip, other than the numbers in a preset.

Code asks an entry for a trait, and never tests an architecture's name. No trait has a default, so an entry
cannot leave one out.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Architecture:
    metalium: str  # its name in the vendor's folders, environment and profiler logs
    accumulate_fault: bool  # in a 32-bit Dst, a sum of minus one unit comes out 2^27 times too large
    src_width_set_at_startup: bool  # under ttnn 0.63, no reconfiguration changes the FPU's view of Src
    strict_multiply_add: bool  # the SFPU keeps the sign of a zero, and has one NaN
    reciprocal_estimate: bool  # the SFPU has an instruction for it
    relu_stores_only_zeros: bool  # the library's relu leaves other elements untouched, denormals too
    flag_may_overtake: bool  # a semaphore's write can leave before earlier data that is not linked to it
    first_translated_worker: int | None  # kernels count workers from this x and y, or else as NoC 0 does
    bank_table_shift: int  # how far up the firmware's bank tables keep a pair of coordinates
    zeros: range  # the bytes of L1 that the firmware clears, for kernels to copy from


ARCHITECTURES = {
    "wormhole": Architecture(
        metalium="wormhole_b0",
        accumulate_fault=True,
        src_width_set_at_startup=True,
        strict_multiply_add=False,
        reciprocal_estimate=False,
        relu_stores_only_zeros=False,
        flag_may_overtake=False,
        first_translated_worker=18,
        bank_table_shift=4,
        zeros=range(13344, 13856),
    ),
    "blackhole": Architecture(
        metalium="blackhole",
        accumulate_fault=False,
        src_width_set_at_startup=False,
        strict_multiply_add=True,
        reciprocal_estimate=True,
        relu_stores_only_zeros=True,
        flag_may_overtake=True,
        first_translated_worker=None,
        bank_table_shift=0,
        zeros=range(13536, 14048),
    ),
}
