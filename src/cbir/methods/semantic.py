"""Search by a learned encoder's vectors: alone, and joined to the default method's."""

from functools import cache
from math import sqrt

import numpy as np

from cbir.images import Picture
from cbir.methods.auto import Auto, Cue
from cbir.methods.contract import Column, Subject
from cbir.methods.outline import outline_weight
from cbir.methods.rerank import VectorMethod, quantise
from cbir.records import Bytes, Scores
from cbir_core import embedding

_VERSION = 1
_BUILT_IN = Auto.column
# The built-in cues' share of the say: least for a photo, and most for a silhouette, of which models have seen few.
_LEAST_SHARE, _MOST_SHARE = 0.2, 0.55
# Fewer bytes than this would round a short vector too coarsely.
_MIN_WIDTH = 128
_BYTES_PER_STEP = 32
# The standard deviation of a record's bytes, at which few are clipped.
_SPREAD = 30


class EncodedPicture(Picture):
    """A picture with the vector that an encoder gave it."""

    def __init__(self, picture: Picture, embedding: Scores) -> None:
        vars(self).update(vars(picture))  # with what it has worked out already
        self.embedding = embedding


class Semantic(VectorMethod):
    """Ranks by the cosine of an encoder's vectors, which have `dimensions` numbers."""

    def __init__(self, dimensions: int) -> None:
        width = max(_MIN_WIDTH, -(-dimensions // _BYTES_PER_STEP) * _BYTES_PER_STEP)
        self.column = Column("semantic", _VERSION, width, self._describe, is_vector=True)
        self.length = round(_SPREAD * sqrt(width))

    def calibrate(self, distances: Scores) -> Scores:
        return Auto().calibrate(distances)

    def direction(self, picture: Picture) -> Scores:
        """The encoder's vector at unit length, turned so that no number stands out. Zero gets one fixed direction."""
        assert isinstance(picture, EncodedPicture)
        values = np.zeros(self.column.width)
        if peak := np.abs(picture.embedding).max():
            values[: len(picture.embedding)] = picture.embedding / peak  # so that no square overflows
        else:
            values[-1] = 1
        # The transform takes a power of two numbers, so it turns the two ends, which overlap, one after the other.
        span = 1 << (len(values).bit_length() - 1)
        for part in values[:span], values[-span:], values[:span]:
            embedding.mix(part)
            part /= sqrt(span)
        return values / sqrt((values * values).sum())

    def _describe(self, picture: Picture) -> Bytes:
        return quantise(self.direction(picture), self.length).view(np.uint8)


class Combined(Auto):
    """What "auto" is in an index with an encoder. Its vector is the default method's, followed by the encoder's."""

    def __init__(self, dimensions: int) -> None:
        self._semantic = Semantic(dimensions)
        width = _BUILT_IN.width + self._semantic.column.width
        self.column = Column("combined", _VERSION + _BUILT_IN.version, width, self._describe, is_vector=True)
        # Neither part may grow longer than it is alone, or its bytes would be clipped.
        self.length = int(min(Auto.length / sqrt(_MOST_SHARE), self._semantic.length / sqrt(1 - _LEAST_SHARE)))

    def cues(self, a: Subject, b: Subject) -> dict[str, Cue]:
        built_in = np.array([self.vector(subject)[: _BUILT_IN.width] for subject in (a, b)]) / self.length
        share = float(np.square(built_in).sum()) / 2
        cues = {name: Cue(share * weight, similarity) for name, (weight, similarity) in Auto().cues(a, b).items()}
        return cues | {"semantic": Cue(1 - share, self._semantic.compare(a, b))}

    def _describe(self, picture: Picture) -> Bytes:
        share = _LEAST_SHARE + (_MOST_SHARE - _LEAST_SHARE) * outline_weight(picture)
        built_in = picture.analysed(_BUILT_IN.describe).view(np.int8) / Auto.length
        values = np.concatenate([sqrt(share) * built_in, sqrt(1 - share) * self._semantic.direction(picture)])
        return quantise(values, self.length).view(np.uint8)


@cache
def encoder_columns(dimensions: int) -> tuple[Column, ...]:
    return Semantic(dimensions).column, Combined(dimensions).column
