"""The default method: one vector of colour, texture and outline, with shortlists re-ranked by neighbourhood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cbir.methods.auto.vector import CUES, LENGTH, VECTOR, split
from cbir.methods.contract import Subject
from cbir.methods.outline import OUTLINE
from cbir.methods.rerank import VectorMethod
from cbir.methods.vectors import VectorSpace
from cbir.records import Scores

__all__ = ["COLUMNS", "Auto", "Cue"]

# The distance, as 1 - cosine, at which similarity is one half.
_HALF_DISTANCE = 0.48
_NOISE = 0.02


class Cue(NamedTuple):
    """What one cue says of a pair: its share of the say, and how similar it alone finds them. Both lie in [0, 1]."""

    weight: float
    similarity: float


@dataclass(frozen=True)
class Auto(VectorMethod):
    """The default ranking, for photos, products, textures, icons and silhouettes alike. It has no settings."""

    space = VectorSpace(VECTOR)
    length = LENGTH

    def calibrate(self, distances: Scores) -> Scores:
        ratios = distances / _HALF_DISTANCE
        # The cube forgives what resizing and compression do; the small linear term still tells a copy from the original.
        return 1 / (1 + ratios * (0.02 + 0.98 * ratios * ratios))

    def cues(self, a: Subject, b: Subject) -> dict[str, Cue]:
        """How "colour", "texture" and "outline" each rate a pair. The weights sum to 1."""
        first, second = split(self.vector(a)), split(self.vector(b))
        # A cue that either picture lacks is left with rounding noise alone.
        lengths = np.array([[np.linalg.norm(parts[cue]) for cue in CUES] for parts in (first, second)])
        lengths[lengths < _NOISE] = 0
        shares, both = (lengths**2).sum(axis=0), lengths.prod(axis=0)
        cosines = np.array([first[cue] @ second[cue] for cue in CUES]) / np.where(both > 0, both, 1)
        similarities = np.where(both > 0, self.calibrate(np.maximum(1 - cosines, 0)), 0)
        return dict(zip(CUES, map(Cue, (shares / shares.sum()).tolist(), similarities.tolist()), strict=True))


COLUMNS = (*Auto.space.columns, OUTLINE)
