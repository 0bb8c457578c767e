"""ttnn's multicast matmul: in0 goes along the rows of cores on NoC 1, and in1 down the columns on NoC 0."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks.silicon.case import publish, resident, tile_shape
from benchmarks.silicon.compute import pack_round, switch_formats
from tensix_sim import metal as tt

Place = tuple[int, int]
Buffer = tt.CircularBuffer


@dataclass(frozen=True)
class Operand:
    format: str
    memory: str  # dram, l1 or sharded


@dataclass(frozen=True)
class Matmul:
    """Sizes are in tiles. `teams` lists the cores that share each block of rows, from left to right."""

    teams: list[list[Place]]
    k: int
    per_core: tuple[int, int]
    block_k: int
    out_block: tuple[int, int]
    subblock: tuple[int, int]
    in0: Operand
    in1: Operand
    out: Operand
    fidelity: str
    fp32_dest: bool = False
    l1_accumulate: bool = False
    bias: bool = False
    batches: int = 1


class _Channel:
    """A buffer that one core of a team fills on all of them, after each has said that it has room."""

    def __init__(self, p: tt.Program, name: str, format: str, tiles: int, depth: int, noc: int) -> None:
        self.cb, self._tiles, self._noc = p.circular_buffer(name, format, depth * tiles), tiles, noc
        self._ready, self._sent = p.semaphore(f"{name}_ready"), p.semaphore(f"{name}_sent")

    def receive(self, sender: Place) -> None:
        tt.cb_reserve_back(self.cb, self._tiles)
        tt.noc_semaphore_set(self._sent, 0)
        tt.noc_semaphore_inc(tt.get_noc_addr(*sender, self._ready), 1)
        tt.noc_semaphore_wait(self._sent, 1)
        tt.cb_push_back(self.cb, self._tiles)

    def read_and_send(self, team: list[Place], tensor: tt.Tensor, first: tt.Index, cols: int) -> None:
        """Read a block that is `cols` tiles wide from tile `first` on, and pass it to the team."""
        tt.cb_reserve_back(self.cb, self._tiles)
        address = tt.get_write_ptr(self.cb)
        for row in tt.loop(self._tiles // cols):
            for col in tt.loop(cols):
                target = address + (row * cols + col) * self.cb.page_bytes
                tt.noc_async_read_page(first + row * tensor.tile_cols + col, tensor, target)
        tt.noc_async_read_barrier()
        if len(team) > 1:
            self._multicast(team, address, address, loopback=False)
        tt.cb_push_back(self.cb, self._tiles)

    def send_from(self, team: list[Place], source: tt.Index) -> None:
        """Pass on a block of this core's shard, to this core too."""
        tt.cb_reserve_back(self.cb, self._tiles)
        self._multicast(team, source, tt.get_write_ptr(self.cb), loopback=True)
        tt.noc_async_write_barrier()
        tt.cb_push_back(self.cb, self._tiles)

    def _multicast(self, team: list[Place], source: tt.Index, target: tt.Index, loopback: bool) -> None:
        xs, ys = zip(*team, strict=True)
        box = min(xs), min(ys), max(xs), max(ys)
        others = (box[2] - box[0] + 1) * (box[3] - box[1] + 1) - 1  # idle cores in the box get it too
        if self._noc:
            box = box[2], box[3], box[0], box[1]
        send = tt.noc_async_write_multicast_loopback_src if loopback else tt.noc_async_write_multicast
        tt.noc_semaphore_wait(self._ready, len(team) - 1)
        tt.noc_semaphore_set(self._ready, 0)
        tt.noc_semaphore_set(self._sent, 1)
        send(
            source,
            tt.get_noc_multicast_addr(*box, target),
            self._tiles * self.cb.page_bytes,
            others + loopback,
            True,
        )
        tt.noc_semaphore_set_multicast(self._sent, tt.get_noc_multicast_addr(*box, self._sent), others)
        tt.noc_async_writes_flushed()


class _Kernels:
    def __init__(self, p: tt.Program, job: Matmul) -> None:
        self.job = job
        self.roles = {
            place: (down, across) for down, team in enumerate(job.teams) for across, place in enumerate(team)
        }
        (height, width), self.k_blocks = job.out_block, job.k // job.block_k
        self.m, self.n = len(job.teams) * job.per_core[0], len(job.teams[0]) * job.per_core[1]
        depth = 2 if self.k_blocks * job.batches > 1 or job.out_block != job.per_core else 1
        self.in0 = _Channel(p, "in0", job.in0.format, height * job.block_k, depth, noc=1)
        self.in1 = _Channel(p, "in1", job.in1.format, job.block_k * width, depth, noc=0)
        self.out = resident(p, "result", job.out.format, height * width, output=True)
        partial_format = "fp32" if job.fp32_dest else "bf16" if job.l1_accumulate else job.out.format
        self.partials = p.circular_buffer("partials", partial_format, height * width)
        self.bias = resident(p, "bias", job.in1.format, width) if job.bias else None
        self.shard = resident(p, "shard", job.in0.format, height * job.block_k)
        self.a, self.b, self.c = (
            declare(name, operand.format, tile_shape(job.batches * rows, cols), memory=operand.memory)
            if operand.memory != "sharded"
            else None
            for declare, name, operand, rows, cols in (
                (p.input, "a", job.in0, self.m, job.k),
                (p.input, "b", job.in1, job.k, self.n),
                (p.output, "c", job.out, self.m, self.n),
            )
        )

    def on_core(self, kernel: Callable[[int, int], None], core: tt.Core) -> None:
        if (core.x, core.y) in self.roles:
            kernel(*self.roles[core.x, core.y])

    def _out_blocks(self, down: int, across: int) -> Iterator[tuple[tt.Index, tt.Index, tt.Index]]:
        """The batch, and the first row and column, of each of a core's output blocks."""
        (rows, cols), (height, width) = self.job.per_core, self.job.out_block
        wide = cols // width
        each = rows // height * wide
        for i in tt.loop(self.job.batches * each):
            yield i // each, down * rows + i % each // wide * height, across * cols + i % wide * width

    def move_in0(self, down: int, across: int) -> None:
        team, block_k = self.job.teams[down], self.job.block_k
        for batch, row, _ in self._out_blocks(down, across):
            if not self.a:
                self._pass_shards(team, across)
                continue
            for block in tt.loop(self.k_blocks):
                if across:
                    self.in0.receive(team[0])
                else:
                    first = (batch * self.m + row) * self.job.k + block * block_k
                    self.in0.read_and_send(team, self.a, first, block_k)
        tt.noc_async_write_barrier()

    def _pass_shards(self, team: list[Place], across: int) -> None:
        """The core that holds the current K block is its sender."""
        for owner, blocks in enumerate(tt.split_work_to_cores((len(team), 1), self.k_blocks)):
            for _ in tt.loop(len(blocks)):
                if len(team) == 1:
                    tt.cb_reserve_back(self.shard, self.shard.pages)
                    tt.cb_push_back(self.shard, self.shard.pages)
                elif owner == across:
                    self.in0.send_from(team, self.shard.address)
                else:
                    self.in0.receive(team[owner])

    def move_in1_and_out(self, down: int, across: int) -> None:
        team = [row[across] for row in self.job.teams]
        assert self.b, "in1 is interleaved"
        if self.bias:
            publish(self.bias)
        for batch, row, col in self._out_blocks(down, across):
            for block in tt.loop(self.k_blocks):
                if down:
                    self.in1.receive(team[0])
                else:
                    first = (batch * self.job.k + block * self.job.block_k) * self.n + col
                    self.in1.read_and_send(team, self.b, first, self.job.out_block[1])
            self._write((batch * self.m + row) * self.n + col)
        tt.noc_async_write_barrier()

    def _subblocks(self) -> Iterator[tuple[tt.Index, tt.Index]]:
        (height, width), (h, w) = self.job.out_block, self.job.subblock
        for i in tt.loop(height // h * (width // w)):
            yield i // (width // w) * h, i % (width // w) * w

    def _write(self, first: tt.Index) -> None:
        h, w = self.job.subblock
        if not self.c:
            tt.cb_wait_front(self.out, self.out.pages)
            tt.cb_pop_front(self.out, self.out.pages)
            return
        for row, col in self._subblocks():
            tt.cb_wait_front(self.out, h * w)
            address = tt.get_read_ptr(self.out)
            for i in tt.loop(h * w):
                page = first + (row + i // w) * self.n + col + i % w
                tt.noc_async_write_page(page, self.c, address + i * self.out.page_bytes)
            tt.noc_async_write_barrier()
            tt.cb_pop_front(self.out, h * w)

    def compute(self, down: int, across: int) -> None:
        job = self.job
        left = self.in0.cb if self.a or len(job.teams[0]) > 1 else self.shard
        last = self.partials if self.bias else self.out
        tt.mm_block_init(left, self.in1.cb, self.partials)
        for _ in self._out_blocks(down, across):
            if self.k_blocks > 1:
                tt.pack_reconfig_data_format(self.partials)
                self._k_block(left, self.partials, reload=False)
                tt.pack_reconfig_l1_acc(job.l1_accumulate)
                for _ in tt.loop(self.k_blocks - 2):
                    if job.l1_accumulate:  # the packer comes round to the same pages and adds to them
                        tt.cb_wait_front(self.partials, self.partials.pages)
                        tt.cb_pop_front(self.partials, self.partials.pages)
                    self._k_block(left, self.partials, reload=not job.l1_accumulate)
                tt.pack_reconfig_l1_acc(False)
            tt.pack_reconfig_data_format(last)
            self._k_block(left, last, reload=self.k_blocks > 1)
            if self.bias:
                self._add_bias(left, self.bias)

    def _k_block(self, left: Buffer, target: Buffer, reload: bool) -> None:
        (height, width), (h, w), depth = self.job.out_block, self.job.subblock, self.job.block_k
        right = self.in1.cb
        tt.cb_wait_front(left, height * depth)
        tt.cb_wait_front(right, depth * width)
        for row, col in self._subblocks():
            tt.tile_regs_acquire()
            if reload:
                self._reload(left, h * w)
            for step in tt.loop(depth):
                tt.matmul_block(left, right, row * depth + step, step * width + col, 0, False, w, h, depth)
            pack_round(target, h * w)
        tt.cb_pop_front(left, height * depth)
        tt.cb_pop_front(right, depth * width)

    def _reload(self, left: Buffer, tiles: int) -> None:
        converts = self.partials.format is not self.in1.cb.format
        if converts:
            tt.reconfig_data_format_srca(self.partials)
        tt.copy_init(self.partials)
        tt.cb_wait_front(self.partials, tiles)
        for i in tt.loop(tiles):
            tt.copy_tile(self.partials, i, i)
        tt.cb_pop_front(self.partials, tiles)
        if converts:
            tt.reconfig_data_format_srca(self.in1.cb)
        tt.matmul_init(left, self.in1.cb)

    def _add_bias(self, left: Buffer, bias: Buffer) -> None:
        h, w = self.job.subblock
        switch_formats(self.partials, bias, self.out)
        tt.add_bcast_rows_init(self.partials, bias)
        tt.cb_wait_front(bias, bias.pages)
        for _, col in self._subblocks():
            tt.cb_wait_front(self.partials, h * w)
            tt.tile_regs_acquire()
            for i in tt.loop(h * w):
                tt.add_tiles_bcast_rows(self.partials, bias, i, col + i % w, i)
            tt.cb_pop_front(self.partials, h * w)
            pack_round(self.out, h * w)
        tt.reconfig_data_format(self.in1.cb, left)
        tt.matmul_init(left, self.in1.cb)


def build(job: Matmul) -> tt.Program:
    xs, ys = zip(*(place for team in job.teams for place in team), strict=True)
    p = tt.Program((max(xs) + 1, max(ys) + 1), fidelity=job.fidelity, fp32_dest=job.fp32_dest)
    kernels = _Kernels(p, job)
    p.reader(partial(kernels.on_core, kernels.move_in0), noc=1)
    p.compute(partial(kernels.on_core, kernels.compute))
    p.writer(partial(kernels.on_core, kernels.move_in1_and_out), noc=0)
    return p
