"""Search by a learned encoder's vectors: alone, and joined to the default method's."""

from functools import cache
from math import sqrt

import numpy as np

from cbir.images import Picture
from cbir.methods.auto import Auto
from cbir.methods.contract import Column
from cbir.methods.outline import outline_weight
from cbir.methods.rerank import VectorMethod, quantise
from cbir.methods.vectors import VectorSpace
from cbir.records import Bytes, Scores
from cbir_core import embedding

_BUILT_IN = Auto.space.vectors
# Fewer bytes than this would round a short vector too coarsely.
_MIN_WIDTH = 128
_BYTES_PER_STEP = 32
_SPREAD = 30


class EncodedPicture(Picture):
    """A picture with the vector that an encoder gave it."""

    def __init__(self, picture: Picture, embedding: Scores) -> None:
        vars(self).update(vars(picture))  # with what it has worked out already
        self.embedding = embedding


class Semantic(VectorMethod):
    """Ranks by the cosine of an encoder's vectors, which have `dimensions` numbers."""

    def __init__(self, dimensions: int) -> None:
        width = _width(dimensions)
        self.space, self.length = VectorSpace(Column("semantic", 1, width, _describe_semantic)), _length(width)

    def calibrate(self, distances: Scores) -> Scores:
        return Auto().calibrate(distances)


class Combined(VectorMethod):
    """What "auto" is in an index with an encoder: one vector that holds the default method's and the encoder's."""

    def __init__(self, dimensions: int) -> None:
        width = _BUILT_IN.width + _width(dimensions)
        self.space = VectorSpace(Column("combined", _BUILT_IN.version, width, _describe_combined))
        self.length = _length(width)

    def calibrate(self, distances: Scores) -> Scores:
        return Auto().calibrate(distances)


@cache
def encoder_columns(dimensions: int) -> tuple[Column, ...]:
    return *Semantic(dimensions).space.columns, *Combined(dimensions).space.columns


def _describe_semantic(picture: Picture) -> Bytes:
    return _record(_direction(picture))


def _describe_combined(picture: Picture) -> Bytes:
    share = 0.15 + 0.6 * outline_weight(picture)
    built_in = picture.analysed(_BUILT_IN.describe).view(np.int8) / Auto.length
    return _record(np.concatenate([sqrt(share) * built_in, sqrt(1 - share) * _direction(picture)]))


def _direction(picture: Picture) -> Scores:
    """The encoder's vector at unit length, padded to a record's width. Zero stands for one fixed direction."""
    assert isinstance(picture, EncodedPicture)
    values = np.zeros(_width(len(picture.embedding)))
    if peak := np.abs(picture.embedding).max():
        values[: len(picture.embedding)] = picture.embedding / peak  # so that no square overflows
    else:
        values[-1] = 1
    return values / sqrt((values * values).sum())


def _record(values: Scores) -> Bytes:
    """Turn the vector so that no number stands out, and round it to signed bytes."""
    # The transform takes a power of two numbers, so it turns the two ends in turn, which overlap.
    span = 1 << (len(values).bit_length() - 1)
    for part in values[:span], values[-span:], values[:span]:
        embedding.mix(part)
        part /= sqrt(span)
    return quantise(values, _length(len(values))).view(np.uint8)


def _width(dimensions: int) -> int:
    return max(_MIN_WIDTH, -(-dimensions // _BYTES_PER_STEP) * _BYTES_PER_STEP)


def _length(width: int) -> int:
    return round(_SPREAD * sqrt(width))
