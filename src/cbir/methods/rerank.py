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

from cbir.methods.contract import Collection, Matches, Method, Query, Subject
from cbir.methods.feedback import Examples
from cbir.methods.vectors import Dots, Neighbours, Vectors, VectorSpace, gram, nearest
from cbir.records import Scores
from cbir_core import diffusion, embedding

_FIRST_SHORTLIST = 160
_FIRST_PLACES = 24
# Diffusion takes time and memory by the square of a shortlist, so longer ones are ranked by the probe alone.
_LONGEST_DIFFUSED = 1024
_GROWTH = 4
_PROBE_MEMBERS = 48
# Near-copies of the query are ranked by similarity alone, ahead of all else.
_NEAR_COPY = 0.9995


class VectorMethod(Method):
    """A method that is defined by a space of vectors, of any width and of one `length`."""

    space: VectorSpace
    length: int

    @abstractmethod
    def calibrate(self, distances: Scores) -> Scores:
        """Similarities for 1 - cosine: exactly 1 at 0, and from there always falling but never reaching 0."""

    def vector(self, subject: Subject) -> Vectors:
        return subject.record(self.space.vectors).view(np.int8)

    def shortlist(self, probe: Vectors, size: int, query: Query, collection: Collection) -> Neighbours:
        return nearest(self.space, probe, size, query, collection)

    def relevance(self, examples: Examples, shortlist: Neighbours, query: Query, collection: Collection) -> Scores:
        """A number for each member of a shortlist that puts it in order."""
        return diffuse(gram(np.concatenate([examples.vectors, shortlist.vectors])), examples.weights)

    def compare(self, query: Subject, stored: Subject) -> float:
        return float(self._similarities(self.vector(query), self.vector(stored)[np.newaxis])[0])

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
        return int(np.count_nonzero(self._similarities(own, most_similar) >= query.min_similarity))

    def _rounds(self, examples: Examples, query: Query, collection: Collection) -> Iterator[Matches]:
        own, ranked, ceiling = examples.vectors[0], np.empty(0, np.int64), 1.0
        probe = self._centre(*examples) if examples.has_feedback else own
        for size, places in _schedule(examples.has_feedback):
            shortlist = self.shortlist(probe, size, query, collection)
            is_last = len(shortlist.slots) < size
            similarities = self._similarities(own, shortlist.vectors)
            pinned = self._pinned(examples, shortlist.vectors, similarities)
            diffused = size <= _LONGEST_DIFFUSED and not pinned.all()
            relevance = self.relevance(examples, shortlist, query, collection) if diffused else shortlist.dots * 1.0

            fresh = np.flatnonzero(~np.isin(shortlist.slots, ranked)) if len(ranked) else np.arange(len(pinned))
            scores = _scores(relevance[fresh], shortlist.dots[fresh], similarities[fresh], pinned[fresh], ceiling)
            best = collection.best(scores, len(fresh) if is_last else places, shortlist.slots[fresh])
            yield Matches(shortlist.slots[fresh[best]], scores[best], similarities[fresh[best]])

            if is_last:
                return
            ranked, ceiling = np.concatenate([ranked, shortlist.slots[fresh[best]]]), scores[best[-1]]
            if diffused:
                members = np.argsort(-relevance, kind="stable")[:_PROBE_MEMBERS]
                probe = self._centre(shortlist.vectors[members], np.ones(len(members)))

    def _similarities(self, own: Vectors, vectors: Vectors) -> Scores:
        distances = np.empty(len(vectors))
        embedding.squared_distances(own, vectors, distances)
        return self.calibrate(distances / (2 * self.length**2))

    def _pinned(self, examples: Examples, vectors: Vectors, similarities: Scores) -> NDArray[np.bool_]:
        pinned = similarities >= _NEAR_COPY
        for unliked in examples.unliked:
            pinned[pinned] = similarities[pinned] > self._similarities(unliked, vectors[pinned])
        return pinned

    def _centre(self, vectors: Vectors, weights: Scores) -> Vectors:
        # Whole weights make the sum exact, whatever order NumPy adds in.
        total = (np.rint(weights * 2**20)[:, np.newaxis] * vectors).sum(axis=0)
        return quantise(total, self.length)


def quantise(values: Scores, length: int) -> Vectors:
    """Signed bytes that point as `values` do. A `length` of 30 times the root of their count suits evenly spread ones."""
    vector = np.empty(len(values), np.int8)
    embedding.quantise(values, length, vector)
    return vector


def diffuse(products: Dots, sources: Scores) -> Scores:
    """The relevance of every node but the first few, which are the `sources`, from all the nodes' dot products."""
    relevance = np.empty(len(products))
    diffusion.diffuse(products, sources, relevance)
    return relevance[len(sources) :]


def _schedule(has_feedback: bool) -> Iterator[tuple[int, int]]:
    """The size of each round's shortlist, and how many places it settles."""
    if not has_feedback:
        yield _FIRST_SHORTLIST, _FIRST_PLACES
    for size in (_LONGEST_DIFFUSED * _GROWTH**step for step in count()):
        yield size, size


def _scores(relevance: Scores, products: Dots, similarities: Scores, pinned: NDArray[np.bool_], ceiling: float) -> Scores:
    """Deal the similarities out again in order of relevance, so that scores keep their scale, and stay under `ceiling`."""
    scores, free = np.minimum(similarities, ceiling), np.flatnonzero(~pinned)
    if len(free):
        order = free[np.argsort(-relevance[free], kind="stable")]
        dealt = np.sort(similarities[free])[::-1]
        limit = scores[pinned].min(initial=ceiling) * (1 - 1e-9)
        # Entries with one vector take one score.
        relevance, products = relevance[order], products[order]
        dealt[1:][(relevance[1:] == relevance[:-1]) & (products[1:] == products[:-1])] = np.inf
        scores[order] = np.minimum.accumulate(dealt) * min(1.0, limit / dealt[0])
    return scores
