"""Describing pictures on an executor, whose workers may be other processes on other machines.

Paths go out, and signatures and previews come back. Only the caller writes to the index.
"""

import os
import platform
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from dataclasses import dataclass
from typing import NamedTuple

from cbir.encoders import EncoderError, Encoding
from cbir.errors import Error, ImageError
from cbir.indexing.batches import Batcher
from cbir.indexing.describe import Describer, Outcome
from cbir.indexing.reading import Job

# A scheduler spends milliseconds on each task, and an encoder wants full batches.
_BATCH_SECONDS = 1.0
_BATCHES_PER_WORKER = 3
_MAX_BATCHES = 2048


class _Answer(NamedTuple):
    """`unseen` are the paths that the worker could not open."""

    outcomes: list[Outcome]
    unseen: list[str]
    seconds: float
    host: str
    thread: tuple[int, int]


@dataclass(frozen=True)
class _Order:
    """What a worker needs to build the caller's describer from its own copy of cbir."""

    version: str
    columns: dict[str, int]
    encoding: Encoding | None
    jobs: list[Job]


def outcomes_on(executor: Executor, describer: Describer, jobs: Iterable[Job], threads: int) -> Iterator[Outcome]:
    """Each job's outcome, in order.

    No executor tells how many workers it has. So batches in flight are at first a few for each of `threads`, and later
    a few for each worker that has answered.
    """
    columns = {column.name: column.version for column in describer.columns}
    batcher, workers = Batcher(jobs, _BATCH_SECONDS), set()
    pending: deque[tuple[_Order, Future[_Answer]]] = deque()

    def collect() -> list[Outcome]:
        answer = _answer(executor, *pending.popleft())
        if path := next(filter(_is_readable, answer.unseen), None):
            raise Error(
                f"a worker on {answer.host} cannot see {path}; every worker needs to read the pictures at the same "
                "paths as this process, as on a shared file system"
            )
        workers.add((answer.host, answer.thread))
        batcher.took(answer.seconds, len(answer.outcomes))
        return answer.outcomes

    try:
        for batch in batcher:
            order = _Order(version(), columns, describer.reader.encoding, batch)
            pending.append((order, _submit(executor, order)))
            if len(pending) >= min(_BATCHES_PER_WORKER * max(threads, len(workers)), _MAX_BATCHES):
                yield from collect()
        while pending:
            yield from collect()
    finally:
        for _, future in pending:
            future.cancel()


def version() -> str:
    return str(sys.modules["cbir"].__version__)


def other_version(worker: str, theirs: str | None, ours: str) -> Error:
    found = "does not have cbir" if theirs is None else f"has cbir {theirs}"
    return Error(f"{worker} {found}, but this process has {ours}; install the same version on every worker")


def _submit(executor: Executor, order: _Order) -> "Future[_Answer]":
    try:
        return executor.submit(describe_pictures, order)
    except Exception as error:
        raise _failure(error) from error


def _answer(executor: Executor, order: _Order, future: "Future[_Answer]", may_retry: bool = True) -> _Answer:
    try:
        return future.result()
    except Error:
        raise
    except Exception as error:  # Each executor has errors of its own for a worker that was lost.
        if may_retry and not isinstance(error, CancelledError):
            return _answer(executor, order, _submit(executor, order), may_retry=False)
        raise _failure(error) from error


def _failure(error: Exception) -> Error:
    if isinstance(error, CancelledError):
        cause = "the work was cancelled, or the scheduler was lost"
    elif isinstance(error, BrokenExecutor):
        cause = "a worker died, and its executor cannot carry on"
    else:
        cause = f"the workers failed ({type(error).__name__}: {error})"
        if isinstance(error, ImportError | AttributeError):
            cause += f"; each needs version {version()} of cbir"
    return Error(f"{cause}. The pictures that were finished are in the index")


def _is_readable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)


def describe_pictures(order: _Order) -> _Answer:
    """The task that a worker runs. A cluster's dashboard shows this name."""
    start, host = time.perf_counter(), platform.node()
    describer = Describer.of(order.encoding).only(list(order.columns))
    if version() != order.version:
        raise other_version(f"a worker on {host}", version(), order.version)
    if {column.name: column.version for column in describer.columns} != order.columns:
        raise other_version(f"a worker on {host}", f"{version()} with other signatures", order.version)

    try:
        outcomes = list(describer.outcomes(order.jobs, threads=1))
    except EncoderError as error:
        raise type(error)(f"a worker on {host}: {error}") from error
    failed = (job for job, outcome in zip(order.jobs, outcomes, strict=True) if isinstance(outcome, ImageError))
    paths = (os.fsdecode(job) for job in failed if isinstance(job, str | os.PathLike))
    unseen = [path for path in paths if not _is_readable(path)]
    return _Answer(outcomes, unseen, time.perf_counter() - start, host, (os.getpid(), threading.get_ident()))
