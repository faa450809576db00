"""The two limits of indexing on a cluster: the one process that writes, and Dask's scheduler.

Each one's time for a picture stands beside a worker's. Their ratio estimates how many cores one index keeps busy.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client

import cbir
from benchmarks.timing import Comparison
from cbir.indexing.describe import Describer

N_WRITTEN = 20_000
N_SENT = 6000
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Replay(Executor):
    """Workers that take no time, as they repeat their first answer to a batch of the same size."""

    def __init__(self) -> None:
        self._answers: dict[int, Any] = {}

    def submit(self, work: Callable[..., Any], order: Any) -> Future[Any]:
        if len(order.jobs) not in self._answers:
            self._answers[len(order.jobs)] = work(order)
        future: Future[Any] = Future()
        future.set_result(self._answers[len(order.jobs)])
        return future


def run(data: Path) -> Iterator[Comparison]:
    small, large = sorted((data / "wang").glob("*.jpg")), sorted((data / "photos").iterdir())
    describing = {"384x256": _describing(small[:300]), "8-16 MP": _describing(large)}
    with tempfile.TemporaryDirectory() as folder:
        writing = _writing(Path(folder), small)
        sending, scheduling = _on_dask(Path(folder), small)
    costs = {
        "Writing a picture that a worker has described (elapsed)": writing,
        "The same with Dask's client, in the writing process (CPU)": sending,
        "Dask's scheduler, for a picture in a batch of 64 (CPU)": scheduling,
    }
    for (work, cost), (kind, theirs) in itertools.product(costs.items(), describing.items()):
        yield Comparison(work, f"A worker describing one {kind} photo", cost, theirs)


def _describing(paths: list[Path]) -> float:
    start = time.process_time()
    list(Describer.of(None).outcomes(paths, threads=1))
    return (time.process_time() - start) / len(paths)


def _add(index: cbir.Index, paths: list[Path], count: int, executor: Executor) -> None:
    ids = [os.urandom(8).hex() for _ in range(count)]
    assert index.add_many(itertools.islice(itertools.cycle(paths), count), ids, executor=executor).added == count


def _writing(folder: Path, paths: list[Path]) -> float:
    executor = Replay()
    _add(cbir.Index(), paths, N_WRITTEN, executor)
    start = time.perf_counter()
    with cbir.Index(folder / "written.cbir") as index:
        _add(index, paths, N_WRITTEN, executor)
    return (time.perf_counter() - start) / N_WRITTEN


def _on_dask(folder: Path, paths: list[Path]) -> tuple[float, float]:
    """The CPU time that this process and the scheduler's spend on each picture, beyond what they spend when idle."""
    with ExitStack() as stack:
        for role in ["scheduler", "--port", "0"], ["worker", "--nthreads", "1", "--no-nanny"]:
            command = [sys.executable, "-m", "dask", *role, "--scheduler-file", "scheduler.json", *ON_LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        client = stack.enter_context(Client(scheduler_file=str(folder / "scheduler.json"), timeout=60))
        client.wait_for_workers(1, timeout=60)
        index, executor = stack.enter_context(cbir.Index(folder / "sent.cbir")), client.get_executor(pure=False)

        def clocks() -> np.ndarray:
            return np.array([time.perf_counter(), time.process_time(), client.run_on_scheduler(time.process_time)])

        _add(index, paths, 100, executor)
        start = clocks()
        time.sleep(2)
        idle, start = clocks() - start, clocks()
        _add(index, paths, N_SENT, executor)
        busy = clocks() - start
    _, sending, scheduling = (busy - idle * busy[0] / idle[0]) / N_SENT
    return sending, scheduling
