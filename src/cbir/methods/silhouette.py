"""The object in a picture, told from its backdrop: the analysis that every shape signature starts from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.images import Picture
from cbir.records import Bytes
from cbir_core import silhouette as kernel

CONTOUR_POINTS = 128


class Silhouette(NamedTuple):
    """The largest object in a picture of H x W pixels. In a picture of one colour, that is the whole picture.

    `contrast` (H x W) is each pixel's difference from the backdrop's colour, and reaches `threshold` in every object.
    `figure` is 0 outside the largest and at least 128 inside, with a blank frame one pixel wide.
    `contour` is evenly spaced (x, y) round it, clockwise, in the picture's pixels from its top left corner.
    `plainness` runs from 0 for a scene or texture to 1 for an even backdrop that surrounds the object.
    """

    contrast: Bytes
    threshold: int
    figure: Bytes
    contour: NDArray[np.float32]
    plainness: float

    @property
    def mask(self) -> NDArray[np.bool_]:
        """The object's pixels, H x W, with its holes filled."""
        return self.figure[1:-1, 1:-1] > 0


def silhouette(picture: Picture) -> Silhouette:
    height, width, _ = picture.pixels.shape
    contrast = np.empty((height, width), np.uint8)
    figure = np.empty((height + 2, width + 2), np.uint8)
    contour = np.empty((CONTOUR_POINTS, 2), np.float32)
    threshold, backdrop_contrast, border_share = kernel.find(picture.pixels, contrast, figure, contour)
    plainness = ramp(backdrop_contrast / max(threshold, 1), 0.28, 0.14) * ramp(border_share, 0.5, 0.9)
    return Silhouette(contrast, threshold, figure, contour, plainness)


def ramp(value: float, none: float, full: float) -> float:
    """0 at `none` and 1 at `full`, linear between them and level beyond."""
    return min(max((value - none) / (full - none), 0.0), 1.0)
