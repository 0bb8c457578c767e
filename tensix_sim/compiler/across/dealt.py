"""A launch whose work is many like jobs, which are dealt out over the cores and share nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial

from tensix_sim import metal as tt
from tensix_sim.compiler.blockwise import BlockKernel
from tensix_sim.compiler.loops import counted, read_tiles
from tensix_sim.compiler.plan import Buffer, declare_buffers
from tensix_sim.compiler.schedule import smaller_sizes
from tensix_sim.compiler.stage import Work
from tensix_sim.compiler.units import Units
from tensix_sim.numerics import Format


class DealtStage(ABC):
    """It computes the next value from `source`, through the buffers "in" and "out"."""

    reason: str
    slots = 1

    def __init__(self, work: Work) -> None:
        self.value, self.values, self.layout, self.target = work.next, [work.next], work.layout, work.target
        self.source, self.result = self.value.matrices[0], self.value.output or self.value.home
        for block, depth in smaller_sizes(self.target.block, self.target.depth):
            self.block, self.depth = block, depth
            self.bytes = sum(buffer.bytes for buffer in self.buffers())
            if self.bytes <= self.target.l1_bytes:
                return
        raise self.target.overflow(f"this {self.value.op}", self.value.line, self.bytes, len(self.buffers()))

    @property
    @abstractmethod
    def jobs(self) -> int: ...

    @abstractmethod
    def read(self, jobs: range) -> None: ...

    @abstractmethod
    def compute(self, kernel: BlockKernel, jobs: int) -> None: ...

    @abstractmethod
    def write(self, jobs: range) -> None: ...

    @property
    def dst_format(self) -> Format:
        return Format.FP32 if self.source.format.is_integer else self.value.format

    @property
    def out_batch(self) -> int:
        return self.block

    def buffers(self) -> list[Buffer]:
        is_direct = self.dst_format is Format.FP32 and self.source.format.element_bits == 32
        return [
            Buffer("in", self.source.format, self.block, self.depth, is_direct),
            Buffer("out", self.result.format, self.out_batch, self.depth),
        ]

    def notes(self) -> Iterable[str]:
        return ()

    def launches(self) -> list[tt.Program]:
        value, target, buffers = self.value, self.target, {each.name: each for each in self.buffers()}
        self.program = program = target.new_launch(
            f"{value.op} of line {value.line}", self.dst_format, self.slots
        )
        self.cb = cb = dict(zip(buffers, declare_buffers(program, buffers.values()), strict=True))
        homes = (self.source, self.result, *(arg.value.home for arg in value.args))
        self.tensors = {home: home.declare(program) for home in homes}
        shares = tt.split_work_to_cores(program.grid, self.jobs)
        slots = target.dst_slots(self.dst_format, program.settings.full_sync)

        def compute(jobs: range) -> None:
            self.compute(BlockKernel(buffers, cb, Units(cb["in"], cb["in"], cb["out"]), slots), len(jobs))

        def write(jobs: range) -> None:
            self.write(jobs)
            tt.noc_async_write_barrier()

        def record(kernel: Callable[[range], None], core: tt.Core) -> None:
            if shares[core.index]:
                with tt.source(target.file, value.line):
                    kernel(shares[core.index])

        program.reader(partial(record, self.read))
        program.compute(partial(record, compute), group=lambda core: len(shares[core.index]))
        program.writer(partial(record, write))
        return [program]

    def read_tiles(self, count: int, page: Callable[[tt.Index], tt.Index]) -> None:
        """One batch of "in", from the source's pages."""
        cb = self.cb["in"]
        tt.cb_reserve_back(cb, self.block)
        read_tiles(cb, self.tensors[self.source], count, page)
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb, self.block)

    def write_tiles(self, count: int, first: tt.Index, stride: int = 1) -> None:
        """One batch of "out", to the result's pages from `first` on. A batch of one tile goes to them all."""
        cb = self.cb["out"]
        tt.cb_wait_front(cb, self.out_batch)
        address = tt.get_read_ptr(cb)
        for tile in counted(count):
            place = address + tile * cb.page_bytes if self.out_batch > 1 else address
            tt.noc_async_write_page(first + tile * stride, self.tensors[self.result], place)
        tt.noc_async_writes_flushed()
        tt.cb_pop_front(cb, self.out_batch)
