"""Runs trials on a Dask cluster, whose workers need tensix-sim installed but none of the client's files."""

import pickle
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tensix_sim.base.diagnostics import BadInput, bad_input
from tensix_sim.studies.sources import kernel_sources
from tensix_sim.studies.subject import Outcome, Subject, Trial
from tensix_sim.studies.workers import WORKER_DIED, Finished

_CONNECT_SECONDS = 5
_ONE_AT_A_TIME = threading.Lock()  # loading a kernel file changes sys.path, which a worker's threads share


def require_dask(address: str) -> None:
    if not address:  # for which Dask would start a cluster of its own
        raise bad_input("bad-option", "--scheduler is empty", "give an address, as in tcp://HOST:8786")
    if not find_spec("distributed"):
        raise bad_input("missing-extra", "--scheduler needs Dask", "pip install 'tensix-sim[dask]'")


def run_on_cluster(address: str, subject: Subject, trials: Sequence[Trial]) -> Finished:
    """Dask gives the trials of a worker that dies to another."""
    import cloudpickle
    import distributed

    dask: Any = distributed
    sources = kernel_sources(subject.program) if isinstance(subject.program, Path) else {}
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise _failure(f"cannot reach a Dask scheduler at '{address}'", error) from None
    with client:
        if not client.nthreads():
            raise _failure(f"the scheduler at '{address}' has no workers")
        # As a task's result, unlike scattered data, the parcel is made again if its worker dies.
        parcel = client.submit(bytes, cloudpickle.dumps((subject, sources)), pure=False)
        numbers = {
            client.submit(partial(_attempt, trial), parcel, pure=False): number
            for number, trial in enumerate(trials)
        }
        for future in dask.as_completed(numbers, loop=client.loop):
            try:
                outcome = future.result()
            except dask.KilledWorker:
                outcome = WORKER_DIED
            except Exception as error:
                raise _failure("the cluster could not run a point", error) from None
            yield numbers[future], outcome


def _failure(message: str, cause: Exception | None = None) -> BadInput:
    fix = "check the address, and that the scheduler and its workers run this release of tensix-sim"
    return bad_input("cluster", f"{message}: {cause}" if cause else message, fix)


def _attempt(trial: Trial, parcel: bytes) -> Outcome:
    opened: tuple[Subject, dict[str, bytes]] = pickle.loads(parcel)
    subject, sources = opened
    with _ONE_AT_A_TIME:
        if not sources:
            return subject.attempt(trial)
        with _laid_out(sources) as kernel:
            return replace(subject, program=kernel).attempt(trial)


@contextmanager
def _laid_out(sources: dict[str, bytes]) -> Iterator[Path]:
    """The kernel's files in a folder of their own. The worker forgets them again: it may serve many users."""
    with tempfile.TemporaryDirectory() as temporary:
        depth = max(Path(name).parts.count("..") for name in sources)  # C++ may lie above the kernel
        folder, known = Path(temporary).resolve().joinpath(*["kernel"] * depth), set(sys.modules)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text)
        try:
            yield folder / next(iter(sources))
        finally:
            neighbours = {Path(name).parts[0].removesuffix(".py") for name in sources}
            for module in sys.modules.keys() - known:
                if module.partition(".")[0] in neighbours:
                    del sys.modules[module]
