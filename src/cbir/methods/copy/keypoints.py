"""Keypoints and their codes, and the columns that copy search stores."""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.images import Picture
from cbir.methods.contract import Column
from cbir.records import Bytes
from cbir_core import copy_points

Floats = NDArray[np.float32]
Codes = NDArray[np.uint64]

# A stored picture is described at this many pixels, whatever its size.
_PLANE_PIXELS = 96 * 64
_PLANE_MAX_SIDE = 256
# A query is described at these multiples of that size, a sixth of an octave apart: from a crop that keeps a tenth of
# the stored picture's area to a view in which the stored picture fills a fifth.
ZOOMS = tuple(round(2 ** (step / 6), 3) for step in range(-10, 8))
_POINTS_AT_STORED_SIZE = 96

_PROJECTIONS = 48
_ODD_BITS = np.uint64(0x0AAA_AAAA_AAAA)

WORDS_PER_RECORD = 30
_POINTS_BYTES = 8 * WORDS_PER_RECORD
_FRAME_BYTES = 40


class Keypoints(NamedTuple):
    """Rows of `points` are (x, y, dx, dy) in a picture's pixels. `codes` are the signs of the rows of `projections`."""

    points: Floats
    projections: Floats
    codes: Codes

    def with_mirror_image(self) -> "Keypoints":
        """These and then their reflections in the picture's left edge. The odd bits of a code flip in a mirror."""
        points = self.points * np.array([-1, 1, -1, 1], np.float32)
        projections = self.projections * np.tile(np.array([1, -1], np.float32), _PROJECTIONS // 2)
        pairs: Any = zip(self, (points, projections, self.codes ^ _ODD_BITS), strict=True)
        return Keypoints(*map(np.concatenate, pairs))


def luma(pixels: Bytes) -> Floats:
    grey = np.empty(pixels.shape[:2], np.float32)
    copy_points.grey(pixels, grey)
    return grey


def find_patches(grey: Floats, zoom: float) -> tuple[Floats, Floats]:
    """The keypoints of a picture at `zoom` times the stored size, and the 64 samples around each."""
    count = round(_POINTS_AT_STORED_SIZE * zoom)
    points, patches = np.empty((count, 4), np.float32), np.empty((count, 64), np.float32)
    found = copy_points.detect(grey, *_plane_size(grey.shape, zoom), points, patches)
    return points[:found], patches[:found]


def find_keypoints(grey: Floats, zooms: tuple[float, ...] = (1,)) -> Keypoints:
    points, patches = map(np.concatenate, zip(*(find_patches(grey, zoom) for zoom in zooms), strict=True))
    projections, codes = np.empty((len(points), _PROJECTIONS), np.float32), np.empty(len(points), np.uint64)
    copy_points.project(patches, _projection(), projections, codes)
    return Keypoints(points, projections, codes)


def _plane_size(shape: tuple[int, ...], zoom: float = 1) -> tuple[int, int]:
    height, width = shape[:2]
    scale = zoom * min(math.sqrt(_PLANE_PIXELS / (width * height)), _PLANE_MAX_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


@cache
def _projection() -> Floats:
    """Fitted by scripts/fit_copy_codes.py."""
    table: NDArray[np.int16] = np.load(Path(__file__).with_name("projection.npy"))
    return table.astype(np.float32)


def _describe(picture: Picture) -> Bytes:
    record = np.empty(_POINTS_BYTES + _FRAME_BYTES, np.uint8)
    copy_points.describe(picture.pixels, *_plane_size(picture.pixels.shape), _projection(), record)
    return record


POINTS = Column("copy_points", 1, _POINTS_BYTES, lambda picture: picture.analysed(_describe)[:_POINTS_BYTES])
FRAME = Column("copy_frame", 1, _FRAME_BYTES, lambda picture: picture.analysed(_describe)[_POINTS_BYTES:])
SEQUENCE = Column("sequence", 1, 1, lambda picture: np.array([picture.is_sequence], np.uint8))
