"""The small picture that every signature is worked out from, and its stored preview."""

import io
import math
from collections.abc import Callable
from typing import Any, TypeVar

from cbir.errors import IndexFileError
from cbir.images.failures import Silence, detail_of
from cbir.images.pixels import image_of, pixels_of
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
    image_of(picture.pixels).save(buffer, "JPEG", quality=PREVIEW_QUALITY)
    return buffer.getvalue()


def decode_preview(preview: bytes) -> Bytes:
    """The pixels of a preview from an index file, which may be damaged."""
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        with Silence():
            image = JpegImageFile(io.BytesIO(preview))
            if image.mode != "RGB" or picture_size(*image.size) != image.size:
                raise ValueError(f"it claims {image.width} x {image.height} pixels in mode {image.mode}")
            return pixels_of(image)
    except (SyntaxError, ValueError, OSError) as error:
        raise IndexFileError(f"a preview in the index is damaged: {detail_of(error)}") from error


def picture_size(width: int, height: int) -> tuple[int, int]:
    """The size of the `Picture` of an image of this size."""
    scale = min(1, math.sqrt(PICTURE_PIXELS / (width * height)), PICTURE_MAX_SIDE / max(width, height))
    across, down = max(1, round(width * scale)), max(1, round(height * scale))
    if across * down > PICTURE_PIXELS:
        return int(width * scale), int(height * scale)
    return across, down
