"""Whole frames in their eight orientations: what finds a copy that is too small, blurred or plain for keypoints.

An orientation is a number from 0 to 7: bit 2 transposes, and then bit 0 flips left to right and bit 1 top to bottom.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cbir.records import Bytes, Scores

# Two rows of three numbers, which take (x, y, 1) in one picture to (x, y) in another.
Warp = NDArray[np.float64]

SIDE = 6
CELLS = SIDE * SIDE


def oriented(pixels: Bytes, orientation: int) -> Bytes:
    """A contiguous copy of a picture, or the picture itself."""
    pixels = pixels.swapaxes(0, 1) if orientation & 4 else pixels
    return np.ascontiguousarray(pixels[:: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1])


_CELL_ORDERS = np.array(
    [
        [*oriented(np.arange(CELLS, dtype=np.uint8).reshape(SIDE, SIDE), i).flat, *range(CELLS, CELLS + 4)]
        for i in range(8)
    ]
)


def orientations(frame: Bytes) -> Bytes:
    """The frames that a picture would have in each orientation."""
    return frame.take(_CELL_ORDERS)


def correlations(frame: Bytes, other: Bytes) -> Scores:
    """How well the cells of a frame in each orientation correlate with those of another."""
    ours, theirs = (
        CELLS * cells.astype(np.int64) - cells.sum(dtype=np.int64) for cells in (frame[:CELLS], other[:CELLS])
    )
    products: Scores = ours[_CELL_ORDERS[:, :CELLS]] @ theirs
    return products / math.sqrt(int(ours @ ours) * int(theirs @ theirs) + 1)


def invariants(frames: Bytes) -> Bytes:
    """Frames with the cells sorted that orientations swap. They differ no more than the frames in any orientation."""
    keys = frames.copy()
    for cells in {tuple(sorted(set(cells))) for cells in _CELL_ORDERS.T[:CELLS].tolist()}:
        keys[:, cells] = np.sort(frames[:, cells], axis=1)
    return keys


def frame_warp(orientation: int, source: tuple[int, ...], target: tuple[int, ...]) -> Warp:
    """The warp that orients a picture of the shape `source` and stretches it over one of the shape `target`."""
    unit = np.eye(3)[[1, 0] if orientation & 4 else [0, 1]]
    for axis in (0, 1):
        if orientation >> axis & 1:
            unit[axis] = (0, 0, 1) - unit[axis]
    warp: Warp = unit / (source[1], source[0], 1) * [[target[1]], [target[0]]]
    return warp
