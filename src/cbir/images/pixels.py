"""Passing 8-bit pixels between Pillow and NumPy, and walking large images in strips."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from cbir.records import Bytes

STRIP_PIXELS = 1 << 18


def pixels_of(image: Image.Image) -> Bytes:
    """A read-only H x W x C copy."""
    return np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width, -1)


def image_of(pixels: Bytes, mode: str = "RGB") -> Image.Image:
    return Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), np.ascontiguousarray(pixels).data)


def strips(top: int, bottom: int, width: int, multiple: int = 1) -> Iterator[tuple[int, int]]:
    """Ranges of rows that are small enough to convert without a second copy of a large image."""
    step = max(1, STRIP_PIXELS // (width * multiple)) * multiple
    return ((start, min(start + step, bottom)) for start in range(top, bottom, step))
