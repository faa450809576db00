"""Turning any image source into upright sRGB pixels."""

import hashlib
import io
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from cbir.errors import ImageError
from cbir.images.picture import PICTURE_MAX_SIDE, PICTURE_PIXELS, Picture, decode_preview
from cbir.records import Box, Bytes, Fingerprint

Source = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".gif"})


def _open(source):
    if isinstance(source, np.ndarray):
        return Image.fromarray(source)
    try:
        return source if isinstance(source, Image.Image) else Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
    except OSError as error:
        raise ImageError(str(source)[:200], str(error)) from error


def load_image(source: Source, max_side: int | None = None) -> Bytes:
    image = _open(source).convert("RGB")
    if max_side:
        image.thumbnail((max_side, max_side))
    return np.asarray(image)


def read_picture(source: Source, region: Box | None = None) -> Picture:
    image = _open(source).crop(region) if region else _open(source)
    size = w, h = image.size
    scale = min(1, (PICTURE_PIXELS / (w * h)) ** 0.5, PICTURE_MAX_SIDE / max(size))
    small = max(1, round(w * scale)), max(1, round(h * scale))
    if small[0] * small[1] > PICTURE_PIXELS:
        small = max(1, int(w * scale)), max(1, int(h * scale))
    factor = 1 << (min(w // small[0], h // small[1]).bit_length() - 1)
    drafted = image is not source and factor > 1 and image.draft("RGB", (w // factor, h // factor))
    done = round(w / drafted[1][2]) if drafted else 1
    image = image.convert("RGB").reduce(factor // done)
    return Picture(np.asarray(image.resize(small, Image.Resampling.BICUBIC, (0, 0, w / factor, h / factor))), size)


def fingerprint(path: str | os.PathLike[str]) -> Fingerprint:
    status = os.stat(path)
    return Fingerprint(status.st_size, status.st_mtime_ns, hashlib.sha256(Path(path).read_bytes()).digest()[:16])


def read_fingerprinted(source: Source) -> tuple[Picture, Fingerprint | None]:
    picture = read_picture(source)
    if isinstance(source, bytes):
        return picture, Fingerprint(len(source), 0, hashlib.sha256(source).digest()[:16])
    return picture, fingerprint(source) if isinstance(source, str | os.PathLike) else None
