"""The small picture that every signature is worked out from."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from cbir.images.preview import encode_preview
from cbir.records import Bytes

Analysis = TypeVar("Analysis")

# Paper 1's frame at half its size. A budget of pixels, not of length, keeps detail in panoramas.
PICTURE_PIXELS = 192 * 128
PICTURE_MAX_SIDE = 512


class Picture:
    """Upright sRGB pixels, H x W x 3 and C-contiguous, shrunk to fit `PICTURE_PIXELS` and never enlarged.

    `size` is the width and height of the upright original, which `is_sequence` if it has more frames or pages.
    """

    def __init__(self, pixels: Bytes, size: tuple[int, int]) -> None:
        self.pixels = pixels
        self.size = size
        self.is_sequence = False
        self._analyses: dict[object, Any] = {}

    def analysed(self, analyse: Callable[["Picture"], Analysis]) -> Analysis:
        """`analyse(self)`, worked out once however many signatures build on it."""
        if analyse not in self._analyses:
            self._analyses[analyse] = analyse(self)
        result: Analysis = self._analyses[analyse]
        return result

    @property
    def preview(self) -> bytes:
        """The pixels as a small JPEG file."""
        return encode_preview(self.pixels)


def picture_size(width: int, height: int) -> tuple[int, int]:
    """The size of the `Picture` of an image of this size."""
    scale = min(1, math.sqrt(PICTURE_PIXELS / (width * height)), PICTURE_MAX_SIDE / max(width, height))
    across, down = max(1, round(width * scale)), max(1, round(height * scale))
    if across * down > PICTURE_PIXELS:
        return int(width * scale), int(height * scale)
    return across, down
