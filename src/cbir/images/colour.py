"""From a file's own colours and transparency to opaque sRGB. This is done to the picture once it is small."""

import functools
import io
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

from cbir.images.pixels import image_of, pixels_of
from cbir.records import Bytes
from cbir_core import resample

Correction = Callable[[Image.Image], Image.Image]  # From RGB or CMYK to sRGB.

SCREEN_GAMMA = 2.2
NEAR_WHITE = 232  # A colour that is no darker than this in any channel is lost on white.
MIN_VISIBLE_SHARE = 0.02

_MODE_OF_SPACE = {"GRAY": "L", "RGB ": "RGB", "CMYK": "CMYK"}


def to_srgb(pixels: Bytes, info: dict[Any, Any], inks: bool = False) -> Bytes:
    """`pixels` are as `shrink` gives them, in CMYK if `inks`. `info` is what Pillow read from their file."""
    correct = _correction(info, inks)
    if inks:
        image = image_of(pixels, "CMYK")
        return pixels_of(correct(image) if correct else image.convert("RGB"))
    if pixels.shape[2] == 4:
        return _flattened(_corrected_under_opacity(pixels, correct) if correct else pixels)
    if pixels.shape[2] == 1:
        pixels = np.concatenate([pixels] * 3, axis=2)
    return pixels_of(correct(image_of(pixels))) if correct else pixels


def _correction(info: dict[Any, Any], inks: bool) -> Correction | None:
    """As in the PNG standard, a profile outranks an sRGB mark, which outranks a gamma."""
    if profile := info.get("icc_profile"):
        return _profile_correction(profile, inks)
    gamma = info.get("gamma")
    if gamma and not inks and "srgb" not in info and abs(gamma * SCREEN_GAMMA - 1) > 0.01:
        return _gamma_correction(gamma)
    return None


@functools.lru_cache(maxsize=16)
def _profile_correction(profile: bytes, inks: bool) -> Correction | None:
    """None if the profile is as good as sRGB, or if it is damaged or does not suit the pixels: viewers ignore those."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _MODE_OF_SPACE[source.profile.xcolor_space]
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError, KeyError, ValueError):
        return None
    if (mode == "CMYK") != inks or (mode == "RGB" and _changes_nothing(transform.apply)):
        return None
    if mode == "L":  # A curve for each channel, because colour pictures sometimes carry a grey profile by mistake.
        return _curve(transform.apply(Image.frombytes("L", (256, 1), bytes(range(256)))).getchannel("G").tobytes())
    return transform.apply


def _changes_nothing(correct: Correction) -> bool:
    lattice = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
    return bool(np.abs(pixels_of(correct(image_of(lattice))).astype(int) - lattice).max() <= 2)


@functools.lru_cache(maxsize=16)
def _gamma_correction(gamma: float) -> Correction:
    return _curve(round(255 * (value / 255) ** (1 / (gamma * SCREEN_GAMMA))) for value in range(256))


def _curve(levels: Iterable[int]) -> Correction:
    table = list(levels) * 3
    return lambda image: image.point(table)


def _corrected_under_opacity(pixels: Bytes, correct: Correction) -> Bytes:
    plain = image_of(pixels, "RGBa").convert("RGBA")
    corrected = correct(plain.convert("RGB"))
    corrected.putalpha(plain.getchannel("A"))
    return pixels_of(corrected.convert("RGBa"))


def _flattened(pixels: Bytes) -> Bytes:
    """On white, unless next to nothing would show there, as with a white logo: then on black."""
    on_white = np.empty((*pixels.shape[:2], 3), np.uint8)
    n_on_white, n_on_black, n_clear = resample.flatten(pixels, 255 - NEAR_WHITE, on_white)
    # A black backdrop reveals no more than the smaller of the figure and the ground.
    return pixels[:, :, :3].copy() if n_on_white < MIN_VISIBLE_SHARE * min(n_on_black, n_clear) else on_white
