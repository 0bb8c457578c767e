"""`relu_stream` with its three kernels in C++."""

from typing import Any

import numpy as np

from tensix_sim import metal as tt


def build(tiles: int = 256, depth: int = 2) -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (32, 32 * tiles))
    y = p.output("y", "bf16", (32, 32 * tiles))
    cb_in = p.circular_buffer("in", "bf16", pages=depth)
    cb_out = p.circular_buffer("out", "bf16", pages=depth)
    p.kernel(
        "reader", "cxx/read_tiles.cpp", compile_args=[cb_in, *tt.accessor_args(x)], runtime_args=[x, tiles]
    )
    p.kernel("compute", "cxx/relu.cpp", compile_args=[cb_in, cb_out], runtime_args=[tiles])
    p.kernel(
        "writer", "cxx/write_tiles.cpp", compile_args=[cb_out, *tt.accessor_args(y)], runtime_args=[y, tiles]
    )
    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    return {"y": np.maximum(inputs["x"], 0)}
