"""EXIF orientation. The picture is turned once it is small, so a region is first turned back into stored pixels."""

from typing import NamedTuple

from PIL import ExifTags, Image

from cbir.records import Box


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

    def upright(self, image: Image.Image) -> Image.Image:
        return image if self.transpose is None else image.transpose(self.transpose)


_AS_STORED = Orientation()
_BY_TAG: dict[object, Orientation] = {
    2: Orientation(False, True, False, Image.Transpose.FLIP_LEFT_RIGHT),
    3: Orientation(False, True, True, Image.Transpose.ROTATE_180),
    4: Orientation(False, False, True, Image.Transpose.FLIP_TOP_BOTTOM),
    5: Orientation(True, False, False, Image.Transpose.TRANSPOSE),
    6: Orientation(True, True, False, Image.Transpose.ROTATE_270),
    7: Orientation(True, True, True, Image.Transpose.TRANSVERSE),
    8: Orientation(True, False, True, Image.Transpose.ROTATE_90),
}


def orientation_of(loaded: Image.Image) -> Orientation:
    """Ask only after `load`: a TIFF turns itself then, and a PNG may keep its EXIF after its pixels."""
    try:
        return _BY_TAG.get(loaded.getexif().get(ExifTags.Base.Orientation), _AS_STORED)
    except Exception:  # Damaged EXIF raises errors of many kinds, and is no reason to refuse sound pixels.
        return _AS_STORED
