"""`matmul_multicast_1d` with its kernels in C++: one core's reader sends, and the others' receive."""

from typing import Any

import numpy as np

from tensix_sim import metal as tt


def build(
    k: int = 256, width: int = 2, k_block: int = 2, depth: int = 2, grid: tuple[int, int] = (4, 2)
) -> tt.Program:
    """32 rows by `k`, times `k` by `width` tiles for each core. `width` must fit Dst."""
    steps, left_over = divmod(k, 32 * k_block)
    if left_over:
        raise ValueError(f"k must be a multiple of {32 * k_block}")
    p, cores = tt.Program(grid), grid[0] * grid[1]
    a = p.input("a", "bf16", (32, k))
    b = p.input("b", "bf16", (k, 32 * width * cores), default="weight")
    y = p.output("y", "bf16", (32, 32 * width * cores))
    names: dict[str, Any] = {
        "cb_a": p.circular_buffer("a", "bf16", depth * k_block),
        "cb_b": p.circular_buffer("b", "bf16", depth * k_block * width),
        "cb_y": p.circular_buffer("y", "bf16", width),
        "ready": p.semaphore("ready"),  # on the sender: how many receivers have room for the next block
        "sent": p.semaphore("sent"),  # on a receiver: 1 once the block is there
        "steps": steps,
        "k_block": k_block,
        "width": width,
        "cores": cores,
    }
    first, last = tt.worker_core(0, 0), tt.worker_core(grid[0] - 1, grid[1] - 1)
    p.kernel(
        "reader",
        "cxx/matmul_send.cpp",
        compile_args=tt.accessor_args(a),
        named_args=names,
        runtime_args=[a, *last, *first],  # NoC 1 runs the other way: the high corner is first
        cores=[(0, 0)],
        noc=1,
    )
    p.kernel(
        "reader",
        "cxx/matmul_receive.cpp",
        named_args=names,
        runtime_args=first,
        cores=lambda core: core.index > 0,
        noc=1,
    )
    p.kernel(
        "writer",
        "cxx/matmul_weights.cpp",
        compile_args=[*tt.accessor_args(b), *tt.accessor_args(y)],
        named_args=names,
        common_args=[b, y],
        runtime_args=lambda core: [core.index * width],
        noc=0,  # the weights are most of the traffic, and DRAM reads are faster on NoC 0
    )
    p.kernel("compute", "cxx/matmul.cpp", named_args=names)
    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": np.matmul(inputs["a"], inputs["b"], dtype=np.float64)}
