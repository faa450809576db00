"""The default method's signature: colour, texture and outline in one vector, each weighted to suit the picture."""

from typing import NamedTuple

import numpy as np

from cbir.images import Picture
from cbir.methods.auto.appearance import appearance, project
from cbir.methods.contract import Column
from cbir.methods.outline import outline_vector, outline_weight
from cbir.methods.rerank import quantise
from cbir.methods.silhouette import ramp
from cbir.methods.vectors import Vectors
from cbir.records import Bytes, Scores
from cbir_core import embedding

WIDTH = 256
LENGTH = 480
CUES = {"colour": slice(0, 120), "texture": slice(120, 192), "outline": slice(192, WIDTH)}
# Rounding to bytes leaves less than this squared length in a cue that a picture lacks.
_ROUNDING = WIDTH * WIDTH


def cue_weights(picture: Picture) -> dict[str, float]:
    """The length of each cue in a picture's vector, against colour's. A cue counts as far as the picture has it."""
    found = picture.analysed(appearance)
    greyness = ramp(found.colourfulness, 0.3, 0.02)
    return {
        "colour": 1.0,
        "texture": (0.95 + 0.25 * greyness) * ramp(found.busyness, 0, 0.2),
        "outline": (1.35 + 0.5 * greyness) * outline_weight(picture),
    }


def describe(picture: Picture) -> Bytes:
    weights, values = cue_weights(picture), np.zeros(WIDTH)
    for cue in "colour", "texture":
        project(picture.analysed(appearance).histograms, cue, weights[cue], values[CUES[cue]])
    if weights["outline"]:
        values[CUES["outline"]] = weights["outline"] * outline_vector(picture)
    return join(values).view(np.uint8)


def join(values: Scores) -> Vectors:
    """The vector for cues that lie side by side in `values`, which it overwrites. Mixing them lets bytes hold them."""
    embedding.mix(values)
    return quantise(values, LENGTH)


class Split(NamedTuple):
    """The cues that were mixed into a vector, and their squared lengths, which sum to 1."""

    parts: dict[str, Scores]
    shares: dict[str, float]


def split(vector: Vectors) -> Split:
    # Turning whole numbers back gives whole numbers, so these sums are exact in any order.
    values = vector.astype(np.float64)
    embedding.unmix(values)
    squares = {cue: float(values[part] @ values[part]) for cue, part in CUES.items()}
    squares = {cue: square if square > _ROUNDING else 0.0 for cue, square in squares.items()}
    total = sum(squares.values()) or 1.0
    return Split(
        {cue: values[part] / total**0.5 for cue, part in CUES.items()},
        {cue: square / total for cue, square in squares.items()},
    )


VECTOR = Column("vector", 2, WIDTH, describe, is_vector=True)
