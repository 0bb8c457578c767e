import pytest

from tensix_sim.engine.clock import Clock, Wakeup


def test_the_agenda_goes_by_time_then_rank_then_arrival():
    clock, order = Clock(), []
    for time, rank, name in [(5, 0, "late"), (1, 7, "second"), (1, 7, "third"), (1, 2, "first")]:
        clock.at(time, rank, lambda _, name: order.append(name), name)
    clock.run_to_rest(lambda: None)
    assert order == ["first", "second", "third", "late"]


def test_an_interrupt_inside_a_thread_stops_a_run_that_has_no_end():
    clock = Clock()
    wakeup = Wakeup(clock)

    def thread():
        yield wakeup
        raise KeyboardInterrupt

    def tick(now, _):
        clock.at(now + 1, 0, tick, None)

    clock.process(thread())
    clock.at(0, 0, tick, None)
    clock.at(3, 0, lambda *_: clock.woken.append(wakeup), None)
    with pytest.raises(KeyboardInterrupt):
        clock.run_to_rest(lambda: None)
