"""Plain copies: the whole picture, at most resized, recompressed, converted, mirrored or turned by right angles.

Errors are measured against what resizing and recompression leave, so that 1 is about the harm of a JPEG of quality 15.
Such harm is spread all over a picture. An error that stands out from the rest is a change of content.
"""

from typing import NamedTuple

import numpy as np

from cbir.methods.copy.frames import CELLS, orientations, oriented
from cbir.methods.copy.views import View
from cbir.records import Bytes
from cbir_core import copy_difference

# No byte of the two frames may differ by more than this, nor their cells on average by more than the next.
FRAME_REACH = 10
_MAX_FRAME_ERROR = 3
# A nearly symmetric picture has several orientations to try: those within this much of the best, summed over cells.
_RIVAL_MARGIN = 12
# A block's allowance is noise^2 + (shift x slope)^2: grey levels and pixels, for luma and for colour.
_NOISE = np.array([[2.5], [5]], np.float32)
_SHIFT = np.array([[0.3], [0.6]], np.float32)
# Making a thumbnail rounds its size, which can move its far edges by most of a pixel.
_THUMBNAIL_SHIFT = np.array([[0.6], [1.2]], np.float32)
_MAX_TYPICAL_ERROR = 1.25


class PlainCopy(NamedTuple):
    """`harm` runs from 0 to 1, the most that is accepted. `orientation` takes the query to the stored picture.

    `worst` is the largest error of any block.
    """

    harm: float
    orientation: int
    worst: float

    @property
    def is_clean(self) -> bool:
        """If not, the errors are large enough to hide a slightly different view."""
        return self.harm <= 0.4 and self.worst <= 1.4


class Errors(NamedTuple):
    typical: float
    worst: float
    typical_colour: float
    worst_colour: float


def plain_copy(query: View, stored: View) -> PlainCopy | None:
    gaps = np.abs(orientations(query.frame).astype(np.int16) - stored.frame)
    tint = int(gaps[0, CELLS:-1].max())
    # With no detail to go by, the colour is the whole picture.
    if tint and np.ptp(stored.frame[:CELLS]) <= 1:
        return None
    if query.preview == stored.preview and not gaps[0].any():
        return PlainCopy(0.0, 0, 0.0)
    distances = gaps[:, :CELLS].sum(axis=1)
    likely = distances <= min(distances.min() + _RIVAL_MARGIN, _MAX_FRAME_ERROR * CELLS)
    for orientation in sorted(np.flatnonzero(likely & (gaps.max(axis=1) <= FRAME_REACH)).tolist(), key=distances.item):
        errors = errors_between(oriented(query.pixels, orientation), stored.pixels)
        if errors and is_noise(errors, tint):
            return PlainCopy(errors.typical / _MAX_TYPICAL_ERROR, orientation, errors.worst)
    return None


def errors_between(ours: Bytes, theirs: Bytes) -> Errors | None:
    """None if the pictures differ in shape."""
    (height, width), (their_height, their_width) = ours.shape[:2], theirs.shape[:2]
    # Each side of each picture may have been rounded by a pixel.
    if abs(width * their_height - height * their_width) > max(width + height, their_width + their_height):
        return None
    blocks = np.empty((4, -(-min(height, their_height) // 4) * -(-min(width, their_width) // 4)), np.float32)
    copy_difference.differences(ours, theirs, blocks)
    squares, slopes = blocks[::2], blocks[1::2]
    shift = _SHIFT if abs(height - their_height) + abs(width - their_width) <= 2 else _THUMBNAIL_SHIFT
    luma, colour = squares / (_NOISE**2 + shift**2 * slopes)
    # A wide blank backdrop must not water down the errors in what stands on it.
    weights = 0.02 + slopes[0] / (slopes[0] + 4)
    figures = (luma * weights).sum() / weights.sum(), luma.max(), colour.sum() / len(colour), colour.max()
    return Errors(*np.sqrt(figures).tolist())


def is_noise(errors: Errors, tint: int) -> bool:
    return (
        errors.typical <= _MAX_TYPICAL_ERROR
        and errors.worst <= min(0.3 + 5.5 * errors.typical, 6)
        and errors.typical_colour <= 0.55 + errors.typical
        and errors.worst_colour <= 2 + 6 * errors.typical
        and tint <= 1 + 4 * errors.typical
    )
