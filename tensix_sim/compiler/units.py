"""Tracks how the compute units are set up, so that an init or a format is set only when it changes."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, NamedTuple

from tensix_sim import metal as tt

Unit = Literal["srca", "srcb", "pack", "fpu", "sfpu"]


class Need(NamedTuple):
    """`apply` puts `unit` in `state`."""

    unit: Unit
    state: Hashable
    apply: Callable[[], None]


def source_formats(a: tt.CircularBuffer | None, b: tt.CircularBuffer | None) -> list[Need]:
    needs = [Need("srca", a.format, partial(tt.reconfig_data_format_srca, a))] if a else []
    return needs + ([Need("srcb", b.format, partial(tt.reconfig_data_format_srcb, b))] if b else [])


def pack_format(cb: tt.CircularBuffer) -> Need:
    return Need("pack", cb.format, partial(tt.pack_reconfig_data_format, cb))


def fpu_init(init: Callable[..., None], template: tuple[str, ...], *others: object) -> Need:
    return Need("fpu", (init, template), partial(init, *template, *others))


def copying(cb: tt.CircularBuffer) -> list[Need]:
    return [*source_formats(cb, None), fpu_init(tt.copy_init, (), cb)]


def multiplying(left: tt.CircularBuffer, right: tt.CircularBuffer, transpose: bool = False) -> list[Need]:
    init = partial(tt.matmul_block_init, left, right, transpose)
    return [*source_formats(right, left), Need("fpu", (tt.matmul_block_init, transpose), init)]


def reducing(op: str, data: tt.CircularBuffer, scaler: tt.CircularBuffer) -> list[Need]:
    out = data  # an init leaves the packer's format alone, so any buffer will do
    return [*source_formats(data, scaler), fpu_init(tt.reduce_init, (op, "row"), data, scaler, out)]


@contextmanager
def clamping(is_wanted: bool) -> Iterator[None]:
    """The packer applies a relu meanwhile."""
    if is_wanted:
        tt.pack_relu_config(True)
    yield
    if is_wanted:
        tt.pack_relu_config(False)


LEAVE_REDUCE = Need("fpu", "no operation", tt.reduce_uninit)


class Units:
    """What a compute kernel is known to have set, at the call that is being recorded."""

    def __init__(self, src_a: tt.CircularBuffer, src_b: tt.CircularBuffer, out: tt.CircularBuffer) -> None:
        tt.compute_kernel_hw_startup(src_a, src_b, out)
        self._states: dict[Unit, Hashable] = {"srca": src_a.format, "srcb": src_b.format, "pack": out.format}

    def require(self, needs: Iterable[Need]) -> None:
        for need in needs:
            if self._states.get(need.unit) != need.state:
                need.apply()
                self._states[need.unit] = need.state

    def before_loop(self, needs: list[Need]) -> None:
        """Sets what a loop with these needs never changes, and forgets what may differ on its way round."""
        for unit in dict.fromkeys(need.unit for need in needs):
            own = [need for need in needs if need.unit == unit]
            if all(need.state == own[0].state for need in own):
                self.require(own[:1])
            elif self._states.get(unit) != own[-1].state:
                self.forget(unit)

    def forget(self, *units: Unit) -> None:
        for unit in units:
            self._states.pop(unit, None)

    def forget_all(self) -> None:
        self._states.clear()
