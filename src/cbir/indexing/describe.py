"""From image sources to what the store keeps of them, on threads or on any executor."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from cbir.errors import ImageError
from cbir.images import Picture, Source, read_fingerprinted, source_name
from cbir.methods.contract import Column
from cbir.parallel import map_in_order, map_on
from cbir.records import Fingerprint
from cbir.store import Description

Tag = TypeVar("Tag")

_BATCH_SECONDS = 0.02
_BATCH_MAX_PICTURES = 64
_BATCH_MAX_BYTES = 4 << 20


class Decoded(NamedTuple):
    picture: Picture
    fingerprint: Fingerprint | None


# A source that has been tried already stands as its picture, or as the reason that it has none.
Job = Source | Decoded | ImageError
Outcome = Description | ImageError


def decode(source: Source) -> Decoded | ImageError:
    try:
        return Decoded(*read_fingerprinted(source))
    except ImageError as error:
        return ImageError(error.source, error.cause)  # without the traceback, whose frames hold pixels
    except ValueError as error:
        return ImageError(source_name(source), str(error))


@dataclass(frozen=True)
class Describer:
    """Works out some columns for pictures."""

    columns: Sequence[Column]

    def describe(self, picture: Picture, fingerprint: Fingerprint | None) -> Description:
        records = {
            (column.name, column.version): picture.analysed(column.describe).tobytes() for column in self.columns
        }
        return Description(picture.size, picture.preview, records, fingerprint)

    def describe_all(
        self, jobs: Iterable[tuple[Tag, Job]], threads: int, executor: Executor | None = None
    ) -> Iterator[tuple[Tag, Outcome]]:
        """Each job's outcome beside its tag, in order. Only a bounded number of jobs are read ahead."""
        batcher: _Batcher[Tag] = _Batcher(jobs)
        if executor is None:
            batches = map_in_order(self._describe_batch, batcher, threads)
        else:
            batches = map_on(executor, self._describe_batch, batcher, ahead=3 * threads)
        for outcomes, seconds in batches:
            yield from zip(batcher.finished(seconds), outcomes, strict=True)

    def _describe_batch(self, jobs: list[Job]) -> tuple[list[Outcome], float]:
        start = time.perf_counter()
        decoded = (job if isinstance(job, Decoded | ImageError) else decode(job) for job in jobs)
        outcomes = [one if isinstance(one, ImageError) else self.describe(*one) for one in decoded]
        return outcomes, time.perf_counter() - start


class _Batcher(Iterable[list[Job]], Generic[Tag]):
    """Groups jobs so that a batch takes about `_BATCH_SECONDS`: icons go by the dozen, camera files one by one."""

    def __init__(self, jobs: Iterable[tuple[Tag, Job]]) -> None:
        self._jobs = jobs
        self._size = 1
        self._tags_in_flight: deque[list[Tag]] = deque()

    def __iter__(self) -> Iterator[list[Job]]:
        batch: list[Job] = []
        for tag, job in self._jobs:
            if not batch:
                self._tags_in_flight.append([])
                weight = 0
            self._tags_in_flight[-1].append(tag)
            batch.append(job)
            weight += len(job) if isinstance(job, bytes) else job.nbytes if isinstance(job, np.ndarray) else 0
            if len(batch) >= self._size or weight >= _BATCH_MAX_BYTES:
                yield batch
                batch = []
        if batch:
            yield batch

    def finished(self, seconds: float) -> list[Tag]:
        """The tags of the oldest batch in flight, which took this long."""
        tags = self._tags_in_flight.popleft()
        fitting = int(_BATCH_SECONDS * len(tags) / max(seconds, 1e-6))
        self._size = max(1, min(fitting, 2 * self._size, _BATCH_MAX_PICTURES))
        return tags
