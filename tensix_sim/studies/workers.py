"""Runs trials on this machine's cores."""

import os
import signal
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import redirect_stdout
from typing import Any, Self

from tensix_sim.studies.subject import Outcome, Subject, Trial

Finished = Generator[tuple[int, Outcome], None, None]
"""The number of each trial with its outcome, in the order in which they finish."""

WORKER_DIED = Outcome("crashed", "its worker process died on every try; it may have run out of memory")
_TRIES = 2
_SECONDS_WORTH_WORKERS = 3.0
_SECONDS_BETWEEN_LOOKS = 0.2


def run_here(subject: Subject, trials: Sequence[Trial]) -> Finished:
    yield from enumerate(map(subject.attempt, trials))


class Pool:
    """Worker processes, started on demand. Unlike those of `multiprocessing`, loky's never import the
    caller's script. Each has an executor of its own, so that a death is blamed on the right trial."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size
        self._executors: dict[int, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._executors:
            self._executors.popitem()[1].shutdown(kill_workers=True)

    def run(self, subject: Subject, trials: Sequence[Trial]) -> Finished:
        import loky

        waiting, deaths = deque(range(len(trials))), Counter[int]()
        idle = list(reversed(range(self._size or loky.cpu_count())))
        running: dict[Any, tuple[int, int]] = {}
        while waiting or running:
            while waiting and idle:
                number, worker = waiting.popleft(), idle.pop()
                running[self._submit(worker, subject, trials[number])] = number, worker
            for future in loky.wait(running, return_when=loky.FIRST_COMPLETED).done:
                number, worker = running.pop(future)
                idle.append(worker)
                try:
                    yield number, future.result()
                except loky.BrokenProcessPool:
                    deaths[number] += 1
                    if deaths[number] < _TRIES:
                        waiting.append(number)
                    else:
                        yield number, WORKER_DIED

    def _submit(self, worker: int, subject: Subject, trial: Trial) -> Any:
        import loky

        if worker in self._executors:
            try:
                return self._executors[worker].submit(attempt_quietly, subject, trial)
            except loky.BrokenProcessPool:
                self._executors.pop(worker).shutdown(kill_workers=True)
        self._executors[worker] = loky.ProcessPoolExecutor(
            1, initializer=_serve, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
        )
        return self._executors[worker].submit(attempt_quietly, subject, trial)


class Runner(Pool):
    """Runs trials in this process until they prove slow enough to pay for starting workers."""

    def __init__(self, subject: Subject, on_trial: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self._subject, self._on_trial = subject, on_trial
        self._born = time.process_time()

    def outcomes(self, trials: Sequence[Trial]) -> list[Outcome]:
        found: dict[int, Outcome] = {}
        started = time.process_time()
        while len(found) < len(trials) and not self._executors:
            found[len(found)] = self._subject.attempt(trials[len(found)])
            self._on_trial()
            pace, left = (time.process_time() - started) / len(found), len(trials) - len(found)
            if left > 1 and time.process_time() - self._born + pace * left > _SECONDS_WORTH_WORKERS:
                break
        if (done := len(found)) < len(trials):
            for number, outcome in self.run(self._subject, trials[done:]):
                found[done + number] = outcome
                self._on_trial()
        return [found[number] for number in range(len(trials))]


def attempt_quietly(subject: Subject, trial: Trial) -> Outcome:
    """What a kernel file prints in a worker must stay out of the command's standard output."""
    with redirect_stdout(sys.stderr):
        return subject.attempt(trial)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
