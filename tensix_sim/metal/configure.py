"""The compute kernel's set-up calls: start-up, formats, and the init of each FPU operation."""

from collections.abc import Callable, Sequence
from typing import Any

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.instructions import MATH, PACK, UNPACK, Init, PackMode, ReluType, SetFormats, Startup
from tensix_sim.metal.buffers import CircularBuffer, own_buffer
from tensix_sim.metal.naming import calls_of, named
from tensix_sim.metal.options import (
    BroadcastType,
    SrcOrder,
    binary_name,
    broadcast_name,
    option,
    reduction,
    reuse_init_name,
    stated,
    unary_bcast_init_name,
    unary_broadcast,
)
from tensix_sim.metal.recorder import Recorder, compute_kernel
from tensix_sim.numerics import Format

Buffer = CircularBuffer


def _format(recorder: Recorder, cb: Buffer | None) -> Format | None:
    return None if cb is None else own_buffer(recorder, cb).format


def _startup(call: str, src_a: Buffer, src_b: Buffer, out: Buffer) -> None:
    recorder = compute_kernel(call)
    recorder.emit(Startup(call, repeatable=call != "compute_kernel_hw_startup"))
    recorder.emit(SetFormats(call, *(_format(recorder, cb) for cb in (src_a, src_b, out))))


def _ordered(args: tuple[Any, ...], src_order: str) -> tuple[tuple[Buffer, ...], int]:
    """The buffers among `args`, which may begin with a `SrcOrder`, and 1 for that order or -1 for reverse."""
    if args and isinstance(args[0], str):
        src_order, args = args[0], args[1:]
    return args, -1 if option(SrcOrder, src_order) is SrcOrder.REVERSE else 1


def _startup_from(call: str, buffers: tuple[Buffer, ...], order: int = 1) -> None:
    if len(buffers) not in (2, 3):
        raise bad_input("bad-argument", f"{call} takes (cb_a, cb_b, cb_out) or (cb_in, cb_out)")
    src_a, src_b = (buffers[0], buffers[-2])[::order]
    _startup(call, src_a, src_b, buffers[-1])


def compute_kernel_hw_startup(*buffers: Buffer | str, src_order: str = "regular") -> None:
    """Latch the formats of `(cb_a, cb_b, cb_out)`, or of `(cb_in, cb_out)`. Call it once, first.

    A matmul takes its left operand in SrcB: give the `SrcOrder` "reverse", first or by name, or swap the two.
    """
    _startup_from("compute_kernel_hw_startup", *_ordered(buffers, src_order))


def binary_op_init_common(cb_a: Buffer, cb_b: Buffer, cb_out: Buffer) -> None:
    """The older start-up for binary operations, each of which still needs its own init."""
    _startup("binary_op_init_common", cb_a, cb_b, cb_out)


def init_sfpu(*buffers: Buffer) -> None:
    """The older start-up for SFPU work, usually of `(cb_in, cb_out)`. It includes `copy_init`."""
    _startup_from("init_sfpu", buffers)
    copy_init(buffers[0])


def mm_init(cb_left: Buffer, cb_right: Buffer, cb_out: Buffer, transpose: bool = False) -> None:
    """The older start-up for matmuls. It puts the formats in matmul order and includes `matmul_init`."""
    _startup("mm_init", cb_right, cb_left, cb_out)
    matmul_init(cb_left, cb_right, transpose)


def mm_block_init(
    cb_left: Buffer,
    cb_right: Buffer,
    cb_out: Buffer,
    transpose: bool = False,
    ct: int | None = None,
    rt: int | None = None,
    kt: int | None = None,
) -> None:
    """`mm_init` for `matmul_block`."""
    _startup("mm_block_init", cb_right, cb_left, cb_out)
    matmul_block_init(cb_left, cb_right, transpose, ct, rt, kt)


def _new_format(recorder: Recorder, cb: Buffer | None = None, cb_new: Buffer | None = None) -> Format | None:
    """Given an old and a new buffer, Metalium compares their formats, whatever is really latched."""
    old, new = _format(recorder, cb), _format(recorder, cb_new)
    return None if new is old else new or old


def _input_formats(call: str, for_a: Sequence[Buffer | None], for_b: Sequence[Buffer | None]) -> None:
    recorder = compute_kernel(call)
    src_a, src_b = _new_format(recorder, *for_a), _new_format(recorder, *for_b)
    if src_a or src_b:
        recorder.emit(SetFormats(call, src_a, src_b), UNPACK, MATH)


def reconfig_data_format(*buffers: Buffer | str, src_order: str = "regular") -> None:
    """Latch the formats of `(cb_a, cb_b)` for SrcA and SrcB, or with "reverse" the other way round.

    As in Metalium, it also takes `(old_a, new_a, old_b, new_b)`, and skips a pair of one format.
    """
    given, order = _ordered(buffers, src_order)
    if len(given) not in (2, 4):
        raise bad_input("bad-argument", "reconfig_data_format takes two buffers, or two pairs of old and new")
    half = len(given) // 2
    _input_formats("reconfig_data_format", *(given[:half], given[half:])[::order])


def reconfig_data_format_srca(cb: Buffer, cb_new: Buffer | None = None) -> None:
    """Latch a new SrcA format. As in Metalium, it takes the new buffer, or the old and the new."""
    _input_formats("reconfig_data_format_srca", (cb, cb_new), ())


def reconfig_data_format_srcb(cb: Buffer, cb_new: Buffer | None = None) -> None:
    """Latch a new SrcB format. As in Metalium, it takes the new buffer, or the old and the new."""
    _input_formats("reconfig_data_format_srcb", (), (cb, cb_new))


def pack_reconfig_data_format(cb: Buffer, cb_new: Buffer | None = None) -> None:
    """Latch a new output format. As in Metalium, it takes the new buffer, or the old and the new."""
    recorder = compute_kernel("pack_reconfig_data_format")
    if fmt := _new_format(recorder, cb, cb_new):
        recorder.emit(SetFormats("pack_reconfig_data_format", pack=fmt), PACK)


def pack_reconfig_l1_acc(on: bool) -> None:
    """While on, the packer adds to what the page holds instead of overwriting it."""
    compute_kernel("pack_reconfig_l1_acc").emit(PackMode("pack_reconfig_l1_acc", "l1_acc", bool(on)), PACK)


def pack_relu_config(mode: str | bool, threshold: float = 0.0) -> None:
    """Make the packer clamp (see `ReluType`) until it is set back to "no_relu". True means "zero_relu"."""
    words = {False: "no", True: "zero", "none": "no", "off": "no", "relu": "zero"}
    relu = option(ReluType, words.get(mode, mode))
    value = None if relu is ReluType.NO_RELU else (relu, float(threshold))
    compute_kernel("pack_relu_config").emit(PackMode("pack_relu_config", "relu", value), PACK)


def _init(
    name: str,
    *buffers: Buffer | None,
    accumulate: bool = False,
    transpose: bool = False,
    within_faces: bool = False,
    sizes: tuple[tuple[str, int], ...] = (),
) -> Recorder:
    recorder = compute_kernel(name)
    for cb in buffers:
        _format(recorder, cb)
    recorder.emit(
        Init(name, "fpu", name, bool(accumulate), bool(transpose), sizes, bool(within_faces)), UNPACK, MATH
    )
    return recorder


def copy_init(
    cb: Buffer | None = None, transpose: bool = False, transpose_within_16x16_face: bool = False
) -> None:
    """Set the unpacker and FPU up for `copy_tile`. Like every init, it leaves the formats alone.

    `transpose` alone only swaps two faces: a whole transpose takes both switches.
    """
    _init("copy_init", cb, transpose=transpose, within_faces=transpose_within_16x16_face)


def copy_tile_to_dst_init_short_with_dt(cb_old: Buffer, cb_new: Buffer, transpose: bool = False) -> None:
    """The older spelling of `reconfig_data_format_srca` and `copy_init` together."""
    reconfig_data_format_srca(cb_old, cb_new)
    copy_init(cb_new, transpose)


def transpose_init(cb: Buffer | None = None) -> None:
    """Set up for `transpose_tile`."""
    _init("transpose_init", cb)


def transpose_dest_init(
    cb: Buffer | None = None, *, is_32bit: bool = False, transpose_of_faces: bool = True
) -> None:
    """Set up for `transpose_dest`, which must repeat the two switches."""
    sizes = stated(is_32bit=is_32bit, transpose_of_faces=transpose_of_faces)
    _init("transpose_dest_init", cb, sizes=sizes)


def unary_bcast_init(dim: str, cb: Buffer) -> None:
    """Set up for `unary_bcast` along the same `dim`."""
    _init(unary_bcast_init_name(dim), cb)


def unary_bcast_uninit(dim: str, cb: Buffer) -> None:
    """End a run of `unary_bcast`. The next operation needs its own init either way."""
    unary_broadcast(dim)
    _format(compute_kernel("unary_bcast_uninit"), cb)


def pack_init(cb: Buffer) -> None:
    """Set the packer up for whole tiles. It leaves the format alone."""
    recorder = compute_kernel("pack_init")
    _format(recorder, cb)
    recorder.emit(PackMode("pack_init", "untilize", None), PACK)


def transpose_wh_init(cb: Buffer, cb_out: Buffer | None = None) -> None:
    """The older `transpose_init`. Given `cb_out`, it is a start-up too."""
    if cb_out:
        _startup("transpose_wh_init", cb, cb, cb_out)
    transpose_init(cb)


def add_init(cb_a: Buffer | None = None, cb_b: Buffer | None = None, acc_to_dest: bool = False) -> None:
    """Set up for `add_tiles`, which with `acc_to_dest` adds its sum to the Dst slot."""
    _init("add_init", cb_a, cb_b, accumulate=acc_to_dest)


def sub_init(cb_a: Buffer | None = None, cb_b: Buffer | None = None, acc_to_dest: bool = False) -> None:
    """Set up for `sub_tiles`, which with `acc_to_dest` adds its difference to the Dst slot."""
    _init("sub_init", cb_a, cb_b, accumulate=acc_to_dest)


def mul_init(cb_a: Buffer | None = None, cb_b: Buffer | None = None, acc_to_dest: bool = True) -> None:
    """Set up for `mul_tiles`. The chip's multiplier adds to the Dst slot whatever `acc_to_dest` says."""
    _init("mul_init", cb_a, cb_b)


def binary_tiles_init(
    full_init: bool, op: str, cb_a: Buffer, cb_b: Buffer, acc_to_dest: bool = False
) -> None:
    """`add_init`, `sub_init` or `mul_init`, as `op` says."""
    _init(f"{binary_name(op)}_init", cb_a, cb_b, accumulate=acc_to_dest)


def bcast_init(op: str, dim: str, cb_a: Buffer, cb_b: Buffer) -> None:
    """The init of the broadcast form of `op` along `dim`."""
    _init(f"{binary_name(op)}_{broadcast_name(option(BroadcastType, dim))}_init", cb_a, cb_b)


def _broadcast_init(op: str, dim: BroadcastType) -> Callable[[Buffer, Buffer], None]:
    name = f"{op}_{broadcast_name(dim)}_init"

    def init(cb_a: Buffer, cb_b: Buffer) -> None:
        _init(name, cb_a, cb_b)

    return named(init, name, f"Set up for `{op}_tiles_{broadcast_name(dim)}`.")


add_bcast_rows_init, add_bcast_cols_init, add_bcast_scalar_init = (
    _broadcast_init("add", d) for d in BroadcastType
)
sub_bcast_rows_init, sub_bcast_cols_init, sub_bcast_scalar_init = (
    _broadcast_init("sub", d) for d in BroadcastType
)
mul_bcast_rows_init, mul_bcast_cols_init, mul_bcast_scalar_init = (
    _broadcast_init("mul", d) for d in BroadcastType
)


def binary_dest_reuse_tiles_init(op: str, side: str, cb: Buffer) -> None:
    """Set up for `binary_dest_reuse_tiles`."""
    _init(reuse_init_name(op, side), cb)


def _reuse_init(op: str) -> Callable[[str, Buffer], None]:
    def init(side: str, cb: Buffer) -> None:
        binary_dest_reuse_tiles_init(op, side, cb)

    return named(init, f"{op}_reuse_dest_init", f"Set up for `{op}_reuse_dest_tiles` with the same `side`.")


add_reuse_dest_init, sub_reuse_dest_init, mul_reuse_dest_init = map(_reuse_init, ("add", "sub", "mul"))


def matmul_init(cb_left: Buffer, cb_right: Buffer, transpose: bool = False) -> None:
    """Set up for `matmul_tiles`, which with `transpose` transposes each tile of the right operand."""
    _init("matmul_init", cb_left, cb_right, transpose=transpose)


def matmul_block_init(
    cb_left: Buffer,
    cb_right: Buffer,
    transpose: bool = False,
    ct: int | None = None,
    rt: int | None = None,
    kt: int | None = None,
) -> None:
    """Set up for `matmul_block`, which must repeat `transpose` and any sizes that are given here."""
    _init("matmul_init", cb_left, cb_right, transpose=transpose, sizes=stated(ct=ct, rt=rt, kt=kt))


def reduce_init(op: str, dim: str, cb: Buffer, cb_scaler: Buffer, cb_out: Buffer | None = None) -> None:
    """Set up for `reduce_tile`. Until `reduce_uninit`, packs zero all but the reduced row or column."""
    _, along, name = reduction(op, dim)
    _init(name, cb, cb_scaler, cb_out).emit(PackMode("reduce_init", "mask", along), PACK)


def reduce_uninit(cb: Buffer | None = None) -> None:
    """Remove the packer mask that `reduce_init` set. The buffer that some releases pass has no effect."""
    compute_kernel("reduce_uninit").emit(PackMode("reduce_uninit", "mask", None), MATH, PACK)


# Older spellings
copy_tile_init = copy_tile_to_dst_init_short = copy_init
unary_op_init_common = init_sfpu
transpose_wh_init_short = transpose_tile_init = transpose_init
add_tiles_init = add_init
sub_tiles_init = sub_init
mul_tiles_init = mul_init
mm_init_short = matmul_init
mm_block_init_short = matmul_block_init
add_reuse_dest_tiles_init = add_reuse_dest_init
sub_reuse_dest_tiles_init = sub_reuse_dest_init
mul_reuse_dest_tiles_init = mul_reuse_dest_init
sub_tiles_bcast_scalar_init_short = sub_bcast_scalar_init_short = sub_bcast_scalar_init
add_bcast_rows_init_short = add_bcast_rows_init
add_bcast_cols_init_short = add_bcast_cols_init
add_bcast_scalar_init_short = add_bcast_scalar_init
sub_bcast_rows_init_short = sub_bcast_rows_init
sub_bcast_cols_init_short = sub_bcast_cols_init
mul_bcast_rows_init_short = mul_bcast_rows_init
mul_bcast_cols_init_short = mul_bcast_cols_init
mul_bcast_scalar_init_short = mul_tiles_bcast_scalar_init_short = mul_bcast_scalar_init

__all__ = calls_of(__name__)
