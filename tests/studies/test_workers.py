from tensix_sim.studies import workers
from tensix_sim.studies.subject import Subject, Trial
from tests.studies.helpers import KERNEL


def test_slow_trials_move_to_workers_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_WORTH_WORKERS", -1)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    subject = Subject.of(KERNEL, {}, {})
    trials = [Trial({"defines": {"tiles": tiles}}) for tiles in (1, 64, 2, 3)]
    with workers.Runner(subject) as runner:
        assert runner.outcomes(trials) == [subject.attempt(trial) for trial in trials]
        assert runner._executors
