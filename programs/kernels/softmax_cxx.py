"""`softmax` with its three kernels in C++. The reader makes the scaler and the mask with its own stores."""

from typing import Any

import numpy as np

from tensix_sim import metal as tt


def build(rows: int = 128, cols: int = 200) -> tt.Program:
    p = tt.Program()
    x = p.input("x", "bf16", (rows, cols))
    y = p.output("y", "bf16", (rows, cols))
    pages = {
        "in": x.tile_cols,
        "exp": x.tile_cols,
        "scaler": 1,
        "mask": 1,
        "edge": 1,
        "max": 1,
        "recip": 1,
        "out": 2,
    }
    buffers = {name: p.circular_buffer(name, "bf16", count) for name, count in pages.items()}
    names: dict[str, Any] = {**buffers, "cols": cols, "width": x.tile_cols}
    p.kernel(
        "reader",
        "cxx/softmax_reader.cpp",
        compile_args=tt.accessor_args(x),
        named_args=names,
        runtime_args=[x, x.tile_rows],
    )
    p.kernel("compute", "cxx/softmax.cpp", named_args=names, runtime_args=[x.tile_rows])
    p.kernel(
        "writer",
        "cxx/write_tiles.cpp",
        compile_args=[buffers["out"], *tt.accessor_args(y)],
        runtime_args=[y, y.tiles],
    )
    return p


def reference(inputs: dict[str, Any]) -> dict[str, Any]:
    powers = np.exp(inputs["x"] - inputs["x"].max(axis=1, keepdims=True), dtype=np.float64)
    return {"y": powers / powers.sum(axis=1, keepdims=True)}
