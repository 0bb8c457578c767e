"""The checker skips the repeats of a steady state. Unrolled loops give it none, so they are the oracle."""

from unittest.mock import Mock, patch

from hypothesis import given, settings
from hypothesis import strategies as st

from tensix_sim import check
from tensix_sim import metal as tt
from tensix_sim.checks import handshake, walk
from tensix_sim.machine.instructions import Push

STEPS = st.lists(st.tuples(st.integers(1, 3), st.sampled_from([1, 2, 5, 16, 40])), min_size=1, max_size=2)
FLAWS = st.sampled_from([None] * 8 + ["hold", "barrier", "use", "use twice", "hold more", "counter"])
SIDES = st.tuples(STEPS, st.sampled_from([1, 2, 7]), FLAWS)


def build(pages, producer, consumer):
    """Each side repeats a list of loops, each of which moves blocks of one size, perhaps with a flaw."""
    p = tt.Program()
    x, y = p.input("x", "bf16", (32, 32 * 30)), p.scratch("y", "bf16", (32, 32 * 30))
    cb = p.circular_buffer("cb", "bf16", pages)

    def kernel(steps, repeats, flaw, hold, move, barrier, hand_on):
        for _repeat in tt.loop(repeats):
            for size, count in steps:
                for i in tt.loop(count):
                    if flaw != "hold":
                        hold(size + (flaw == "hold more") + (i // 30 if flaw == "counter" else 0))
                    for page in range({"use": size - 1, "use twice": size + 1}.get(flaw, size)):
                        move(i, page * cb.page_bytes)
                    if flaw != "barrier":
                        barrier()
                    hand_on(size)

    def read(i, offset):
        tt.noc_async_read_page(i, x, cb.get_write_ptr() + offset)

    def write(i, offset):
        tt.noc_async_write_page(i, y, cb.get_read_ptr() + offset)

    p.reader(lambda core: kernel(*producer, cb.reserve_back, read, tt.noc_async_read_barrier, cb.push_back))
    p.writer(lambda core: kernel(*consumer, cb.wait_front, write, tt.noc_async_write_barrier, cb.pop_front))
    return p


@settings(max_examples=40)
@given(st.sampled_from([2, 3, 6, 12, 30]), SIDES, SIDES, st.booleans())
def test_both_loop_forms_give_the_same_findings(pages, producer, consumer, alike):
    consumer = (*producer[:2], consumer[2]) if alike else consumer
    with patch.object(tt, "loop", range):
        unrolled = check(build(pages, producer, consumer))
    assert check(build(pages, producer, consumer)) == unrolled


def test_a_clean_inner_loop_is_proved_only_once():
    def pushes_walked(repeats):
        side, push = ([(1, 30)], repeats, None), Mock(wraps=handshake.push)
        with patch.dict(walk._STEPS, {Push: push}):
            assert check(build(2, side, side)) == []
        return push.call_count

    assert pushes_walked(4) < 4 * pushes_walked(1)
