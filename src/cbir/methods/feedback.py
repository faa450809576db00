"""What a search by vectors is looking for: the query, and the entries that a user marked as like or unlike it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cbir.methods.contract import Query, Subject
from cbir.methods.vectors import Vectors
from cbir.records import Scores

# Together the unliked entries weigh this much against the query and the liked ones, which weigh 1.
_DISLIKE = 0.6
# Fewer unliked entries than this say too little to be given all of that weight.
_ENOUGH_UNLIKED = 3


class Examples(NamedTuple):
    """Vectors with a signed weight each. The first is the query's."""

    vectors: Vectors
    weights: Scores

    @classmethod
    def of(cls, query: Query, vector: Callable[[Subject], Vectors]) -> "Examples":
        liked, unliked = [query.subject, *query.like], query.unlike
        weights = [1 / len(liked)] * len(liked) + [-_DISLIKE / max(len(unliked), _ENOUGH_UNLIKED)] * len(unliked)
        return cls(np.array([vector(subject) for subject in (*liked, *unliked)]), np.array(weights))

    @property
    def has_feedback(self) -> bool:
        return len(self.weights) > 1

    @property
    def unliked(self) -> Vectors:
        return self.vectors[self.weights < 0]
