"""The nearest-neighbour graph of a search's examples and shortlist, and how relevance spreads over it."""

import numpy as np
from numpy.typing import NDArray

from cbir.methods.feedback import Examples
from cbir.methods.vectors import Vectors, gram
from cbir.records import Scores
from cbir_core import diffusion


class Graph:
    """The examples come first among the nodes. Row i has node i's `neighbours`, and the `lengths` of links to them."""

    def __init__(self, examples: Examples, shortlist: Vectors) -> None:
        self._targets = examples.targets
        nodes = np.concatenate([examples.vectors, shortlist])
        self._originals = np.empty(len(nodes), np.int64)
        self.neighbours: NDArray[np.int64] = np.empty((len(nodes), diffusion.NEIGHBOURS), np.int64)
        self.lengths: Scores = np.empty(self.neighbours.shape)
        diffusion.link(gram(nodes), self._originals, self.neighbours, self.lengths)

    def diffuse(self) -> Scores:
        """The relevance of each member of the shortlist."""
        relevance = np.empty(len(self._originals))
        diffusion.settle(self._originals, self.neighbours, self.lengths, self._targets, relevance)
        return relevance[len(self._targets) :]
