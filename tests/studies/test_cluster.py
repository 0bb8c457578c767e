import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from tensix_sim import BadInput, sweep
from tensix_sim.studies import cluster as client
from tests.studies.helpers import wait_until, write_kernel

distributed = pytest.importorskip("distributed")


def cluster_of(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory="dask",
        silence_logs=50,
    )


def test_a_cluster_needs_none_of_the_clients_files_and_may_lose_a_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).resolve().parents[2]))
    held, own = tmp_path / "held", Path("client")
    own.mkdir()
    (own / "chip.toml").write_text("clock.mhz = 500")
    # The first worker to reach the last point says who it is, and stays there until it is killed.
    (own / "neighbour_of_cluster.py").write_text(
        "import os, time\n"
        "def hold(tiles):\n"
        f"    if tiles == 6 and not os.path.exists({str(held)!r}):\n"
        f"        os.symlink(str(os.getpid()) + '.pid', {str(held)!r} + '.link')\n"
        f"        open({str(held)!r}, 'w').close()\n"
        "        time.sleep(100)\n"
    )
    kernel = Path(write_kernel("hold(tiles)", own / "kernel.py"))
    kernel.write_text("from neighbour_of_cluster import hold\n" + kernel.read_text())
    np.save(own / "x.npy", np.ones((32, 64), np.float32))
    vary, killed = {"D.tiles": range(1, 7)}, []
    held.touch()
    expected = sweep(kernel, vary, chip=own / "chip.toml", workers=0).rows
    held.unlink()

    with cluster_of(2) as cluster:
        ours = {worker.pid for worker in cluster.workers.values()}

        def lose_files_and_a_worker(done):
            if not killed:
                shutil.rmtree(own)
                wait_until(held.exists)
                killed.append(int(os.readlink(f"{held}.link").removesuffix(".pid")))
                assert killed[0] in ours
                os.kill(killed[0], signal.SIGKILL)

        address = cluster.scheduler_address
        study = ("exp", {"block": [1, 2]}, {"x": own / "x.npy"})
        assert (
            sweep(*study, accuracy=True, scheduler=address).rows
            == sweep(*study, accuracy=True, workers=0).rows
        )
        swept = sweep(
            kernel, vary, chip=own / "chip.toml", scheduler=address, progress=lose_files_and_a_worker
        )
    assert killed and swept.rows == expected and all(row["status"] == "ok" for row in swept)


def test_a_scheduler_that_does_not_answer_is_refused(deaf_address, monkeypatch):
    monkeypatch.setattr(client, "_CONNECT_SECONDS", 0.1)
    with pytest.raises(BadInput, match="cannot reach"):
        sweep("exp", {"block": [1]}, scheduler=deaf_address)


def test_a_cluster_without_workers_is_refused():
    with cluster_of(0) as cluster, pytest.raises(BadInput, match="no workers"):
        sweep("exp", {"block": [1]}, scheduler=cluster.scheduler_address)
