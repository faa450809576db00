"""Shrinking part of an image to a given size, with the same result by every route.

Square blocks, a power of two wide, are averaged first; a Catmull-Rom filter then covers the ratio that is left, which
is under two. Averaging blocks is also what a JPEG decoder does when it drafts, so it may take the first steps.

Results have one channel (grey), three (RGB) or four: CMYK, or else RGBA with colours multiplied by their opacity.
"""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from cbir.images.depth import FULL_16_BITS, Levels, levels_of, to_bytes
from cbir.images.pixels import pixels_of, strips
from cbir.records import Box, Bytes
from cbir_core import resample

Size = tuple[int, int]
Area = tuple[float, float, float, float]  # A box whose edges may cut through pixels.

MAX_BLOCK = 64


def shrink_image(image: Image.Image, area: Area, size: Size) -> Bytes:
    box = left, top, _, _ = math.floor(area[0]), math.floor(area[1]), math.ceil(area[2]), math.ceil(area[3])
    block = _block_side(area[2] - area[0], area[3] - area[1], size)
    area = (area[0] - left) / block, (area[1] - top) / block, (area[2] - left) / block, (area[3] - top) / block
    return _filtered(_image_means(image, box, block), area, size)


def shrink_array(pixels: Bytes, size: Size) -> Bytes:
    """The result shares no memory with `pixels`."""
    height, width = pixels.shape[:2]
    block = _block_side(width, height, size)
    return _filtered(np.ascontiguousarray(_means(pixels, block)), (0, 0, width / block, height / block), size)


def _block_side(width: float, height: float, size: Size) -> int:
    ratio = min(width / size[0], height / size[1], MAX_BLOCK)
    return 1 << (max(int(ratio), 1).bit_length() - 1)


def _filtered(pixels: Bytes, area: Area, size: Size) -> Bytes:
    if area == (0, 0, *size):
        return pixels
    out = np.empty((size[1], size[0], pixels.shape[2]), np.uint8)
    resample.resize(pixels, area, out)
    return out


def _means(pixels: Bytes, block: int) -> Bytes:
    """Transposed and BGR views are read in the order of their memory, which is many times quicker."""
    height, width, channels = pixels.shape
    if abs(pixels.strides[0]) < abs(pixels.strides[1]):
        return _means(pixels.swapaxes(0, 1), block).swapaxes(0, 1)
    if channels == 3 and pixels.strides[2] < 0:
        return _means(pixels[:, :, ::-1], block)[:, :, ::-1]
    means = np.empty((-(-height // block), -(-width // block), channels), np.uint8)
    resample.average(pixels, block, means)
    return means


def _image_means(image: Image.Image, box: Box, block: int) -> Bytes:
    whole = 0, 0, *image.size
    if image.mode == "CMYK" or (image.mode in ("L", "RGB", "RGBa") and "transparency" not in image.info):
        return pixels_of(image if block == 1 and box == whole else image.reduce(block, box))
    levels: Levels | None = None
    if image.mode.startswith("I;16") and "compression" not in image.info:  # which marks a TIFF, even a copy of one
        levels = FULL_16_BITS
    elif image.mode[0] in "IF":
        levels = levels_of(map(np.asarray, _strips(image, whole)))
    return np.concatenate([_means(_plain(strip, levels), block) for strip in _strips(image, box, block)])


def _strips(image: Image.Image, box: Box, multiple: int = 1) -> Iterator[Image.Image]:
    left, top, right, bottom = box
    for start, stop in strips(top, bottom, right - left, multiple):
        yield image if (right - left, stop - start) == image.size else image.crop((left, start, right, stop))


def _plain(image: Image.Image, levels: Levels | None) -> Bytes:
    """Grey, RGB or RGBA bytes. Samples of more than 8 bits need `levels`: Pillow's own conversion clips them at 255."""
    if levels:
        samples = np.asarray(image)[:, :, None]
        grey = to_bytes(samples, levels)
        if "transparency" not in image.info:
            return grey
        return np.dstack([grey, grey, grey, (samples != image.info["transparency"]) * np.uint8(255)])
    if image.mode == "La":  # Pillow converts this mode to no other.
        image = image.convert("LA")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "1" else "RGB"
    return pixels_of(image if image.mode == mode else image.convert(mode))
