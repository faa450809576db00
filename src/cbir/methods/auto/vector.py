"""The default method's signature: colour, texture and outline in one vector, each weighted to suit the picture."""

import numpy as np

from cbir.images import Picture
from cbir.methods.auto.appearance import appearance, project
from cbir.methods.contract import Column
from cbir.methods.rerank import quantise
from cbir.records import Bytes
from cbir_core import embedding

WIDTH = 256
LENGTH = 480
CUES = {"colour": slice(0, 104), "texture": slice(104, 192), "outline": slice(192, WIDTH)}


def describe(picture: Picture) -> Bytes:
    histograms, _ = appearance(picture.pixels)
    values = np.zeros(WIDTH)
    project(histograms, "colour", 1.0, values[CUES["colour"]])
    project(histograms, "texture", 0.85, values[CUES["texture"]])
    embedding.mix(values)
    return quantise(values, LENGTH).view(np.uint8)


VECTOR = Column("vector", 1, WIDTH, describe)
