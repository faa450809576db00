"""Shrinking part of an image to a given size, with the same result by every route.

Square blocks, a power of two wide, are averaged first; a Catmull-Rom filter then covers the ratio that is left, which
is under two. Averaging blocks is also what a JPEG decoder does when it drafts, so it may take the first steps.
"""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image

from cbir.images.depth import Levels, levels_of, to_bytes
from cbir.images.pixels import image_of, pixels_of, strips
from cbir.records import Box, Bytes
from cbir_core import resample

Size = tuple[int, int]
Area = tuple[float, float, float, float]  # A box whose edges may cut through pixels.

MAX_BLOCK = 64

_MODE_OF_CHANNELS = {1: "L", 3: "RGB", 4: "RGBA"}


def shrink_image(image: Image.Image, area: Area, size: Size) -> Image.Image:
    """The result is in mode L, RGB, RGBA or CMYK. It is `image` itself if there is nothing to do."""
    box = left, top, right, bottom = math.floor(area[0]), math.floor(area[1]), math.ceil(area[2]), math.ceil(area[3])
    mode = _plain_mode(image)
    if area == box and size == (right - left, bottom - top):
        return image if size == image.size and mode == image.mode else _averaged(image, box, 1, mode)
    block = _block_side(area, size)
    area = (area[0] - left) / block, (area[1] - top) / block, (area[2] - left) / block, (area[3] - top) / block
    if mode != "RGBA":
        return _filtered(pixels_of(_averaged(image, box, block, mode)), area, size, mode)
    # Weighting colours by their opacity keeps hidden ones from bleeding in.
    return _filtered(pixels_of(_averaged(image, box, block, "RGBa")), area, size, "RGBa").convert("RGBA")


def shrink_array(pixels: Bytes, size: Size) -> Image.Image:
    """As `shrink_image`, for H x W x C pixels in any memory layout, without first copying them to Pillow."""
    height, width, channels = pixels.shape
    mode = _MODE_OF_CHANNELS[channels]
    if size == (width, height):
        return image_of(pixels, mode)
    if mode == "RGBA":
        return shrink_image(Image.fromarray(pixels), (0, 0, width, height), size)
    block = _block_side((0, 0, width, height), size)
    means = np.empty((-(-height // block), -(-width // block), channels), np.uint8)
    resample.average(pixels, block, means)
    return _filtered(means, (0, 0, width / block, height / block), size, mode)


def _block_side(area: Area, size: Size) -> int:
    ratio = min((area[2] - area[0]) / size[0], (area[3] - area[1]) / size[1], MAX_BLOCK)
    return 1 << (max(int(ratio), 1).bit_length() - 1)


def _filtered(pixels: Bytes, area: Area, size: Size, mode: str) -> Image.Image:
    if area == (0, 0, *size):
        return image_of(pixels, mode)
    out = np.empty((size[1], size[0], pixels.shape[2]), np.uint8)
    resample.resize(pixels, area, out)
    return image_of(out, mode)


def _plain_mode(image: Image.Image) -> str:
    if image.has_transparency_data:
        return "RGBA"
    if image.mode == "CMYK":
        return "CMYK"
    return "L" if image.mode == "1" or image.mode == "L" or _is_deep(image) else "RGB"


def _is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def _averaged(image: Image.Image, box: Box, block: int, mode: str) -> Image.Image:
    """The means of the blocks in `box`, in `mode`."""
    left, top, right, bottom = box
    if image.mode == mode:
        return image if block == 1 and box == (0, 0, *image.size) else image.reduce(block, box)
    convert = _converter(image, mode)
    means = Image.new(mode, (-((left - right) // block), -((top - bottom) // block)), None)
    for start, stop in strips(top, bottom, right - left, block):
        means.paste(convert(image.crop((left, start, right, stop))).reduce(block), (0, (start - top) // block))
    return means


def _converter(image: Image.Image, mode: str) -> Callable[[Image.Image], Image.Image]:
    if _is_deep(image):
        rows = strips(0, image.height, image.width)
        levels = levels_of(np.asarray(image.crop((0, start, image.width, stop))) for start, stop in rows)
        return lambda strip: _converted(_shallow(strip, levels), mode)
    return lambda strip: _converted(strip, mode)


def _shallow(deep: Image.Image, levels: Levels) -> Image.Image:
    """Pillow's own conversion clips at 255."""
    samples = np.asarray(deep)
    grey = Image.fromarray(to_bytes(samples, levels))
    if "transparency" in deep.info:
        grey.putalpha(Image.fromarray(samples != deep.info["transparency"]))
    return grey


def _converted(image: Image.Image, mode: str) -> Image.Image:
    if image.mode == "La":
        image = image.convert("LA")
    if mode == "RGBa" and image.mode != "RGBA":
        image = image.convert("RGBA")
    return image if image.mode == mode else image.convert(mode)
