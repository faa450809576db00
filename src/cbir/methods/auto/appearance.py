"""A picture's colour and texture: long histograms, and the fitted projections that make them short."""

from functools import cache
from math import isqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir.images.picture import PICTURE_PIXELS, Picture
from cbir.records import Bytes, Scores
from cbir_core import appearance as kernel
from cbir_core import embedding

# Each cue's axes and centre, one array after another: an archive would take longer to import than a query to run.
TABLE = Path(__file__).with_name("appearance.npy")

_SPLIT = kernel.HISTOGRAMS["contrasts"].start
CUE_BINS = {"colour": slice(0, _SPLIT), "texture": slice(_SPLIT, kernel.BINS)}


class Appearance(NamedTuple):
    """The kernel's `HISTOGRAMS`, and the shares of the picture that are not grey and not flat."""

    histograms: NDArray[np.int16]
    colourfulness: float
    busyness: float


def appearance(picture: Picture) -> Appearance:
    histograms = np.empty(kernel.BINS, np.int16)
    return Appearance(histograms, *kernel.histograms(_at_full_size(picture.pixels), histograms))


def project(histograms: NDArray[np.int16], cue: str, length: float, out: Scores) -> None:
    """Fill `out` with the "colour" or "texture" cue, scaled to `length`."""
    embedding.project(histograms[CUE_BINS[cue]], *_table()[cue], length, out)


def _at_full_size(pixels: Bytes) -> Bytes:
    """Enlarge a small picture, so that a thumbnail's texture is measured at the scale of its original's."""
    height, width, _ = pixels.shape
    if 10 * width * height >= 9 * PICTURE_PIXELS and min(width, height) >= kernel.MIN_SIDE:
        return pixels
    longest = PICTURE_PIXELS // kernel.MIN_SIDE
    width = min(max(isqrt(PICTURE_PIXELS * width // height), kernel.MIN_SIDE), longest)
    return np.asarray(Image.fromarray(pixels).resize((width, PICTURE_PIXELS // width), Image.Resampling.BICUBIC))


@cache
def _table() -> dict[str, tuple[NDArray[np.int8], Scores]]:
    with TABLE.open("rb") as file:
        return {cue: (np.load(file), np.load(file)) for cue in CUE_BINS}
