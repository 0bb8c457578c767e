"""A row's tensors and settings, in ttnn's terms."""

from math import ceil, prod
from typing import Any

import ttnn

TILE = 32
_TYPES = {
    "bf16": ttnn.bfloat16,
    "fp32": ttnn.float32,
    "bfp8": ttnn.bfloat8_b,
    "bfp4": ttnn.bfloat4_b,
    "uint32": ttnn.uint32,
    "int32": ttnn.int32,
    "uint16": ttnn.uint16,
}


class SetUp:
    """An operand is named by its columns' prefix: in0, in1, in2, in3 or out. A blank column is unknown."""

    def __init__(self, row: dict[str, str], device: Any) -> None:
        self.row, self.device = row, device
        grid = device.compute_with_storage_grid_size()
        self.grid = (min(grid.x, self.number("grid_x", grid.x)), min(grid.y, self.number("grid_y", grid.y)))

    def __getitem__(self, column: str) -> str:
        return self.row.get(column, "")

    def number(self, column: str, default: int = 0) -> int:
        return int(float(self[column] or default))

    def shape(self, operand: str) -> list[int]:
        return [int(size) for size in (self[f"{operand}_logical"] or self[f"{operand}_shape"]).split("x")]

    def tiles(self, operand: str) -> tuple[int, int]:
        """The rows of tiles in all its matrices, and the columns."""
        *batch, height, width = self.shape(operand)
        return prod(batch) * ceil(height / TILE), ceil(width / TILE)

    def dtype(self, operand: str) -> Any:
        return _TYPES[self[f"{operand}_format"] or self["in0_format"]]

    def has(self, operand: str) -> bool:
        return bool(self[f"{operand}_shape"])

    def vector(self, operand: str) -> Any:
        """A bias or a gain, if the row has one. Older profiles give only its padded height."""
        if not self.has(operand):
            return None
        *batch, height, width = self.shape(operand)
        return self.tensor(
            operand, shape=[*batch, height if self[f"{operand}_layout"] == "row_major" else 1, width]
        )

    def tensor(self, operand: str, memory: Any = None, shape: list[int] | None = None) -> Any:
        """Its contents do not change the time, so none are written."""
        layout = ttnn.ROW_MAJOR_LAYOUT if self[f"{operand}_layout"] == "row_major" else ttnn.TILE_LAYOUT
        sizes, memory = ttnn.Shape(shape or self.shape(operand)), memory or self.memory(operand)
        return ttnn.allocate_tensor_on_device(sizes, self.dtype(operand), layout, self.device, memory)

    def memory(self, operand: str, shard: tuple[int, int] | None = None) -> Any:
        """`shard` is in tiles. With neither it nor the row's own, the tensor is spread most widely."""
        place, _, spread = (self[f"{operand}_mem"] or "dram_interleaved").partition("_")
        buffer, layout = ttnn.BufferType[place.upper()], ttnn.TensorMemoryLayout[spread.upper()]
        if spread == "interleaved":
            return ttnn.MemoryConfig(layout, buffer)
        rows, columns = self.tiles(operand if self.has(operand) else "in0")
        grid = (self.device.dram_grid_size().x, 1) if place == "dram" else self.grid
        if not shard and self["shard_shape"]:
            height, width = (ceil(int(size) / TILE) for size in self["shard_shape"].split("x"))
        else:
            most = {"height": (prod(grid), 1), "width": (1, prod(grid)), "block": grid[::-1]}[spread[:-8]]
            height, width = shard or (ceil(rows / most[0]), ceil(columns / most[1]))
        across, down = ceil(columns / width), ceil(rows / height)
        cores = cores_along_rows(across * down, (across, down) if spread == "block_sharded" else grid)
        spec = ttnn.ShardSpec(cores, (height * TILE, width * TILE), ttnn.ShardOrientation.ROW_MAJOR)
        return ttnn.MemoryConfig(layout, buffer, spec)

    def output_layout(self) -> Any:
        """The output's memory, with the shards left to the operation."""
        memory = self.memory("out")
        return ttnn.MemoryConfig(memory.memory_layout, memory.buffer_type)

    def arithmetic(self, l1_accumulation: bool = False) -> Any:
        """None, for the operation's own default, where the row gives no fidelity."""
        if not self["fidelity"]:
            return None
        return ttnn.WormholeComputeKernelConfig(
            math_fidelity=ttnn.MathFidelity[self["fidelity"]],
            math_approx_mode=bool(self.number("approx", 1)),
            fp32_dest_acc_en=bool(self.number("fp32_dst")),
            packer_l1_acc=bool(self.number("packer_l1_acc", l1_accumulation)),
        )


def cores_along_rows(count: int, grid: tuple[int, int]) -> Any:
    return ttnn.num_cores_to_corerangeset(count, ttnn.CoreCoord(*grid), row_wise=True)


def largest_divisor(number: int, most: int) -> int:
    return max(each for each in range(1, max(most, 1) + 1) if number % each == 0)
