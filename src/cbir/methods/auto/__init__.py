"""The default method: one vector of colour, texture and outline, with shortlists re-ranked by neighbourhood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cbir.methods.auto.vector import CUES, LENGTH, VECTOR, split
from cbir.methods.contract import Collection, Query, Subject
from cbir.methods.feedback import Examples
from cbir.methods.graph import Graph
from cbir.methods.outline import OUTLINE, outline_pair_distances
from cbir.methods.rerank import VectorMethod
from cbir.methods.silhouette import ramp
from cbir.methods.vectors import Neighbours
from cbir.records import Bytes, Scores

__all__ = ["COLUMNS", "Auto", "Cue"]

# The distance, as 1 - cosine, at which similarity is one half.
_HALF_DISTANCE = 0.48
# Aligned outlines that are this far apart double the length of their link.
_DOUBLING_MISFIT = 0.1


class Cue(NamedTuple):
    """What one cue says of a pair: its share of the say, and how similar it alone finds them. Both lie in [0, 1]."""

    weight: float
    similarity: float


@dataclass(frozen=True)
class Auto(VectorMethod):
    """The default ranking, for photos, products, textures, icons and silhouettes alike. It has no settings."""

    column = VECTOR
    length = LENGTH

    def calibrate(self, distances: Scores) -> Scores:
        # The cube forgives what resizing and compression do; the linear term still tells a copy from its original.
        ratios = distances / _HALF_DISTANCE
        return 1 / (1 + ratios * (0.02 + 0.98 * ratios * ratios))

    def relevance(self, examples: Examples, shortlist: Neighbours, query: Query, collection: Collection) -> Scores:
        graph = Graph(examples, shortlist.vectors)
        # Alignment costs more than all the rest, and helps only where outline has much of the say.
        if strength := ramp(split(query.subject.record(VECTOR).view(np.int8)).shares["outline"], 0.2, 0.45):
            own = [subject.record(OUTLINE) for subject in examples.subjects]
            misfits = _misfits(np.concatenate([own, collection.take(OUTLINE, shortlist.slots)]), graph)
            graph.lengths *= 1 + strength * np.square(misfits / _DOUBLING_MISFIT)
        return graph.diffuse()

    def cues(self, a: Subject, b: Subject) -> dict[str, Cue]:
        """How "colour", "texture" and "outline" each rate a pair. The weights sum to 1."""
        first, second = split(self.vector(a)), split(self.vector(b))
        cues = {}
        for cue in CUES:
            both = first.shares[cue] * second.shares[cue]
            cosine = (first.parts[cue] * second.parts[cue]).sum() / both**0.5 if both else 0
            similarity = float(self.calibrate(np.maximum(1 - cosine, 0))) if both else 0.0
            cues[cue] = Cue((first.shares[cue] + second.shares[cue]) / 2, similarity)
        return cues


def _misfits(outlines: Bytes, graph: Graph) -> Scores:
    """The distance between the aligned outlines at the two ends of each link."""
    nodes, count = np.arange(len(outlines))[:, np.newaxis], len(outlines)
    keys = np.minimum(nodes, graph.neighbours) * count + np.maximum(nodes, graph.neighbours)
    pairs, links = np.unique(keys, return_inverse=True)
    misfits = outline_pair_distances(outlines, np.stack(np.divmod(pairs, count), axis=1))
    return misfits.astype(np.float64)[links].reshape(keys.shape)


COLUMNS = (VECTOR, OUTLINE)
