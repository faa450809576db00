"""From a user's request to hits: checking arguments, and translating between ids and the methods' slots."""

import operator
from collections.abc import Iterable, Sequence

from cbir.collection import StoredCollection
from cbir.hits import as_hit
from cbir.indexing.add import check_id
from cbir.methods import resolve
from cbir.methods.contract import Method, Query, Subject
from cbir.records import Hit, Placement
from cbir.store import Snapshot, Where, parse_where


class Search:
    """The settings of a query, checked once and then used for any number of subjects."""

    def __init__(
        self,
        k: int,
        method: str | Method,
        where: Where | None,
        min_similarity: float | None,
        like: Iterable[str] | None,
        unlike: Iterable[str] | None,
        exact: bool,
    ) -> None:
        self.k = operator.index(k)
        if self.k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        self.min_similarity = 0.0 if min_similarity is None else min_similarity
        if not 0 <= self.min_similarity <= 1:
            raise ValueError(f"min_similarity must lie between 0 and 1, not {min_similarity}")
        self.method = resolve(method)
        self.where = None if where is None else parse_where(where)
        self.like, self.unlike = _ids("like", like), _ids("unlike", unlike)
        if both := set(self.like) & set(self.unlike):
            raise ValueError(f"{min(both)!r} is in both like and unlike")
        self.exact = exact

    def run(self, snapshot: Snapshot, subject: Subject, threads: int, leave_out: int | None = None) -> list[Hit]:
        collection = StoredCollection(snapshot)
        like, unlike = ([collection.subject(snapshot.slot_of(id)) for id in ids] for ids in (self.like, self.unlike))
        allowed = None if self.where is None else snapshot.matching(self.where)
        count = min(self.k + (leave_out is not None), snapshot.size if allowed is None else len(allowed))
        if count == 0:
            return []
        query = Query(subject, count, allowed, self.min_similarity, like, unlike, self.exact, threads)
        slots, scores, similarities, placements = self.method.search(query, collection)
        placed: Sequence[Placement | None] = placements or [None] * len(slots)
        hits = map(as_hit, snapshot.entries(slots), scores.tolist(), similarities.tolist(), placed)
        return [hit for slot, hit in zip(slots.tolist(), hits, strict=True) if slot != leave_out][: self.k]


def _ids(name: str, ids: Iterable[str] | None) -> list[str]:
    if isinstance(ids, str):
        raise TypeError(f"{name} takes a list of ids, such as [{ids!r}]")
    return [] if ids is None else sorted({check_id(id) for id in ids})
