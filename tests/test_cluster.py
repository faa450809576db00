"""Indexing on a real Dask cluster: a scheduler and workers in processes of their own, on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from drawing import scene
from encoders import Layout, contents

import cbir
from cbir.cli import main
from cbir.indexing import cluster as connection

pytestmark = pytest.mark.slow

N_PICTURES = 150
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        from distributed import Client

        self._folder, self._processes = folder, []
        self.scheduler = self._start("scheduler", "--port", "0")
        self.client = Client(scheduler_file=str(folder / "scheduler.json"), timeout=60, set_as_default=False)
        self.address = self.client.scheduler.address

    def add_worker(self, preload="import cbir"):
        """`preload` is Python that the worker runs first."""
        n_workers = len(self.client.nthreads())
        worker = self._start("worker", "--nthreads", "1", "--no-nanny", "--preload", preload)
        self.client.wait_for_workers(n_workers + 1, timeout=60)
        return worker

    def _start(self, role, *options):
        command = [sys.executable, "-m", "dask", role, "--scheduler-file", "scheduler.json", *ON_LOOPBACK, *options]
        path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        self._processes.append(subprocess.Popen(command, cwd=self._folder, env=os.environ | {"PYTHONPATH": path}))
        return self._processes[-1]

    def close(self):
        self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for seed in range(N_PICTURES):
        scene(seed, (96, 64)).save(folder / f"{seed}.jpg")
    (folder / "broken.jpg").write_bytes(b"junk")
    return folder


def run_index(folder, db, address):
    arguments = ["index", str(folder), "--db", str(db), "--scheduler", address]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def local_contents(folder, encoder=None):
    index = cbir.Index(encoder=encoder)
    index.sync(folder)
    return contents(index)


def test_the_result_equals_a_local_runs_even_if_a_worker_is_killed(cluster, folder, tmp_path):
    victim = cluster.add_worker()
    result = run_index(folder, tmp_path / "index.cbir", cluster.address)
    assert result.stdout.startswith(f"{N_PICTURES} added")
    assert "broken.jpg" in result.stderr
    with cbir.Index(tmp_path / "index.cbir") as index:
        assert contents(index) == local_contents(folder)

    def kill_early(done, _):
        if done == 10:
            victim.kill()

    cluster.add_worker()
    index = cbir.Index(encoder=Layout())
    index.sync(folder, executor=cluster.client.get_executor(), threads=1, progress=kill_early)
    assert victim.wait(10)
    assert contents(index) == local_contents(folder, Layout())


def test_a_cluster_that_cannot_do_the_work_says_why(cluster, folder, tmp_path, monkeypatch):
    def error():
        result = run_index(folder, tmp_path / "index.cbir", cluster.address)
        assert result.exit_code == 1
        return result.stderr

    monkeypatch.setattr(connection, "FIRST_WORKER_SECONDS", 0.2)
    assert "has no workers" in error()
    cluster.add_worker(
        f"""import os
def unmounted(call):
    return lambda path, *rest, **options: call(str(path).replace({str(folder)!r}, "missing"), *rest, **options)
os.open, os.access = unmounted(os.open), unmounted(os.access)"""
    )
    assert f"cannot see {folder}" in error()
    cluster.add_worker("import cbir\ncbir.__version__ = '0.0.1'")
    assert "has cbir 0.0.1" in error()


def test_losing_the_scheduler_keeps_what_was_finished(cluster, folder):
    def kill_early(done, _):
        if done == 10:
            cluster.scheduler.kill()

    cluster.add_worker()
    index = cbir.Index()
    with connection.dask_executor(cluster.address) as executor, pytest.raises(cbir.Error, match="scheduler"):
        index.sync(folder, executor=executor, threads=1, progress=kill_early)
    assert index.sync(folder).unchanged >= 10


def test_an_unreachable_scheduler_is_named_and_no_file_is_made(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = run_index(folder, tmp_path / "index.cbir", address)
    assert result.exit_code == 1
    assert f"{address} cannot be reached" in result.stderr
    assert not os.listdir(tmp_path)
