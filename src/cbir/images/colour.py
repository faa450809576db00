"""From a file's own colours and transparency to opaque sRGB. This is done to the picture once it is small."""

import functools
import io
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from cbir.images.pixels import pixels_of

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

SCREEN_GAMMA = 2.2
NEAR_WHITE = 232  # Lighter than this is lost on white.
MIN_VISIBLE_SHARE = 0.01

_MODE_OF_SPACE = {"GRAY": "L", "RGB ": "RGB", "CMYK": "CMYK"}


def to_srgb(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    """`image` is in mode L, RGB, RGBA or CMYK, and `info` is what Pillow read from its file."""
    colours = _corrected(image if image.mode in ("RGB", "CMYK") else image.convert("RGB"), info)
    return _flattened(colours, image.getchannel("A")) if image.mode == "RGBA" else colours


def _corrected(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    profile, gamma = info.get("icc_profile"), info.get("gamma")
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image.convert(transform.input_mode))
    if image.mode == "CMYK":
        return image.convert("RGB")
    if gamma and not profile and "srgb" not in info and abs(gamma * SCREEN_GAMMA - 1) > 0.01:
        return image.point(_gamma_table(gamma))
    return image


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None if the profile is as good as sRGB, or if it is damaged or does not suit the pixels: viewers ignore those."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        source_mode = _MODE_OF_SPACE[source.profile.xcolor_space]
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), source_mode, "RGB")
    except (ImageCms.PyCMSError, OSError, KeyError, ValueError):
        return None
    if (source_mode == "CMYK") != (mode == "CMYK"):
        return None
    return None if source_mode == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: "ImageCmsTransform") -> bool:
    lattice = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
    return bool(np.abs(pixels_of(transform.apply(Image.fromarray(lattice))).astype(int) - lattice).max() <= 2)


@functools.lru_cache(maxsize=16)
def _gamma_table(gamma: float) -> list[int]:
    return [round(255 * (value / 255) ** (1 / (gamma * SCREEN_GAMMA))) for value in range(256)] * 3


def _flattened(colours: Image.Image, alpha: Image.Image) -> Image.Image:
    """On white, unless next to nothing would show there, as with a white logo: then on black."""
    opacity = pixels_of(alpha)
    if opacity.min() == 255:
        return colours
    on_white = _on_backdrop(colours, alpha, 255)
    n_visible = np.count_nonzero(pixels_of(on_white.convert("L")) < NEAR_WHITE)
    if n_visible >= MIN_VISIBLE_SHARE * np.count_nonzero(opacity):
        return on_white
    on_black = _on_backdrop(colours, alpha, 0)
    return on_black if np.count_nonzero(pixels_of(on_black.convert("L")) > 255 - NEAR_WHITE) > n_visible else on_white


def _on_backdrop(colours: Image.Image, alpha: Image.Image, grey: int) -> Image.Image:
    backdrop = Image.new("RGB", colours.size, (grey, grey, grey))
    backdrop.paste(colours, mask=alpha)
    return backdrop
