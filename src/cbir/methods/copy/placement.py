"""From a warp between two previews to a `Placement` in the original."""

import math

import numpy as np
from numpy.typing import NDArray

from cbir.methods.copy.frames import Warp
from cbir.records import Placement

# Where a query's corners fall, clockwise from its top left: x then y, as shares of the stored picture's sides.
Corners = NDArray[np.float64]

_UNIT_SQUARE = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]])


def corners(warp: Warp, query: tuple[int, ...], stored: tuple[int, ...]) -> Corners:
    """`query` and `stored` are the shapes of the pictures that `warp` joins."""
    # No matrix product: BLAS rounds differently from one CPU to the next.
    terms = (warp * (query[1], query[0], 1))[:, :, np.newaxis] * _UNIT_SQUARE
    shares: Corners = terms.sum(axis=1) / [[stored[1]], [stored[0]]]
    return shares


def placement(shares: Corners, size: tuple[int, int]) -> Placement:
    """`size` is the stored original's."""
    points = shares.T * size
    (right_x, right_y), (down_x, down_y) = (side / math.hypot(*side) for side in points[[1, 3]] - points[0])
    mirrored = bool(right_x * down_y < right_y * down_x)
    sign = -1 if mirrored else 1
    rotation = round(math.degrees(math.atan2(right_y - sign * down_x, sign * right_x + down_y)), 1) % 360
    left, top, right, bottom = (round(edge) for end in (points.min(0), points.max(0)) for edge in end.clip(0, size))
    return Placement((left, top, right, bottom), tuple(map(tuple, points.round(1).tolist())), mirrored, rotation)
