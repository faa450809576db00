"""Grouping jobs, so that handing work over costs little beside the work itself."""

from collections.abc import Iterable, Iterator

import numpy as np

from cbir.indexing.reading import Decoded, Job

_MAX_PICTURES = 64
_MAX_BYTES = 4 << 20


class Batcher:
    """Makes batches that take about `seconds`, so icons go by the dozen and camera files by ones or twos."""

    def __init__(self, jobs: Iterable[Job], seconds: float) -> None:
        self._jobs = jobs
        self._seconds = seconds
        self._size = 1

    def __iter__(self) -> Iterator[list[Job]]:
        batch: list[Job] = []
        weight = 0
        for job in self._jobs:
            batch.append(job)
            weight += _weight(job)
            if len(batch) >= self._size or weight >= _MAX_BYTES:
                yield batch
                batch, weight = [], 0
        if batch:
            yield batch

    def took(self, seconds: float, n_jobs: int) -> None:
        fitting = int(self._seconds * n_jobs / max(seconds, 1e-6))
        self._size = max(1, min(fitting, 2 * self._size, _MAX_PICTURES))


def _weight(job: Job) -> int:
    if isinstance(job, Decoded) and job.view is not None:
        return 4 * job.view.width * job.view.height
    return len(job) if isinstance(job, bytes) else job.nbytes if isinstance(job, np.ndarray) else 0
