import pytest
import simpy

from tensix_sim import simulate
from tensix_sim.engine.clock import Clock


def test_events_go_by_time_then_priority_then_arrival():
    clock, order = Clock(), []
    for time, priority, name in [(5, 0, "late"), (1, 7, "second"), (1, 7, "third"), (1, 2, "first")]:
        clock.at(time, priority, lambda now, name: order.append((clock.env.now, name)), name)
    clock.run_to_rest()
    assert order == [(1, "first"), (1, "second"), (1, "third"), (5, "late")]


def test_an_interrupt_inside_a_thread_stops_a_run_that_has_no_end():
    clock = Clock()

    def thread():
        yield clock.env.timeout(3)
        raise KeyboardInterrupt

    def tick(now, _):
        clock.at(now + 1, 0, tick, None)

    clock.env.process(thread())
    clock.at(0, 0, tick, None)
    with pytest.raises(KeyboardInterrupt):
        clock.run_to_rest(lambda: None)


@pytest.mark.parametrize("program", ["rmsnorm", "attention"])
def test_simpy_keeps_the_time(program, monkeypatch):
    times, step = [], simpy.Environment.step

    def watched(env):
        step(env)
        times.append(env.now)

    monkeypatch.setattr(simpy.Environment, "step", watched)
    ahead = simulate(program, timing_only=True)
    events = len(times)
    assert times == sorted(times) and times[-1] == ahead.cycles
    traced = simulate(program, timing_only=True, lock_step=True, trace=True)
    assert len(times) - events > len(traced.trace.events.start) > events
