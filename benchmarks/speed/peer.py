"""Runs under the peer's Python: `peer.py WORK SIDE COLUMNS ROWS EDGE REPEATS` prints its best CPU seconds.

A block is EDGE x EDGE tiles. Only the launch is timed, and its result is checked against torch.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import reduce
from operator import add
from typing import Any

import torch
from ttl.sim import ttl, ttnn

_TILE = 32
_WORK: dict[str, tuple[int, Any, Any]] = {  # its operands, one step's result, and the whole in torch
    "exp": (1, lambda x: ttl.math.exp(x), torch.exp),
    "fma": (3, lambda a, b, c: a * b + c, lambda a, b, c: a * b + c),
    "matmul": (2, lambda a, b: a @ b, torch.matmul),
}


def operation(work: str, blocks: int, grid: tuple[int, int], edge: int) -> Any:
    """The tensors are `blocks` blocks square, and the cores take the output's blocks in turn."""
    steps, (count, function, _) = range(blocks if work == "matmul" else 1), _WORK[work]

    def own_blocks() -> Iterator[tuple[int, int]]:
        x, y = ttl.node(dims=2)
        return (divmod(number, blocks) for number in range(x + y * grid[0], blocks**2, grid[0] * grid[1]))

    def part(tensor: Any, row: int, column: int) -> Any:
        return tensor[row * edge : (row + 1) * edge, column * edge : (column + 1) * edge]

    def step_results(*buffers: Any) -> Iterator[Any]:
        for _ in steps:
            with ExitStack() as held:
                yield function(*[held.enter_context(buffer.wait()) for buffer in buffers[:count]])

    @ttl.operation(grid=grid)  # type: ignore[untyped-decorator]
    def launch(a: Any, b: Any, c: Any, out: Any) -> None:
        # The peer gives each core its own copy of only those buffers that a kernel names itself.
        of_a, of_b, of_c, results = (
            ttl.make_dataflow_buffer_like(each, shape=(edge, edge), block_count=2) for each in (a, b, c, out)
        )

        @ttl.datamovement()  # type: ignore[untyped-decorator]
        def read() -> None:
            for row, column in own_blocks():
                for step in steps:
                    places = [(row, step), (step, column)] if work == "matmul" else [(row, column)] * count
                    for tensor, buffer, place in zip((a, b, c), (of_a, of_b, of_c), places, strict=False):
                        with buffer.reserve() as block:
                            ttl.copy(part(tensor, *place), block).wait()

        @ttl.compute()  # type: ignore[untyped-decorator]
        def compute() -> None:
            for _ in own_blocks():
                with results.reserve() as block:
                    made = step_results(of_a, of_b, of_c)
                    if work == "matmul":
                        block.store(reduce(add, made, ttl.block.fill(0, shape=block.shape)))
                    for result in made:
                        block.store(result)

        @ttl.datamovement()  # type: ignore[untyped-decorator]
        def write() -> None:
            for place in own_blocks():
                with results.wait() as block:
                    ttl.copy(block, part(out, *place)).wait()

    return launch


def best_seconds(work: str, side: int, columns: int, rows: int, edge: int, repeats: int) -> float:
    torch.set_num_threads(1)
    arrays = [torch.randn(side, side, dtype=torch.bfloat16) for _ in range(4)]
    tensors = [ttnn.from_torch(each, dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT) for each in arrays]
    count, _, in_torch = _WORK[work]
    expected, seconds = in_torch(*(each.double() for each in arrays[:count])), []
    for _ in range(repeats):
        launch = operation(work, side // _TILE // edge, (columns, rows), edge)
        start = time.process_time()
        launch(*tensors)
        seconds.append(time.process_time() - start)
    if not (ttnn.to_torch(tensors[-1]).double() - expected).norm() < 0.01 * expected.norm():
        raise SystemExit(f"the peer's {work} is wrong")
    return min(seconds)


if __name__ == "__main__":
    print(best_seconds(sys.argv[1], *map(int, sys.argv[2:])))
