"""Runs a lane routine: in numpy at first, and as machine code once that would pay.

A lane routine is a branch-free numpy function of int32 arrays that returns a tuple of them. Its keywords are
hashable settings, on which it may branch. Both ways of running it come from that one text.
"""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from tensix_sim.numerics.bits import Words

LaneRoutine = Callable[..., tuple[Words, ...]]
Shape = tuple[int, ...]

_LANES_IN_CACHE = 16 * 1024
# Rough costs in numpy. They decide only when to compile.
_SECONDS_PER_ELEMENTWISE_TILE = 60e-6
_SECONDS_PER_TILE_PRODUCT = 400e-6
_SECONDS_OF_A_LARGE_RUN = 0.3

patience = 0.15
"""CPU seconds that a routine may spend in numpy before it is compiled: about what compiling costs."""


def expect_work(elementwise_tiles: int, tile_products: int) -> None:
    """Announce a run. After a large one is announced, every routine in more than passing use is compiled."""
    global patience
    seconds = elementwise_tiles * _SECONDS_PER_ELEMENTWISE_TILE + tile_products * _SECONDS_PER_TILE_PRODUCT
    if seconds > _SECONDS_OF_A_LARGE_RUN:
        patience = min(patience, 0.004)


def run(routine: LaneRoutine, *operands: Words, **settings: Hashable) -> Sequence[Words]:
    """The routine's results, each of shape (N, rows, lanes).

    An operand has shape (N, rows, lanes), where any of the three may be 1 to broadcast. Or it is a stack of
    shape (N, depth, rows, lanes), which the routine sees as a sequence of `depth` operands.
    """
    kernel = _kernel(routine, tuple([operand.shape[1:] for operand in operands]), **settings)
    lengths = {len(operand) for operand in operands}
    if len(lengths) > 1:
        (count,) = lengths - {1}
        operands = tuple(np.broadcast_to(operand, (count, *operand.shape[1:])) for operand in operands)
    return kernel(operands)


class _Kernel:
    """A routine with its settings and the shapes of its operands fixed."""

    def __init__(self, routine: LaneRoutine, shapes: tuple[Shape, ...]) -> None:
        self.routine = routine
        self.shapes = shapes
        self.plane = np.broadcast_shapes(*(shape[-2:] for shape in shapes))
        self.seconds_in_numpy = 0.0

    def __call__(self, operands: Sequence[Words]) -> Sequence[Words]:
        count = len(operands[0])
        step = max(1, _LANES_IN_CACHE // math.prod(self.plane))
        results: list[Words] = []
        for start in range(0, max(count, 1), step):
            if self.seconds_in_numpy >= patience:
                return self._compiled(operands)
            parts = self._interpret([operand[start : start + step] for operand in operands])
            results = results or [np.empty((count, *self.plane), np.int32) for _ in parts]
            for result, part in zip(results, parts, strict=True):
                np.copyto(result[start : start + step], part, casting="no")
        return results

    def _interpret(self, operands: Sequence[Words]) -> tuple[Words, ...]:
        began = time.thread_time()
        with np.errstate(all="ignore"):
            parts = self.routine(*(x.swapaxes(0, 1) if x.ndim == 4 else x for x in operands))
        self.seconds_in_numpy += time.thread_time() - began
        return parts

    @cached_property
    def _compiled(self) -> Callable[[Sequence[Words]], Sequence[Words]]:
        from tensix_sim.numerics.jit import MachineCode

        return MachineCode(self.routine, self.shapes, self.plane)


@cache
def _kernel(routine: LaneRoutine, shapes: tuple[Shape, ...], **settings: Hashable) -> _Kernel:
    return _Kernel(partial(routine, **settings), shapes)
