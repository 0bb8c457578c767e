import numpy as np
import pytest

from tensix_sim import KernelFault, Simulator, check, simulate
from tensix_sim import metal as tt

TILES = 8
ONES = np.ones((32, 32), np.float32)


def handing_over(signal):
    """The reader makes tiles, and tells the writer of each by `signal`."""
    p = tt.Program()
    y = p.output("y", "bf16", (32, 32 * TILES))
    cb, made = p.circular_buffer("tiles", "bf16", TILES), p.semaphore("made")

    @p.reader
    def reader(core):
        for i in range(TILES):
            tt.cb_reserve_back(cb, 1 if signal == "push" else TILES)
            tt.l1_write_tile(cb.address + i * cb.page_bytes, ONES * i)
            if signal == "push":
                tt.cb_push_back(cb, 1)
            elif signal == "set":
                tt.noc_semaphore_set(made, i + 1)
            else:
                tt.noc_semaphore_inc(tt.get_noc_addr(0, 0, made), 1)
        tt.noc_async_atomic_barrier()

    @p.writer
    def writer(core):
        for i in range(TILES):
            tt.cb_wait_front(cb, i + 1) if signal == "push" else tt.noc_semaphore_wait_min(made, i + 1)
            tt.noc_async_write_page(i, y, cb.address + i * cb.page_bytes)
            tt.noc_async_write_barrier()

    return p


@pytest.mark.parametrize("signal", ["set", "increment"])
def test_every_way_to_signal_takes_about_as_long(signal):
    pushed, other = (simulate(handing_over(way), keep_going=True) for way in ("push", signal))
    assert other.cycles == pytest.approx(pushed.cycles, rel=0.05)
    np.testing.assert_array_equal(other.outputs["y"], np.tile(np.arange(TILES).repeat(32), (32, 1)))


def lost_signal():
    p = tt.Program(grid=(2, 1))
    cb, flag = p.circular_buffer("tile", "bf16", 1), p.semaphore("flag")

    @p.reader
    def reader(core):
        if core.index == 0:
            tt.noc_semaphore_inc(tt.get_noc_addr(1, 0, flag), 1)
            tt.noc_async_atomic_barrier()
            return
        tt.cb_reserve_back(cb, 1)
        for _ in range(5):
            tt.l1_write_tile(cb.address, ONES)
        tt.noc_semaphore_set(flag, 0)
        tt.noc_semaphore_wait(flag, 1)

    return p


def test_a_lost_signal_is_an_error_to_the_checks_and_hangs_the_run():
    assert any(found.severity == "error" for found in check(lost_signal()))
    result = simulate(lost_signal(), keep_going=True, trace=True)
    assert result.status == "fault" and len(result.trace.hung) == 1


def test_a_hang_that_the_checks_miss_is_still_an_error(monkeypatch):
    clean = Simulator(tt.Program())._verdicts
    monkeypatch.setattr(Simulator, "_verdicts", clean)
    with pytest.raises(KernelFault) as fault:
        simulate(lost_signal())
    (hang,) = fault.value.diagnostics
    assert hang.code == "hang" and "noc_semaphore_wait" in hang.message and "holds 0" in hang.message
