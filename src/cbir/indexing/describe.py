"""From image sources to what the store keeps of them, on threads or on any executor."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

from cbir.encoders import Encoding
from cbir.errors import ImageError
from cbir.images import Picture
from cbir.indexing.batches import Batcher
from cbir.indexing.reading import Decoded, Job, Reader
from cbir.methods import COLUMNS
from cbir.methods.contract import Column
from cbir.methods.semantic import encoder_columns
from cbir.parallel import map_in_order
from cbir.store import Description

Tag = TypeVar("Tag")
Outcome = Description | ImageError

_BATCH_SECONDS = 0.01


@dataclass(frozen=True)
class Describer:
    """Works out some columns for pictures."""

    columns: Sequence[Column]
    reader: Reader

    @classmethod
    def of(cls, encoding: Encoding | None) -> "Describer":
        """One for every column of an index that has this encoder, or none."""
        columns = *COLUMNS, *(encoder_columns(encoding.info.dimensions) if encoding else ())
        return cls(columns, Reader(encoding, fingerprints=True))

    def only(self, names: Sequence[str]) -> "Describer":
        columns = [column for column in self.columns if column.name in names]
        return Describer(columns, Reader(fingerprints=True) if set(columns) <= set(COLUMNS) else self.reader)

    def describe(self, decoded: Decoded) -> Description:
        picture = decoded.picture
        records = {
            (column.name, column.version): picture.analysed(column.describe).tobytes() for column in self.columns
        }
        return Description(picture.size, picture.preview, records, decoded.fingerprint)

    def describe_all(
        self, jobs: Iterable[tuple[Tag, Job]], threads: int, executor: Executor | None = None
    ) -> Iterator[tuple[Tag, Outcome]]:
        """Each job's outcome beside its tag, in order. Only a bounded number of jobs are read ahead."""
        if executor is not None and not hasattr(executor, "submit"):
            raise TypeError(f"executor takes a concurrent.futures.Executor, not {type(executor).__name__}")
        tags: deque[Tag] = deque()
        failure: Exception | None = None

        def untagged() -> Iterator[Job]:
            nonlocal failure
            try:
                for tag, job in jobs:
                    tags.append(tag)
                    yield job
            except Exception as error:  # raised once the jobs before it are done
                failure = error

        if executor is None:
            outcomes = self.outcomes(untagged(), threads)
        else:
            from cbir.indexing.workers import outcomes_on

            outcomes = outcomes_on(executor, self, untagged(), threads)
        for outcome in outcomes:
            yield tags.popleft(), outcome
        if failure:
            raise failure

    def outcomes(self, jobs: Iterable[Job], threads: int) -> Iterator[Outcome]:
        if self.reader.encoding is not None:
            # Each vector is dear, so none waits in a queue, where an interruption would lose it.
            yield from map(self._outcome, self.reader.encoded(jobs, threads, self._analyse))
            return
        batcher = Batcher(jobs, _BATCH_SECONDS)
        for outcomes, seconds in map_in_order(self._describe_batch, batcher, threads):
            batcher.took(seconds, len(outcomes))
            yield from outcomes

    def _describe_batch(self, jobs: list[Job]) -> tuple[list[Outcome], float]:
        start = time.perf_counter()
        return list(map(self._outcome, jobs)), time.perf_counter() - start

    def _analyse(self, picture: Picture) -> None:
        """The built-in signatures, which a picture keeps: the encoder's thread then need not work them out."""
        for column in set(COLUMNS).intersection(self.columns):
            picture.analysed(column.describe)

    def _outcome(self, job: Job) -> Outcome:
        decoded = self.reader.decode(job)
        return decoded if isinstance(decoded, ImageError) else self.describe(decoded)
