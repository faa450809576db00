"""What a search by vectors is looking for: the query, and the entries that a user marked as like or unlike it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cbir.methods.contract import Query, Subject
from cbir.methods.vectors import Vectors
from cbir.records import Scores

# Marks are nodes of a graph whose cost grows by their square.
MAX_MARKS = 2000
# Unrelated entries have no relevance, and what resembles an unliked one should fall below them.
_UNLIKED_TARGET = -0.02
# In a probe, the unliked entries together weigh this much against the query and the liked ones, which weigh 1.
_DISLIKE = 0.3
# Fewer unliked entries than this say too little to be given all of that weight.
_ENOUGH_UNLIKED = 3


class Examples(NamedTuple):
    """The query, then the liked and then the unliked entries, each with its vector and the relevance it should have."""

    subjects: Sequence[Subject]
    vectors: Vectors
    targets: Scores

    @classmethod
    def of(cls, query: Query, vector: Callable[[Subject], Vectors]) -> "Examples":
        if (n_marks := len(query.like) + len(query.unlike)) > MAX_MARKS:
            raise ValueError(f"like and unlike may name {MAX_MARKS:,} entries in all, not {n_marks:,}")
        subjects = [query.subject, *query.like, *query.unlike]
        targets = [1.0] * (1 + len(query.like)) + [_UNLIKED_TARGET] * len(query.unlike)
        return cls(subjects, np.array([vector(subject) for subject in subjects]), np.array(targets))

    @property
    def has_feedback(self) -> bool:
        return len(self.targets) > 1

    @property
    def unliked(self) -> Vectors:
        return self.vectors[self.targets < 0]

    @property
    def weights(self) -> Scores:
        """Each vector's part in the first probe: Rocchio's formula."""
        is_liked = self.targets > 0
        return np.where(is_liked, 1 / is_liked.sum(), -_DISLIKE / max(len(self.unliked), _ENOUGH_UNLIKED))
