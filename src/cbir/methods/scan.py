"""Exact search for methods that measure a distance to every record of one column."""

from abc import abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from cbir.methods.contract import Collection, Column, Matches, Method, Query, Subject
from cbir.parallel import for_ranges
from cbir.records import Bytes, Scores

Distances = NDArray[np.float32]

# Fewer records than this are scanned before a thread could start.
_RECORDS_PER_THREAD = 32_768


class ScanMethod(Method):
    """A method that is defined by one column and a distance between its records."""

    column: ClassVar[Column]

    @abstractmethod
    def measure(self, record: Bytes, records: Bytes, out: Distances) -> None:
        """Fill `out` with 1 - similarity, which keeps its precision where similarities crowd near 1."""

    def compare(self, query: Subject, stored: Subject) -> float:
        return 1 - float(self._distances(query, stored.record(self.column)[np.newaxis], threads=1)[0])

    def search(self, query: Query, collection: Collection) -> Matches:
        records = collection.column(self.column)
        if query.allowed is not None:
            records = records[query.allowed]
        return rank(query, collection, lambda subject: self._distances(subject, records, query.threads))

    def _distances(self, subject: Subject, records: Bytes, threads: int) -> Distances:
        record, out = subject.record(self.column), np.empty(len(records), np.float32)
        for_ranges(lambda part: self.measure(record, records[part], out[part]), len(out), threads, _RECORDS_PER_THREAD)
        return out


def rank(query: Query, collection: Collection, distances_to: Callable[[Subject], Distances]) -> Matches:
    """The best matches, given a subject's distance to each allowed slot."""
    distances = distances_to(query.subject)
    ranked = _with_feedback(query, distances, distances_to) if query.like or query.unlike else distances

    eligible = _nearest(ranked, query.k) if query.min_similarity == 0 else np.arange(len(ranked))
    eligible = eligible[_similarities(distances[eligible]) >= query.min_similarity]
    slots = eligible if query.allowed is None else query.allowed[eligible]
    scores = _similarities(ranked[eligible])
    order = collection.best(scores, query.k, slots)
    return Matches(slots[order], scores[order], _similarities(distances[eligible[order]]))


def _with_feedback(query: Query, distances: Distances, distances_to: Callable[[Subject], Distances]) -> Distances:
    """Nearest-neighbour relevance: how much nearer the closest liked picture is than the closest unliked one."""
    liked = reduce(np.minimum, map(distances_to, query.like), distances)
    if not query.unlike:
        return liked
    unliked = reduce(np.minimum, map(distances_to, query.unlike))
    shares: Distances = liked / np.maximum(liked + unliked, np.finfo(np.float32).tiny)
    return shares


def _similarities(distances: Distances) -> Scores:
    return 1 - distances.astype(np.float64)


def _nearest(distances: Distances, count: int) -> NDArray[np.int64]:
    """Positions that include the `count` smallest distances and all that tie with them."""
    # The count-th smallest of a sample bounds that of the whole, at a fraction of the cost of partitioning it.
    sample = distances[:: max(1, min(32, len(distances) // (64 * count)))]
    if len(sample) <= count:
        return np.arange(len(distances))
    return np.flatnonzero(distances <= np.partition(sample, count - 1)[count - 1])
