"""Cuts attention into chunks of queries and steps along the keys, and deals the chunks to cores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.attention.problem import Problem
from tensix_sim.compiler.layout import Home, tiles_in
from tensix_sim.compiler.loops import counted
from tensix_sim.compiler.placement import even_parts
from tensix_sim.compiler.plan import Buffer
from tensix_sim.compiler.schedule import DEFAULT_DEPTH, Target
from tensix_sim.compiler.shards import runs_of
from tensix_sim.numerics import TILE, Format, ceil_div

_SIZES = ((8, 16), (8, 8), (4, 16), (4, 8), (2, 8), (1, 8), (1, 4), (1, 2), (1, 1))
"""Rows and keys of a step, in tiles, best first. More rows read keys less often; more keys rescale less."""


class Chunk(NamedTuple):
    """`height` rows of tiles, `offset` into their head, against the `keys` of span number `span`."""

    offset: int
    height: int
    span: int
    keys: range


class Lane(NamedTuple):
    """Jobs that differ only in their rows: each group has `per_group`, which lie `stride` rows apart."""

    chunks: tuple[Chunk, ...]
    per_group: int
    stride: int


class Task(NamedTuple):
    chunk: Chunk
    group: tt.Index
    row: tt.Index


class Step(NamedTuple):
    """`width` tiles of keys. `masked` has the causal mask's number for each (row, column) that needs one."""

    key: tt.Index
    width: int
    is_first: bool = False
    is_ragged: bool = False
    masked: tuple[tuple[int, int, int], ...] = ()


Share = tuple[tuple[Lane, range], ...]
"""One core's jobs."""


@dataclass(frozen=True)
class AttentionPlan:
    problem: Problem
    target: Target
    most_rows: int
    most_keys: int
    depth: int

    @cached_property
    def lanes(self) -> list[Lane]:
        problem, size = self.problem, self.most_rows
        if problem.head_length > 1:
            return self._causal_lanes()
        chunks = ceil_div(problem.rows, size)
        least, taller = divmod(problem.rows, chunks)
        kinds = [(0, least + 1, taller), (taller * (least + 1), least, chunks - taller)]
        return [
            Lane((Chunk(offset, height, span, keys),), count, height)
            for span, keys in enumerate(problem.spans)
            for offset, height, count in kinds
            if count
        ]

    def _causal_lanes(self) -> list[Lane]:
        """A long head's early chunks are paired with its late ones, so that all jobs take about as long."""
        problem, head = self.problem, tiles_in(self.problem.head_length)
        heads = problem.rows // head
        together = max(n for n in range(1, max(1, self.most_rows // head) + 1) if heads % n == 0)
        lanes = []
        for span, keys in enumerate(problem.spans):
            chunks = []
            for rows in runs_of(head, self.most_rows):
                end = problem.diagonal(rows[-1]) + 1 + bool(problem.diagonal_shift)
                seen = range(keys.start, min(keys.stop, end))
                chunks.append(Chunk(rows.start, len(rows) * together, span, seen))
            pairs = (dict.fromkeys((chunks[-1 - n], chunks[n])) for n in range(ceil_div(len(chunks), 2)))
            lanes += [Lane(tuple(pair), heads // together, head * together) for pair in pairs]
        return lanes

    @cached_property
    def jobs(self) -> int:
        return self.problem.groups * sum(lane.per_group for lane in self.lanes)

    @cached_property
    def shares(self) -> list[Share]:
        """By `core.index`; a core past the end has no work."""
        cores = self.target.cores
        rounds, rest = divmod(self.jobs, cores)
        if 2 * rest > cores or all(len(lane.chunks) == 1 for lane in self.lanes):
            return [self._share(own) for own in even_parts(self.jobs, cores)]
        # The last round would leave most cores idle, so its pairs are parted. They are the most even ones.
        parted = [
            ((lane._replace(chunks=(chunk,)), jobs),)
            for job in range(rounds * cores, self.jobs)
            for lane, jobs in self._share(range(job, job + 1))
            for chunk in lane.chunks
        ]
        whole = [self._share(range(core * rounds, (core + 1) * rounds)) for core in range(cores)]
        return [share for pair in zip_longest(whole, parted, fillvalue=()) if (share := pair[0] + pair[1])]

    def _share(self, own: range) -> Share:
        """Those jobs, counting through all the lanes."""
        share, start = [], 0
        for lane in self.lanes:
            count = self.problem.groups * lane.per_group
            if jobs := range(max(own.start - start, 0), min(own.stop - start, count)):
                share.append((lane, jobs))
            start += count
        return tuple(share)

    def tasks(self, share: Share) -> Iterator[Task]:
        for lane, jobs in share:
            for turn in counted(len(jobs)):
                group, within = (jobs.start + turn) // lane.per_group, (jobs.start + turn) % lane.per_group
                for chunk in lane.chunks:
                    yield Task(chunk, group, group * self.problem.rows + within * lane.stride + chunk.offset)

    def steps(self, chunk: Chunk) -> Iterator[Step]:
        """The first step, a loop over the plain ones, and then those that meet the diagonal or the end."""
        problem, keys, width = self.problem, chunk.keys, self.width
        plain_until = min(keys.stop, problem.seq_length // TILE)
        if problem.head_length > 1:
            plain_until = min(plain_until, problem.diagonal(chunk.offset))
        plain = max(0, (plain_until - keys.start) // width - 1)
        yield self._step(chunk, keys.start)
        for turn in counted(plain):
            yield Step(keys.start + (turn + 1) * width, width)
        for key in keys[(plain + 1) * width :: width]:
            yield self._step(chunk, key)

    def _step(self, chunk: Chunk, key: int) -> Step:
        problem, width = self.problem, min(self.width, chunk.keys.stop - key)
        masked = []
        for row in range(chunk.height) if problem.head_length > 1 else ():
            diagonal = problem.diagonal(chunk.offset + row % tiles_in(problem.head_length)) - key
            for column in range(max(diagonal, 0), width):
                masked.append((row, column, min(column - diagonal, problem.causal_masks - 1)))
        is_ragged = (key + width) * TILE > problem.seq_length
        return Step(key, width, key == chunk.keys.start, is_ragged, tuple(masked))

    @cached_property
    def height(self) -> int:
        return max(chunk.height for lane in self.lanes for chunk in lane.chunks)

    @cached_property
    def width(self) -> int:
        return min(self.most_keys, len(self.problem.spans[0]))

    @property
    def has_fast_exp(self) -> bool:
        """ttnn's default. It errs about as much as a block format, so other keys get it only if asked."""
        problem = self.problem
        return self.target.schedule.approx or (
            problem.keys.format.is_block and problem.value.precision != "fp32"
        )

    def mask_rows(self, height: int) -> int:
        assert self.problem.mask
        return 1 if self.problem.mask.value.home.tile_rows == 1 else height

    @property
    def homes(self) -> dict[str, Home]:
        problem, value = self.problem, self.problem.value
        mask = {"mask": problem.mask.value.home} if problem.mask else {}
        read = {"queries": problem.queries.value.home, "keys": problem.keys, "values": problem.values}
        return {**read, **mask, "out": value.output or value.home}

    @cached_property
    def buffers(self) -> dict[str, Buffer]:
        """By role. A row of "sums" is the weighted sum of the values, and then a tile of the weights."""
        problem, height, width, depth = self.problem, self.height, self.width, self.depth
        d, dv, homes = problem.keys.tile_columns, problem.values.tile_columns, self.homes
        moved = {"queries": height * d, "keys": width * d, "values": width * dv, "out": problem.out_tiles}
        moved |= {"mask": self.mask_rows(height) * width} if problem.mask else {}
        buffers = {role: Buffer(role, homes[role].format, batch, depth) for role, batch in moved.items()}
        buffers["queries"].depth, buffers["out"].depth = 1, max(depth, height)
        working = {
            "scaled": (height * d, 1),
            "scores": (height * width, 1),
            "weights": (height * width, 1),
            "step_peak": (height, 1),
            "peak": (height, 2),
            "factor": (height, 1),
            "sums": (height * (dv + 1), 2),
        }
        buffers |= {role: Buffer(role, problem.value.format, *size) for role, size in working.items()}
        buffers["scaler"] = Buffer("scaler", problem.value.format, 1)
        if problem.head_length > 1:
            buffers["causal"] = Buffer("causal", Format.BF16, problem.causal_masks)
        if problem.queries.length % TILE:
            buffers["keys_edge"] = Buffer("keys.edge", problem.keys.format, width)
        if problem.seq_length % TILE:
            buffers["first_column"] = Buffer("first.column", Format.BF16, 1)
            buffers["values_edge"] = Buffer("values.edge", problem.values.format, dv)
        return buffers

    @property
    def bytes(self) -> int:
        return sum(buffer.bytes for buffer in self.buffers.values())

    @property
    def fits(self) -> bool:
        return self.bytes <= self.target.l1_bytes and len(self.buffers) <= self.target.buffers


def plan_attention(problem: Problem, target: Target) -> AttentionPlan:
    """The largest steps that fit and leave a job for most of the chip's cores.

    The steps set an order of summation, so neither the grid nor the depth has a say in them.
    """
    cores = math.prod(target.chip.grid)
    for rows, keys in _SIZES:
        plan = AttentionPlan(problem, target, rows, keys, DEFAULT_DEPTH)
        if plan.fits and (plan.jobs * 2 > cores or rows == 1) and (plan.height > 1 or rows == 1):
            deeper = replace(plan, depth=target.depth)
            return deeper if deeper.fits else plan
    line = problem.value.line
    raise target.overflow(f"the attention of line {line}", line, plan.bytes, len(plan.buffers))
