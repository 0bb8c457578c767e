"""A hand-written kernel for each kind of golden case."""

from contextlib import contextmanager
from functools import partial

import numpy as np

from tensix_sim import metal as tt
from tensix_sim import numerics as nx
from tensix_sim import simulate


def run_case(case):
    """The case's result, through the kernel API, the checker and the engine."""
    bench = Bench(case)
    bench.p.compute(partial(_FAMILIES[case.family], bench))
    chip = "wormhole" if case.arch == "host" else case.arch
    return simulate(bench.p, bench.inputs, chip=chip)


def _bytes_as_fp32(pages):
    """An fp32 matrix whose tiles begin with the bytes of `pages`."""
    padded = np.pad(pages, ((0, 0), (0, nx.Format.FP32.tile_bytes - pages.shape[1])))
    return nx.untilize(nx.from_bytes(padded, nx.Format.FP32), 32, 32 * len(pages))


def _cut_to_bf16(value):
    return float((np.float32(value).view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32))


class Bench:
    """Each input lies whole in a buffer of its name, and what is pushed to `out` becomes the output."""

    def __init__(self, case):
        self.case, options = case, case.options
        self.p = p = tt.Program(
            fidelity=case.entry["fidelity"] or "HiFi4",
            fp32_dest=case.fp32_dest,
            approx=options.get("approx", False),
            bfp8_pack_precise=options.get("bfp8_pack_precise", False),
            sfpu_library="current" if case.op == "exp_v081" else "ttnn-0.63",
        )
        self.inputs, self.tensors, self.cb, self.constants = {}, {}, {}, []
        for name in case.inputs:
            array = case.array(name)
            fmt = stored = case.output_format if case.family == "host" else case.format(name)
            if options.get("input_is_l1_bytes"):
                array, stored = _bytes_as_fp32(array), "fp32"
            self.inputs[name] = array
            tensor = self.tensors[name] = p.input(name, stored, array.shape)
            direct = options.get("unpack_to_dest", False)
            self.cb[name] = p.circular_buffer(name, fmt, tensor.tiles, unpack_to_dest=direct)
        self.a, self.cb_a = self.tensors["a"], self.cb["a"]
        self.y = p.output("y", case.output_format, case.expected.shape)
        self.out = self.cb_a if case.family == "host" else p.circular_buffer("out", case.output_format, 1)
        if case.family == "whole_op":
            self.stock = Stock(self)
        p.reader(self._reader)
        p.writer(self._writer)

    def _reader(self, core):
        for generate, cb, value in self.constants:
            generate(cb, value)
        for name, tensor in self.tensors.items():
            cb = self.cb[name]
            for i in tt.loop(tensor.tiles):
                cb.reserve_back(1)
                tt.noc_async_read(tt.get_noc_addr(i, tensor), cb.get_write_ptr(), cb.get_tile_size())
                tt.noc_async_read_barrier()
                cb.push_back(1)

    def _writer(self, core):
        for i in tt.loop(self.y.tiles):
            self.out.wait_front(1)
            tt.noc_async_write_page(i, self.y, self.out.get_read_ptr())
            tt.noc_async_write_barrier()
            self.out.pop_front(1)

    def start(self, a="a", b="a"):
        tt.compute_kernel_hw_startup(self.cb[a], self.cb[b], self.out)
        for cb in self.cb.values():
            cb.wait_front(cb.pages)


@contextmanager
def section(cb):
    tt.tile_regs_acquire()
    yield
    tt.tile_regs_commit()
    tt.tile_regs_wait()
    tt.pack_tile(True, 0, cb, 0)
    tt.tile_regs_release()


@contextmanager
def tile_into(cb):
    """What the body leaves in slot 0 is pushed to `cb`."""
    cb.reserve_back(1)
    with section(cb):
        yield
    cb.push_back(1)


def _matmul(bench, core):
    depth, across = bench.a.tile_cols, bench.y.tile_cols
    bench.start("b", "a")
    tt.matmul_init(bench.cb_a, bench.cb["b"])
    for i in tt.loop(bench.y.tiles):
        with tile_into(bench.out):
            for k in tt.loop(depth):
                tt.matmul_tiles(
                    bench.cb_a, bench.cb["b"], i // across * depth + k, k * across + i % across, 0
                )


def _copy(bench, core):
    bench.start()
    tt.copy_init(bench.cb_a)
    for i in tt.loop(bench.y.tiles):
        with tile_into(bench.out):
            tt.copy_tile(bench.cb_a, i, 0)


def _accumulate_in_l1(bench, core):
    bench.start()
    tt.copy_init(bench.cb_a)
    bench.out.reserve_back(1)
    for k in range(bench.a.tiles):
        tt.pack_reconfig_l1_acc(k > 0)
        with section(bench.out):
            tt.copy_tile(bench.cb_a, k, 0)
    bench.out.push_back(1)


def _elementwise(bench, core):
    op, b = bench.case.op, bench.cb["b"]
    dim = bench.case.options["broadcast"]
    suffix = {None: "", "scalar": "_bcast_scalar"}.get(dim, f"_bcast_{dim}s")
    bench.start("a", "b")
    getattr(tt, f"{op}{suffix}_init")(bench.cb_a, b)
    for i in tt.loop(bench.y.tiles):
        with tile_into(bench.out):
            getattr(tt, f"{op}_tiles{suffix}")(bench.cb_a, b, i, i % b.pages, 0)


def _reduce(bench, core):
    op, dim, scaler = bench.case.op.removeprefix("reduce_"), bench.case.options["dim"], bench.cb["scaler"]
    across = bench.a.tile_cols
    bench.start("a", "scaler")
    tt.reduce_init(op, dim, bench.cb_a, scaler, bench.out)
    for i in tt.loop(bench.y.tiles):
        with tile_into(bench.out):
            for k in tt.loop(bench.a.tiles // bench.y.tiles):
                tt.reduce_tile(
                    op, dim, bench.cb_a, scaler, i * across + k if dim == "row" else k * across + i, 0, 0
                )
    tt.reduce_uninit()


def _sfpu(bench, core):
    case = bench.case
    name = case.op.removesuffix("_legacy").removesuffix("_v081")
    name = {"sfpu_mad": "mad", "sfpu_mul": "mul_binary", "sfpu_add": "add_binary"}.get(name, name)
    slots = range(len(case.inputs))
    bench.start()
    tt.copy_init(bench.cb_a)
    getattr(tt, f"{name}_tile_init")()
    for i in tt.loop(bench.y.tiles):
        with tile_into(bench.out):
            for slot, operand in enumerate(case.inputs):
                tt.copy_tile(bench.cb[operand], i, slot)
            if case.family == "sfpu_mad":
                getattr(tt, f"{name}_tile")(*slots, 0, round_before_store=case.options["round_before_store"])
            else:
                getattr(tt, f"{name}_tile")(0, legacy=case.op.endswith("_legacy"))


class Stock:
    """The steps of ttnn 0.63's softmax and norms. Every value in L1 has a buffer of its own."""

    def __init__(self, bench):
        self.bench, self.across, self.rows = bench, bench.a.tile_cols, bench.a.tile_rows
        kept = "fp32" if bench.case.fp32_dest else "bf16"
        self.spare = [bench.p.circular_buffer(f"step{n}", kept, bench.a.tiles) for n in range(8)]
        self.scaler, self.epsilon = (bench.p.circular_buffer(name, "bf16", 1) for name in ("scaler", "eps"))
        scale = 1 if bench.case.op == "softmax" else 1 / bench.a.shape[1]
        bench.constants = [
            (tt.generate_reduce_scaler, self.scaler, _cut_to_bf16(scale)),
            (tt.generate_bcast_col_scalar, self.epsilon, _cut_to_bf16(bench.case.options.get("epsilon", 0))),
        ]

    def step(self, count, work, function=None, last=False):
        """Run `work(i)`, and then the SFPU's `function`, for `count` tiles; give the buffer that has them."""
        cb = self.bench.out if last else self.spare.pop()
        tt.pack_reconfig_data_format(cb)
        if function:
            getattr(tt, f"{function}_tile_init")()
        for i in tt.loop(count):
            with tile_into(cb):
                work(i)
                if function:
                    getattr(tt, f"{function}_tile")(0, legacy=function != "exp")
        if not last:
            cb.wait_front(count)
        return cb

    def binary(self, op, dim, a, b, count=None, **after):
        suffix = f"_bcast_{dim}" if dim else ""
        tt.reconfig_data_format(a, b)
        getattr(tt, f"{op}{suffix}_init")(a, b)

        def work(i):
            other = {"cols": i // self.across, "rows": i % self.across, None: i % b.pages}[dim]
            getattr(tt, f"{op}_tiles{suffix}")(a, b, i, other, 0)

        return self.step(count or self.bench.a.tiles, work, **after)

    def per_row(self, op, x, function=None):
        def work(row):
            for k in tt.loop(self.across):
                tt.reduce_tile(op, "row", x, self.scaler, row * self.across + k, 0, 0)

        tt.reconfig_data_format(x, self.scaler)
        tt.reduce_init(op, "row", x, self.scaler, self.spare[-1])
        reduced = self.step(self.rows, work, function)
        tt.reduce_uninit()
        return reduced

    def softmax(self, x):
        if self.bench.case.options["numeric_stable"]:
            powers = self.binary("sub", "cols", x, self.per_row("max", x), function="exp")
        else:
            tt.copy_init(x)
            powers = self.step(self.bench.a.tiles, lambda i: tt.copy_tile(x, i, 0), "exp")
        self.binary("mul", "cols", powers, self.per_row("sum", powers, "recip"), last=True)

    def rms_norm(self, x, last=True):
        mean = self.per_row("sum", self.binary("mul", None, x, x))
        scale = self.binary("add", None, mean, self.epsilon, self.rows, function="rsqrt")
        return self.binary(
            "mul", "rows", self.binary("mul", "cols", x, scale), self.bench.cb["gamma"], last=last
        )

    def layer_norm(self, x):
        centred = self.binary("sub", "cols", x, self.per_row("sum", x))
        self.binary("add", "rows", self.rms_norm(centred, last=False), self.bench.cb["beta"], last=True)


def _whole_op(bench, core):
    bench.start()
    bench.stock.scaler.wait_front(1)
    bench.stock.epsilon.wait_front(1)
    getattr(bench.stock, bench.case.op)(bench.cb_a)


_FAMILIES = {
    "host": lambda bench, core: None,
    "matmul": _matmul,
    "pack": _copy,
    "unpack_bfp": _copy,
    "pack_l1_acc": _accumulate_in_l1,
    "eltwise": _elementwise,
    "eltwise_bcast": _elementwise,
    "reduce": _reduce,
    "sfpu_mad": _sfpu,
    "sfpu_table": _sfpu,
    "sfpu_fp32": _sfpu,
    "whole_op": _whole_op,
}
