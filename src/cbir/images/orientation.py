"""EXIF orientation. The picture is turned once it is small, so a region is first turned back into stored pixels."""

import re
import struct
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from cbir.images.pixels import image_of, pixels_of
from cbir.records import Box, Bytes


class Orientation(NamedTuple):
    """To stand stored pixels upright: swap their axes, then mirror left to right, then flip top to bottom."""

    swaps: bool = False
    mirrors: bool = False
    flips: bool = False
    transpose: Image.Transpose | None = None  # The three as one step of Pillow's.

    def turn_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.swaps else size

    def stored_box(self, box: Box, upright_size: tuple[int, int]) -> Box:
        left, top, right, bottom = box
        if self.mirrors:
            left, right = upright_size[0] - right, upright_size[0] - left
        if self.flips:
            top, bottom = upright_size[1] - bottom, upright_size[1] - top
        return (top, left, bottom, right) if self.swaps else (left, top, right, bottom)

    def upright(self, pixels: Bytes) -> Bytes:
        return pixels if self.transpose is None else pixels_of(image_of(pixels).transpose(self.transpose))


_LONG = 4  # EXIF's code for a 32-bit value.
_AS_STORED = Orientation()
_BY_TAG: dict[int | None, Orientation] = {
    2: Orientation(False, True, False, Image.Transpose.FLIP_LEFT_RIGHT),
    3: Orientation(False, True, True, Image.Transpose.ROTATE_180),
    4: Orientation(False, False, True, Image.Transpose.FLIP_TOP_BOTTOM),
    5: Orientation(True, False, False, Image.Transpose.TRANSPOSE),
    6: Orientation(True, True, False, Image.Transpose.ROTATE_270),
    7: Orientation(True, True, True, Image.Transpose.TRANSVERSE),
    8: Orientation(True, False, True, Image.Transpose.ROTATE_90),
}


def orientation_of(info: dict[Any, Any]) -> Orientation:
    """Ask only after `load`: a TIFF turns itself then, and a PNG may keep its EXIF after its pixels."""
    return _BY_TAG.get(exif_orientation(info) or _xmp_orientation(info), _AS_STORED)


def exif_orientation(info: dict[Any, Any]) -> int | None:
    """Pillow's `getexif` parses every tag under the GIL, and warns of damage to those that we have no use for."""
    exif = info.get("exif")
    try:
        if not exif and (dump := info.get("Raw profile type exif")):  # ImageMagick's PNGs: three lines, then hex.
            exif = bytes.fromhex(dump.split("\n", 3)[-1])
        if not exif:
            return None
        exif = exif.removeprefix(b"Exif\0\0")
        order = "<" if exif.startswith(b"II") else ">"
        (start,) = struct.unpack_from(order + "I", exif, 4)
        (n_tags,) = struct.unpack_from(order + "H", exif, start)
        for entry in range(start + 2, start + 2 + 12 * n_tags, 12):
            tag, kind = struct.unpack_from(order + "HH", exif, entry)
            if tag == ExifTags.Base.Orientation:
                return int(struct.unpack_from(order + ("I" if kind == _LONG else "H"), exif, entry + 8)[0])
    except (struct.error, ValueError, TypeError):  # Damaged EXIF is no reason to refuse sound pixels.
        pass
    return None


def _xmp_orientation(info: dict[Any, Any]) -> int | None:
    xmp = info.get("xmp")
    found = isinstance(xmp, bytes) and re.search(rb'tiff:Orientation(?:="|>)(\d)', xmp)
    return int(found[1]) if found else None
