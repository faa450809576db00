"""The `copy` method: shortlist by each cue, then verify against the stored previews."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cbir.methods.contract import Collection, Matches, Method, Query, Subject
from cbir.methods.copy.keypoints import FRAME, POINTS
from cbir.methods.copy.shortlist import frame_scores, point_scores
from cbir.methods.copy.verify import Match, verify
from cbir.methods.copy.views import View
from cbir.parallel import map_in_order
from cbir.records import Placement, Scores, Slots

# A shortlist is given up after this many entries in a row that are no copies: before any copy is found, and after.
_FRAME_PATIENCE = 2, 2
_POINT_PATIENCE = 6, 3
# Its order is only roughly that of the hits, so it is long whatever k is: usually, patience ends it at once.
_LEAST_SHORTLIST = 512
_FIRST_FEW = 16


@dataclass(frozen=True)
class Copy(Method):
    """Finds the same photograph, even cropped, mirrored, turned, stretched, recoloured or captioned, and nothing else.

    Each hit has a `placement`. Pictures that are no copies have a similarity of 0.
    """

    def compare(self, query: Subject, stored: Subject) -> float:
        match = verify(View.of(query), View.of(stored))
        return match.similarity if match else 0.0

    def locate(self, query: Subject, stored: Subject) -> Placement | None:
        """Where the query lies in the stored picture, or None if it is no copy."""
        match = verify(View.of(query), View.of(stored))
        return match and match.footprint.placement(*stored.size)

    def search(self, query: Query, collection: Collection) -> Matches:
        if query.like or query.unlike:
            raise ValueError("like and unlike cannot steer the copy method: an entry is a copy or it is not")
        checked = _check(query, collection).items()
        found = {slot: match for slot, match in checked if match and match.similarity >= query.min_similarity}
        slots, similarities = np.array(list(found), np.int64), np.array([match.similarity for match in found.values()])
        order = collection.best(similarities, query.k, slots)
        slots, similarities = slots[order], similarities[order]
        placements = [
            found[slot].footprint.placement(entry.width, entry.height)
            for slot, entry in zip(slots.tolist(), collection.entries(slots), strict=True)
        ]
        return Matches(slots, similarities, similarities, placements)


def _check(query: Query, collection: Collection) -> dict[int, Match | None]:
    """The verdict on each slot that was worth a look."""
    view, frames = View.of(query.subject), collection.column(FRAME)
    allowed = np.arange(collection.size) if query.allowed is None else query.allowed

    def check(slot: int) -> Match | None:
        return verify(view, View(collection.previews(np.array([slot]))[0], frames[slot]))

    if query.exact:
        slots = allowed.tolist()
        return dict(zip(slots, map_in_order(check, slots, query.threads), strict=True))

    rows, points = slice(None) if query.allowed is None else allowed, collection.column(POINTS)
    positions, votes = point_scores(view.probes, points[rows], query.threads)
    likeness = frame_scores(view.frame, frames[rows], query.threads)
    # However many copies there are, the query's own entry is among the first to be checked.
    best = np.flatnonzero(likeness == likeness.max())
    likeness[best] += (points[allowed[best]] == query.subject.record(POINTS)).all(axis=1)
    matches: dict[int, Match | None] = {}
    for candidates, scores, (before_a_copy, after_a_copy) in (
        (allowed, likeness, _FRAME_PATIENCE),
        (allowed[positions], votes, _POINT_PATIENCE),
    ):
        misses = 0
        for slot in _shortlist(candidates, scores, query.k, collection):
            if slot not in matches:
                matches[slot] = check(slot)
            misses = 0 if matches[slot] else misses + 1
            if misses >= (after_a_copy if any(matches.values()) else before_a_copy):
                break
    return matches


def _shortlist(candidates: Slots, scores: Scores, k: int, collection: Collection) -> Iterator[int]:
    """Best first. Most walks are short, so the first few are sorted apart."""
    yield from candidates[collection.best(scores, _FIRST_FEW, candidates)].tolist()
    yield from candidates[collection.best(scores, max(2 * k, _LEAST_SHORTLIST), candidates)[_FIRST_FEW:]].tolist()
