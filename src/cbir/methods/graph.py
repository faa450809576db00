"""The nearest-neighbour graph of a search's examples and shortlist, and how relevance spreads over it."""

import numpy as np
from numpy.typing import NDArray

from cbir.methods.feedback import Examples
from cbir.methods.vectors import Vectors, gram
from cbir.records import Scores
from cbir_core import diffusion

_SELF_TRAINING_STEPS = 8
_ADOPTED_PER_STEP = 7


class Graph:
    """The examples come first among the nodes. Row i has node i's `neighbours`, and the `lengths` of links to them."""

    def __init__(self, examples: Examples, shortlist: Vectors) -> None:
        self._examples = examples
        nodes = np.concatenate([examples.vectors, shortlist])
        self._originals = np.empty(len(nodes), np.int64)
        self.neighbours: NDArray[np.int64] = np.empty((len(nodes), diffusion.NEIGHBOURS), np.int64)
        self.lengths: Scores = np.empty(self.neighbours.shape)
        diffusion.link(gram(nodes), self._originals, self.neighbours, self.lengths)

    def diffuse(self) -> Scores:
        """The relevance of each member of the shortlist.

        A user's marks crowd round the query. So with feedback, the most relevant of the rest are taken as liked too, a
        few at a time, which carries relevance across the whole of a kind while the unliked entries guard its edges.
        """
        targets, n_examples = self._examples.targets, len(self._examples.targets)
        sources = np.arange(n_examples)
        total = relevance = self._settle(sources, targets)
        for _ in range(_SELF_TRAINING_STEPS if self._examples.has_feedback else 0):
            undecided = np.flatnonzero((relevance > 0) & (relevance < 1))
            adopted = undecided[np.argsort(-relevance[undecided], kind="stable")[:_ADOPTED_PER_STEP]]
            sources, targets = np.append(sources, adopted), np.append(targets, np.ones(len(adopted)))
            relevance = self._settle(sources, targets)
            total = total + relevance
        return total[n_examples:]

    def _settle(self, sources: NDArray[np.int64], targets: Scores) -> Scores:
        relevance = np.empty(len(self._originals))
        diffusion.settle(self._originals, self.neighbours, self.lengths, sources, targets, relevance)
        return relevance
