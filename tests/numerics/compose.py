"""Computes each kind of golden case from the arithmetic functions, without the engine."""

import numpy as np

from tensix_sim import numerics as nx
from tensix_sim.numerics import TILE, Format


def stored_output(case):
    """The case's output tiles as memory would hold them."""
    if case.family == "host":
        return nx.host_encode(nx.tilize(case.array("a")), case.output_format)
    if case.family == "pack_l1_acc":
        first, *rest = _pack(case, _in_dst(case, "a"))[:, None]
        for tile in rest:
            first = nx.accumulate_l1(first, tile, case.output_format)
        return first
    return _pack(case, _FAMILIES[case.family](case))


def _pack(case, dst):
    return nx.pack(dst, case.output_format, case.fp32_dest, case.options.get("bfp8_pack_precise", False))


def _fpu(case):
    return nx.FpuMode(case.arch, case.fp32_dest, case.fidelity)


def _in_src(case, name):
    array, fmt = case.array(name), case.format(name)
    if case.options.get("input_is_l1_bytes"):
        return nx.unpack(nx.from_bytes(array, fmt), fmt, case.fp32_dest)
    tiles = nx.tilize(array)  # not through the host for bf16, which would lose NaN payloads
    return nx.unpack(nx.host_encode(tiles, fmt) if fmt.is_block else tiles, fmt, case.fp32_dest)


def _in_dst(case, name):
    if case.options.get("unpack_to_dest"):
        return nx.tilize(case.array(name))
    return nx.copy_to_dst(_in_src(case, name), case.fp32_dest)


def _grid(case, name):
    return _in_src(case, name).reshape(len(case.array(name)) // TILE, -1, TILE, TILE)


def _matmul(case):
    a, b = _grid(case, "a"), _grid(case, "b")
    dst = None
    for k in range(len(b)):
        left, right = a[:, k].repeat(b.shape[1], axis=0), np.tile(b[k], (len(a), 1, 1))
        dst, _ = nx.matmul(left, right, dst, _fpu(case))
    return dst


def _elementwise(case):
    b = _in_src(case, "b")
    if kind := case.options["broadcast"]:
        b = nx.broadcast(b, kind)
    return nx.elementwise(case.op, _in_src(case, "a"), b, None, _fpu(case))[0]


def _fold(op, dim, steps, scaler, mode, scaler_format=Format.BF16):
    dst = None
    for tiles in steps:
        dst, _ = nx.reduce(op, dim, tiles, scaler, dst, mode, scaler_format)
    return dst


def _reduce(case):
    dim, grid = case.options["dim"], _grid(case, "a")
    steps = grid.swapaxes(0, 1) if dim == "row" else grid
    op = case.op.removeprefix("reduce_")
    return _fold(op, dim, steps, _in_src(case, "scaler"), _fpu(case), case.format("scaler"))


def _sfpu(case):
    name = case.op.removeprefix("sfpu_").removesuffix("_legacy").removesuffix("_v081")
    mode = nx.SfpuMode(
        case.arch,
        case.fp32_dest,
        nx.SfpuLibrary.CURRENT if case.op == "exp_v081" else nx.SfpuLibrary.TTNN_063,
        approx=case.options.get("approx", False),
        legacy=case.op.endswith("_legacy"),
        round_before_store=case.options.get("round_before_store", False),
    )
    return nx.sfpu(name, [_in_dst(case, operand) for operand in case.inputs], (), mode)


class _StockKernel:
    """The steps of ttnn 0.63's softmax and norms, on tiles in row-major order."""

    def __init__(self, case):
        self.case = case
        self.rows, self.width = case.array("a").shape
        self.across = self.width // TILE

    def through_l1(self, dst):
        fp32 = self.case.fp32_dest
        fmt = Format.FP32 if fp32 else Format.BF16
        return nx.unpack(nx.pack(dst, fmt, fp32), fmt, fp32 and self.case.arch == "blackhole")

    def constant(self, value):
        return nx.unpack(np.full((1, TILE, TILE), value, np.float32), Format.FP32, fp32_dest=False)

    def binary(self, op, a, b):
        return nx.elementwise(op, a, b, None, _fpu(self.case))[0]

    def function(self, name, x):
        mode = nx.SfpuMode(self.case.arch, self.case.fp32_dest, nx.SfpuLibrary.TTNN_063, legacy=True)
        return nx.sfpu(name, [x], (), mode)

    def per_row(self, op, x, scale=1.0):
        steps = x.reshape(-1, self.across, TILE, TILE).swapaxes(0, 1)
        return _fold(op, "row", steps, self.constant(scale), _fpu(self.case))

    def spread(self, column):
        return nx.broadcast(self.through_l1(column), "col").repeat(self.across, axis=0)

    def weights(self, name):
        return np.tile(nx.broadcast(_in_src(self.case, name), "row"), (self.rows // TILE, 1, 1))

    def softmax(self, x):
        if self.case.options["numeric_stable"]:
            x = self.binary("sub", x, self.spread(self.per_row("max", x)))
        powers = self.through_l1(self.function("exp", x))
        return self.binary("mul", powers, self.spread(self.function("recip", self.per_row("sum", powers))))

    def rms_norm(self, x):
        mean = self.through_l1(self.per_row("sum", self.through_l1(self.binary("mul", x, x)), 1 / self.width))
        scale = self.function("rsqrt", self.binary("add", mean, self.constant(self.case.options["epsilon"])))
        return self.binary(
            "mul", self.through_l1(self.binary("mul", x, self.spread(scale))), self.weights("gamma")
        )

    def layer_norm(self, x):
        centred = self.through_l1(self.binary("sub", x, self.spread(self.per_row("sum", x, 1 / self.width))))
        return self.binary("add", self.through_l1(self.rms_norm(centred)), self.weights("beta"))


_FAMILIES = {
    "matmul": _matmul,
    "pack": lambda case: _in_dst(case, "a"),
    "unpack_bfp": lambda case: _in_dst(case, "a"),
    "eltwise": _elementwise,
    "eltwise_bcast": _elementwise,
    "reduce": _reduce,
    "sfpu_mad": _sfpu,
    "sfpu_table": _sfpu,
    "sfpu_fp32": _sfpu,
    "whole_op": lambda case: getattr(_StockKernel(case), case.op)(_in_src(case, "a")),
}
