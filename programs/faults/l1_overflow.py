"""A layer norm keeps whole rows of 4096 in too many buffers."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    row = 4096 // 32
    for name in ("x", "centred", "weight", "bias"):
        p.circular_buffer(name, "bf16", pages=row)
    p.circular_buffer("squares", "fp32", pages=row)  # fault: l1-overflow

    return p
