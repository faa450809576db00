"""The small picture that every signature is worked out from, and its stored preview."""

import io
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from cbir.records import Bytes

Analysis = TypeVar("Analysis")

# Paper 1's frame at half its size. A budget of pixels, not of length, keeps detail in panoramas.
PICTURE_PIXELS = 192 * 128
PICTURE_MAX_SIDE = 512
PREVIEW_QUALITY = 65


class Picture:
    """Upright sRGB pixels, H x W x 3 and C-contiguous, shrunk to fit `PICTURE_PIXELS` and never enlarged.

    `size` is the width and height of the upright original.
    """

    def __init__(self, pixels: Bytes, size: tuple[int, int]) -> None:
        self.pixels = pixels
        self.size = size
        self._analyses: dict[object, Any] = {}

    def analysed(self, analyse: Callable[["Picture"], Analysis]) -> Analysis:
        """`analyse(self)`, worked out once however many signatures build on it."""
        if analyse not in self._analyses:
            self._analyses[analyse] = analyse(self)
        result: Analysis = self._analyses[analyse]
        return result

    @property
    def preview(self) -> bytes:
        return self.analysed(_encode_preview)


def _encode_preview(picture: Picture) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture.pixels).save(buffer, "JPEG", quality=PREVIEW_QUALITY)
    return buffer.getvalue()


def decode_preview(preview: bytes) -> Bytes:
    return np.asarray(Image.open(io.BytesIO(preview), formats=["JPEG"]))
