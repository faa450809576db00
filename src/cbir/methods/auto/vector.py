"""The default method's signature: colour, texture and outline in one vector, each weighted to suit the picture."""

import numpy as np

from cbir.images import Picture
from cbir.methods.auto.appearance import appearance, project
from cbir.methods.contract import Column
from cbir.methods.outline import outline_vector, outline_weight
from cbir.methods.rerank import quantise
from cbir.methods.vectors import Vectors
from cbir.records import Bytes, Scores
from cbir_core import embedding

WIDTH = 256
LENGTH = 480
CUES = {"colour": slice(0, 104), "texture": slice(104, 192), "outline": slice(192, WIDTH)}


def describe(picture: Picture) -> Bytes:
    histograms, _ = appearance(picture.pixels)
    values, outline = np.zeros(WIDTH), outline_weight(picture)
    project(histograms, "colour", 1.0 * (1 - 0.8 * outline), values[CUES["colour"]])
    project(histograms, "texture", 0.85 * (1 - 0.8 * outline), values[CUES["texture"]])
    if outline:
        values[CUES["outline"]] = outline * outline_vector(picture)
    embedding.mix(values)
    return quantise(values, LENGTH).view(np.uint8)


def split(vector: Vectors) -> dict[str, Scores]:
    """The cues that were mixed into a stored vector. Their squared lengths sum to 1."""
    values = vector / (LENGTH * WIDTH**0.5)
    embedding.unmix(values)
    return {cue: values[part] for cue, part in CUES.items()}


VECTOR = Column("vector", 1, WIDTH, describe)
