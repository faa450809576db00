"""Search by vectors: shortlists by dot product, re-ranked by diffusion over their neighbourhoods.

A ranking is made in rounds, each of which takes a longer shortlist and settles the next few places. The rounds do not
depend on k, so a short ranking is the start of a long one, and the first page pays for the first round alone. Each
round's probe is the centre of what the round before found relevant.
"""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from cbir.methods.contract import Collection, Column, Matches, Method, Query, Subject
from cbir.methods.feedback import Examples
from cbir.methods.graph import Graph
from cbir.methods.vectors import Dots, Neighbours, Vectors, nearest
from cbir.records import Scores
from cbir_core import embedding

_FIRST_SHORTLIST = 160
_FIRST_PLACES = 24
# Diffusion takes time and memory by the square of a shortlist, so longer ones are ranked by the probe alone.
_LONGEST_DIFFUSED = 1024
_GROWTH = 4
_PROBE_MEMBERS = 48
# Near-copies of the query are ranked by similarity alone, ahead of all else. They lie within this share of the distance
# to the end of the first page, and within these bounds.
_COPY_SHARE = 0.35
_COPY_BOUNDS = 0.004, 0.15
_HAIR = 1e-12


class VectorMethod(Method):
    """A method that is defined by a column of vectors, of any width and of one `length`."""

    column: Column
    length: int

    @abstractmethod
    def calibrate(self, distances: Scores) -> Scores:
        """Similarities for 1 - cosine: exactly 1 at 0, and from there always falling but never reaching 0."""

    def vector(self, subject: Subject) -> Vectors:
        return subject.record(self.column).view(np.int8)

    def shortlist(self, probe: Vectors, size: int, query: Query, collection: Collection) -> Neighbours:
        return nearest(self.column, probe, size, query, collection)

    def relevance(self, examples: Examples, shortlist: Neighbours, query: Query, collection: Collection) -> Scores:
        """A number for each member of a shortlist that puts it in order."""
        return Graph(examples, shortlist.vectors).diffuse()

    def compare(self, query: Subject, stored: Subject) -> float:
        return float(self.calibrate(self._distances(self.vector(query), self.vector(stored)[np.newaxis]))[0])

    def search(self, query: Query, collection: Collection) -> Matches:
        examples = Examples.of(query, self.vector)
        wanted, parts = self._count_hits(examples.vectors[0], query, collection), []
        for slots, scores, similarities, _ in self._rounds(examples, query, collection):
            hits = np.flatnonzero(similarities >= query.min_similarity)[:wanted]
            parts.append((slots[hits], scores[hits], similarities[hits]))
            wanted -= len(hits)
            if not wanted:
                break
        slots, scores, similarities = map(np.concatenate, zip(*parts, strict=True))
        return Matches(slots, scores, similarities)

    def _count_hits(self, own: Vectors, query: Query, collection: Collection) -> int:
        """How many hits to look for, so that the rounds need not search to the end for ones that do not exist."""
        if not query.min_similarity:
            return query.k
        most_similar = self.shortlist(own, query.k, query, collection).vectors
        return int(np.count_nonzero(self.calibrate(self._distances(own, most_similar)) >= query.min_similarity))

    def _rounds(self, examples: Examples, query: Query, collection: Collection) -> Iterator[Matches]:
        own, ranked, ceiling, radius = examples.vectors[0], np.empty(0, np.int64), 1.0, 0.0
        probe = self._centre(examples.vectors, examples.weights) if examples.has_feedback else own
        for size, places in _schedule(examples.has_feedback):
            shortlist = self.shortlist(probe, size, query, collection)
            slots, vectors, dots = shortlist
            distances = self._distances(own, vectors)
            radius = radius or _copy_radius(distances)
            similarities, copies = self.calibrate(distances), self._copies(examples, vectors, distances, radius)
            is_diffused = size <= _LONGEST_DIFFUSED and not copies.all()
            relevance = self.relevance(examples, shortlist, query, collection) if is_diffused else dots.astype(float)

            fresh = np.flatnonzero(~np.isin(slots, ranked)) if len(ranked) else np.arange(len(slots))
            scores = _scores(relevance[fresh], dots[fresh], similarities[fresh], copies[fresh], ceiling)
            is_last = len(slots) < size
            best = collection.best(scores, len(fresh) if is_last else places, slots[fresh])
            settled = Matches(slots[fresh[best]], scores[best], similarities[fresh[best]])
            yield settled

            if is_last:
                return
            ranked, ceiling = np.concatenate([ranked, settled.slots]), settled.scores[-1]
            if is_diffused:
                members = np.argsort(-relevance, kind="stable")[:_PROBE_MEMBERS]
                probe = self._centre(vectors[members], np.ones(len(members)))

    def _distances(self, own: Vectors, vectors: Vectors) -> Scores:
        """1 - cosine, which is exactly 0 between equal vectors."""
        distances = np.empty(len(vectors))
        embedding.squared_distances(own, vectors, distances)
        return distances / (2 * self.length**2)

    def _copies(self, examples: Examples, vectors: Vectors, distances: Scores, radius: float) -> NDArray[np.bool_]:
        """Which vectors lie within `radius` of the query, and nearer to it than to any unliked entry."""
        copies = distances <= radius
        for unliked in examples.unliked:
            copies[copies] = distances[copies] < self._distances(unliked, vectors[copies])
        return copies

    def _centre(self, vectors: Vectors, weights: Scores) -> Vectors:
        # Whole weights make the sum exact, whatever order NumPy adds in.
        total = (np.rint(weights * 2**20)[:, np.newaxis] * vectors).sum(axis=0)
        return quantise(total, self.length)


def quantise(values: Scores, length: int) -> Vectors:
    """Signed bytes that point as `values` do. Evenly spread ones suit a `length` of 30 √count."""
    vector = np.empty(len(values), np.int8)
    embedding.quantise(values, length, vector)
    return vector


def _schedule(has_feedback: bool) -> Iterator[tuple[int, int]]:
    """The size of each round's shortlist, and how many places it settles."""
    if not has_feedback:
        yield _FIRST_SHORTLIST, _FIRST_PLACES
    for size in (_LONGEST_DIFFUSED * _GROWTH**step for step in count()):
        yield size, size


def _copy_radius(distances: Scores) -> float:
    place = min(_FIRST_PLACES, len(distances) - 1)
    least, most = _COPY_BOUNDS
    return min(max(_COPY_SHARE * float(np.partition(distances, place)[place]), least), most)


def _scores(relevance: Scores, dots: Dots, similarities: Scores, copies: NDArray[np.bool_], ceiling: float) -> Scores:
    """Deal the similarities out again in order of relevance, so that scores keep their scale. Copies keep their own."""
    scores, others = np.minimum(similarities, ceiling), np.flatnonzero(~copies)
    if len(others):
        order = others[np.argsort(-relevance[others], kind="stable")]
        dealt = np.sort(similarities[others])[::-1]
        dealt *= min(1.0, scores[copies].min(initial=ceiling) / dealt[0])
        # Each score is a hair below the last, except that entries with one vector share one.
        dealt *= 1 - _HAIR * np.arange(1, len(dealt) + 1)
        relevance, dots = relevance[order], dots[order]
        dealt[1:][(relevance[1:] == relevance[:-1]) & (dots[1:] == dots[:-1])] = np.inf
        scores[order] = np.minimum.accumulate(dealt)
    return scores
