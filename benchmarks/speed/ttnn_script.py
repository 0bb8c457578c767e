"""A ttnn script: `add` makes a sum of 1024x1024, and `matmul` a product of 32x4096x4096."""

import sys

import numpy as np
import ttnn

if __name__ == "__main__":
    device, generator = ttnn.open_device(device_id=0), np.random.default_rng(0)
    shapes = [(1024, 1024)] * 2 if sys.argv[1] == "add" else [(32, 4096), (4096, 4096)]
    arrays = (generator.standard_normal(shape, np.float32) for shape in shapes)
    a, b = (ttnn.Tensor(array, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT).to(device) for array in arrays)
    getattr(ttnn, sys.argv[1])(a, b).cpu()
    ttnn.close_device(device)
