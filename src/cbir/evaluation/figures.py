"""The measures of a ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

RECALLS = tuple(step / 20 for step in range(21))


@dataclass(frozen=True, slots=True)
class Figures:
    """Means over some queries, each from 0 to 1. A hit is right if it has the query's label.

    - `precision`: the share of the first k hits that are right.
    - `mean_average_precision`: the precision down to each picture of the query's class, or 0 if it was not found.
    - `bullseye`: the share of the class, with the query itself, that lies within twice the class's size.
    - `curve`: the best precision that is reached with a recall of at least 0, 0.05, 0.1 and so on to 1.
    """

    queries: int
    precision: float
    mean_average_precision: float
    bullseye: float
    curve: tuple[float, ...]

    @classmethod
    def of_ranking(cls, right: NDArray[np.bool_], others: int, k: int) -> Self:
        """Score one query's hits, which leave it out. Its class holds `others` more pictures."""
        ranks = np.flatnonzero(right) + 1
        precisions = np.zeros(others)
        precisions[: len(ranks)] = np.arange(1, len(ranks) + 1) / ranks
        best_from = np.maximum.accumulate(precisions[::-1])[::-1]
        first_with_recall = np.searchsorted(np.arange(1, others + 1) / others, RECALLS)
        return cls(
            queries=1,
            precision=int(right[:k].sum()) / k,
            mean_average_precision=float(precisions.mean()),
            bullseye=(1 + int(right[: 2 * others + 1].sum())) / (others + 1),
            curve=tuple(best_from[first_with_recall].tolist()),
        )

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """The figures of all the parts' queries together."""
        counts = [part.queries for part in parts]
        rows = [(part.precision, part.mean_average_precision, part.bullseye, *part.curve) for part in parts]
        precision, mean_average_precision, bullseye, *curve = np.average(rows, axis=0, weights=counts).tolist()
        return cls(sum(counts), precision, mean_average_precision, bullseye, tuple(curve))
