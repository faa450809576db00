"""The default method's signature: colour, texture and outline in one vector, each weighted to suit the picture."""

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


def cue_weights(picture: Picture) -> dict[str, float]:
    """The length of each cue in a picture's vector, against colour's. A cue counts as far as the picture has it."""
    found = picture.analysed(appearance)
    greyness = ramp(found.colourfulness, 0.3, 0.02)
    return {
        "colour": 1.0,
        "texture": (0.95 + 0.25 * greyness) * ramp(found.busyness, 0, 0.2),
        "outline": (1.35 + 0.5 * greyness) * outline_weight(picture),
    }


def embed(picture: Picture, weights: dict[str, float]) -> Vectors:
    values = np.zeros(WIDTH)
    for cue in "colour", "texture":
        project(picture.analysed(appearance).histograms, cue, weights[cue], values[CUES[cue]])
    if weights["outline"]:
        values[CUES["outline"]] = weights["outline"] * outline_vector(picture)
    embedding.mix(values)
    return quantise(values, LENGTH)


def describe(picture: Picture) -> Bytes:
    return embed(picture, cue_weights(picture)).view(np.uint8)


def split(vector: Vectors) -> dict[str, Scores]:
    """The cues that were mixed into a stored vector. Their squared lengths sum to 1."""
    values = vector / (LENGTH * WIDTH**0.5)
    embedding.unmix(values)
    return {cue: values[part] for cue, part in CUES.items()}


VECTOR = Column("vector", 2, WIDTH, describe)
