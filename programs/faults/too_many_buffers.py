"""Each of 65 steps has a buffer of its own."""

from tensix_sim import metal as tt


def build() -> tt.Program:
    p = tt.Program()
    for step in range(65):  # Wormhole has 32, Blackhole 64
        p.circular_buffer(f"step{step}", "bf16", pages=1)  # fault: too-many-buffers

    return p
