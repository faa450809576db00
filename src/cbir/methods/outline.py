"""The shape cue of the default method: how far shape should decide, a vector to shortlist by, and an alignment."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cbir.images import Picture
from cbir.methods.contract import Column
from cbir.methods.scan import Distances
from cbir.methods.shape import SHAPE
from cbir.methods.silhouette import ramp, silhouette
from cbir.records import Bytes
from cbir_core import alignment
from cbir_core import outline as kernel

VECTOR_LENGTH = 64

# A shaded or patterned object also has colour and texture to go by.
_SHADED_WEIGHT = 0.42


def outline_weight(picture: Picture) -> float:
    """How far shape should decide: 1 for a flat silhouette, under a half for an object on a plain backdrop, 0 else."""
    found = picture.analysed(silhouette)
    if not found.plainness:
        return 0.0
    flatness = ramp(kernel.unevenness(found.contrast, found.threshold), 0.24, 0.1)
    # In a word or a chart, which mark is the largest is a matter of chance.
    dominance = int(np.count_nonzero(found.figure)) / int(np.count_nonzero(found.contrast >= found.threshold))
    return found.plainness * ramp(dominance, 0.45, 0.85) * (_SHADED_WEIGHT + (1 - _SHADED_WEIGHT) * flatness)


def _describe(picture: Picture) -> Bytes:
    found, record = picture.analysed(silhouette), np.zeros(kernel.RECORD_BYTES, np.uint8)
    if found.plainness:
        kernel.describe(found.contrast, found.threshold, found.contour, record)
    return record


OUTLINE = Column("outline", version=1, width=kernel.RECORD_BYTES, describe=_describe)


def outline_features(picture: Picture) -> Bytes:
    """What the vector is projected from: statistics of the contours, then paper 2's features."""
    statistics = np.empty(kernel.STATISTICS, np.uint8)
    kernel.statistics(picture.analysed(OUTLINE.describe), statistics)
    return np.concatenate([statistics, picture.analysed(SHAPE.describe)])


def outline_vector(picture: Picture) -> NDArray[np.float32]:
    """A unit vector whose cosine ranks shapes. It means nothing where `outline_weight` is 0."""
    vector = np.empty(VECTOR_LENGTH, np.float32)
    kernel.project(outline_features(picture), _projection(), vector)
    return vector


def outline_distances(record: Bytes, records: Bytes) -> Distances:
    """How unlike one `OUTLINE` record each of the others is, once aligned with it. The order of a pair is immaterial.

    About 0.15 for shapes of one kind and 0.3 for unrelated ones; 1 if either picture's `outline_weight` is 0.
    """
    out = np.empty(len(records), np.float32)
    alignment.scan(record, records, out)
    return out


def outline_pair_distances(records: Bytes, pairs: NDArray[np.int64]) -> Distances:
    """The same distance for each of n x 2 `pairs` of rows."""
    out = np.empty(len(pairs), np.float32)
    alignment.pairs(records, pairs, out)
    return out


@cache
def _projection() -> NDArray[np.int16]:
    """The features' means, then one row of weights for each number of the vector. From scripts/fit_outline.py."""
    table: NDArray[np.int16] = np.load(Path(__file__).with_name("outline_projection.npy"))
    return table
