"""The default method: one vector of colour, texture and outline, with shortlists re-ranked by neighbourhood."""

from dataclasses import dataclass

from cbir.methods.auto.vector import LENGTH, VECTOR
from cbir.methods.rerank import VectorMethod
from cbir.methods.vectors import VectorSpace
from cbir.records import Scores

__all__ = ["COLUMNS", "Auto"]

# The distance, as 1 - cosine, at which similarity is one half.
_HALF_DISTANCE = 0.5


@dataclass(frozen=True)
class Auto(VectorMethod):
    """The default ranking, for photos, products, textures, icons and silhouettes alike. It has no settings."""

    space = VectorSpace(VECTOR)
    length = LENGTH

    def calibrate(self, distances: Scores) -> Scores:
        ratios = distances / _HALF_DISTANCE
        return 1 / (1 + ratios * ratios * ratios)


COLUMNS = Auto.space.columns
