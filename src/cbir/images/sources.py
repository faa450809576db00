"""The ways in: any kind of source, read as pixels or as a `Picture`, with every failure named."""

import io
import operator
import os
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir.errors import ImageError, RegionError
from cbir.images import files
from cbir.images.failures import Unreadable, cause_of
from cbir.images.picture import Picture, picture_size
from cbir.images.render import Request, render_array, render_file, render_image
from cbir.records import Box, Bytes, Fingerprint

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any]

_PATH_OR_CONTENT = (str, os.PathLike, bytes, bytearray, memoryview, Image.Image)
_WHOLE_PICTURE = Request(picture_size)


def load_image(source: Source, max_side: int | None = None) -> Bytes:
    """The picture as the index reads it: a new H x W x 3 array of upright, opaque sRGB bytes.

    `source` is a path, an encoded image as bytes or in a binary file, a Pillow image, or an array (grey, RGB or RGBA;
    uint8, uint16, bool or float in 0..1). With `max_side`, a larger picture is shrunk to that, which is much quicker
    for a JPEG. Raises `ImageError` if the source cannot be read.
    """
    if max_side is not None and operator.index(max_side) < 1:
        raise ValueError(f"max_side must be at least 1, not {max_side}")

    def fit(width: int, height: int) -> tuple[int, int]:
        scale = min(1, max_side / max(width, height)) if max_side else 1
        return max(1, round(width * scale)), max(1, round(height * scale))

    return np.require(_read(source, Request(fit))[0].pixels, requirements="W")


def read_picture(source: Source, region: Box | None = None) -> Picture:
    """`region` is (left, top, right, bottom) in pixels of the upright original; the picture is then that part alone."""
    request = _WHOLE_PICTURE if region is None else Request(picture_size, whole_box(region))
    return _read(source, request)[0]


def read_fingerprinted(source: Source) -> tuple[Picture, Fingerprint | None]:
    """Arrays and Pillow images have no fingerprint."""
    return _read(source, _WHOLE_PICTURE, fingerprinted=True)


def fingerprint(path: files.FilePath) -> Fingerprint:
    """What `read_fingerprinted` would give for the file, without decoding it."""
    try:
        with files.from_path(path) as file:
            return file.fingerprint()
    except (OSError, Unreadable) as error:
        raise ImageError(source_name(path), cause_of(error)) from error


def rereadable(source: Any) -> Source:
    """The source, or the content of a stream that could be read only once."""
    is_stream = hasattr(source, "read") and not (hasattr(source, "seekable") and source.seekable())
    readable: Source = source.read() if is_stream else source
    return readable


def source_name(source: Source) -> str:
    """How messages refer to a source: by its path if it has one."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return f"<{len(source):,} bytes>"
    if isinstance(source, np.ndarray):
        return f"<array of shape {source.shape}>"
    if isinstance(source, Image.Image):
        return os.fsdecode(getattr(source, "filename", "") or f"<image of {source.width} x {source.height} pixels>")
    name = getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else f"<{type(source).__name__}>"


def whole_box(region: Box) -> Box:
    try:
        left, top, right, bottom = (int(round(edge)) for edge in region)  # noqa: RUF046 (NumPy's may round to a float)
    except (ValueError, TypeError, OverflowError):
        raise RegionError(f"a region is four numbers, (left, top, right, bottom), not {region!r}") from None
    return left, top, right, bottom


def _read(source: Source, request: Request, fingerprinted: bool = False) -> tuple[Picture, Fingerprint | None]:
    if isinstance(source, np.ndarray):
        return render_array(source, request), None
    if not isinstance(source, _PATH_OR_CONTENT) and not hasattr(source, "read"):
        raise TypeError(
            f"an image is a path, bytes, a binary file, a Pillow image or a NumPy array, not {type(source).__name__}"
        )
    if isinstance(source, io.TextIOBase):
        raise TypeError("an image file must be opened in binary mode")
    try:
        if isinstance(source, Image.Image):
            return render_image(source, request), None
        with _encoded(source) as file:
            return render_file(file, request), file.fingerprint() if fingerprinted else None
    except RegionError:
        raise
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise ImageError(source_name(source), cause_of(error)) from error


def _encoded(source: files.FilePath | bytes | bytearray | memoryview | IO[bytes]) -> files.Encoded:
    if isinstance(source, str | os.PathLike):
        return files.from_path(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return files.from_bytes(bytes(source))
    return files.from_file(source)
