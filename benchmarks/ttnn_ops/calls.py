"""How a call is described. This and the tables of calls run under ttnn's Python."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import ttnn

EXACT = 0.0
_LOOSEST_ELEMENT = 5  # times the tolerance, as a share of the largest value


@dataclass(frozen=True)
class Input:
    """Seeded values from `low` to `high`. `memory` may be a function of the device."""

    shape: tuple[int, ...]
    dtype: Any = ttnn.bfloat16
    low: float = -2.0
    high: float = 2.0
    layout: Any = ttnn.TILE_LAYOUT
    memory: Any = ttnn.DRAM_MEMORY_CONFIG
    on_device: bool = True

    def between(self, low: float, high: float) -> "Input":
        return replace(self, low=low, high=high)

    def of(self, dtype: Any) -> "Input":
        return replace(self, dtype=dtype)

    def kept_in(self, memory: Any) -> "Input":
        return replace(self, memory=memory)

    def sharded(self, strategy: str, columns: int, rows: int) -> "Input":
        return self.kept_in(sharded(self.shape, strategy, columns, rows))

    @property
    def row_major(self) -> "Input":
        return replace(self, layout=ttnn.ROW_MAJOR_LAYOUT)

    def make(self, device: Any, random: np.random.Generator) -> tuple[Any, Any]:
        """The tensor, and the values that it holds once they are rounded to its type."""
        whole = {ttnn.uint32: np.uint32, ttnn.int32: np.int32, ttnn.uint16: np.uint16}.get(self.dtype)
        values = random.uniform(self.low, self.high, self.shape).astype(whole or np.float32)
        tensor = ttnn.Tensor(values, self.dtype, layout=self.layout)
        memory = self.memory(device) if callable(self.memory) else self.memory
        return tensor.to(device, memory) if self.on_device else tensor, to_numpy(tensor)


def tensor(*shape: int) -> Input:
    return Input(shape)


def sharded(shape: tuple[int, ...], strategy: str, columns: int, rows: int) -> Any:
    grid = ttnn.CoreGrid(x=columns, y=rows)
    return ttnn.create_sharded_memory_config(shape, grid, getattr(ttnn.ShardStrategy, strategy.upper()))


def to_numpy(tensor: Any) -> Any:
    host = tensor.cpu()
    if host.dtype in (ttnn.bfloat16, ttnn.bfloat8_b, ttnn.bfloat4_b):
        host = ttnn.to_dtype(host, ttnn.float32)
    return host.to(ttnn.ROW_MAJOR_LAYOUT).to_numpy().astype(np.float64)


@dataclass(frozen=True)
class Call:
    """`tolerance` is the relative RMS error that the call's formats and approximations explain."""

    name: str
    run: Callable[..., Any]
    expect: Callable[..., Any]
    inputs: list[Input]
    tolerance: float = 0.01

    def compare(self, device: Any) -> tuple[bool, float]:
        """Whether it matches NumPy, and its relative RMS error."""
        random = np.random.default_rng(0)
        tensors, arrays = zip(*(each.make(device, random) for each in self.inputs), strict=True)
        found = to_numpy(self.run(*tensors))
        expected = np.asarray(self.expect(*arrays), np.float64)
        if found.size != expected.size:
            return False, float("inf")
        errors = np.abs(found.reshape(expected.shape) - expected)
        error = float(np.linalg.norm(errors) / np.linalg.norm(expected))
        worst = float(errors.max() / np.abs(expected).max())
        return error <= self.tolerance and worst <= _LOOSEST_ELEMENT * self.tolerance, error


def arithmetic(fidelity: str = "HiFi4", fp32_dest: bool = False, l1_accumulation: bool = False) -> Any:
    return ttnn.WormholeComputeKernelConfig(
        math_fidelity=getattr(ttnn.MathFidelity, fidelity),
        math_approx_mode=False,
        fp32_dest_acc_en=fp32_dest,
        packer_l1_acc=l1_accumulation,
    )


def softmax(x: Any, axis: int = -1) -> Any:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)
