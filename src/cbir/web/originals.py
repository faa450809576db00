"""An entry's picture at more than the preview's size."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import cbir
from cbir.records import Bytes

# Shrunk to 8 x 8, a picture and its preview differ by a level or two in each channel.
_THUMB, _MOST_DIFFERENCE = (8, 8), 8


def sharpest(index: cbir.Index, id: str, max_side: int) -> Bytes:
    """The pixels of an entry's file; or of its preview, if the file is gone or holds a picture that was not indexed."""
    entry, pixels = index[id], cbir.load_image(index.preview(id))
    with suppress(OSError, cbir.ImageError):
        if entry.path and max_side > max(pixels.shape) and entry.path.stat().st_size == entry.file_size:
            original = cbir.load_image(entry.path, max_side)
            if np.abs(_thumb(original) - _thumb(pixels)).mean() <= _MOST_DIFFERENCE:
                return original
    return cbir.load_image(pixels, max_side)


def _thumb(pixels: Bytes) -> NDArray[np.int16]:
    return np.asarray(Image.fromarray(pixels).resize(_THUMB, Image.Resampling.BILINEAR), np.int16)
