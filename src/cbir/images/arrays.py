"""A caller's array as 8-bit pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbir.images.depth import FULL_16_BITS, Levels, to_bytes
from cbir.images.pixels import strips
from cbir.records import Bytes

FLOAT_TOLERANCE = 0.01  # Arithmetic leaves values a little outside 0..1.


def checked_pixels(array: NDArray[Any]) -> Bytes:
    """H x W x 1, 3 or 4 bytes: a view of the array if it is uint8. What could be read in two ways is refused."""
    samples = _channels_last(np.asarray(array))
    if samples.dtype == np.uint8:
        return samples
    levels, pixels = _levels(samples), np.empty(samples.shape, np.uint8)
    for top, bottom in strips(0, len(samples), samples.shape[1]):
        pixels[top:bottom] = to_bytes(samples[top:bottom], levels)
    return pixels


def _channels_last(array: NDArray[Any]) -> NDArray[Any]:
    if array.size == 0:
        raise ValueError(f"the array is empty: its shape is {array.shape}")
    if array.ndim == 2:
        return array[:, :, None]
    if array.ndim == 3 and array.shape[2] in (1, 3, 4):
        return array
    problem = f"an image array has the shape H x W, or H x W x 1, 3 or 4 channels, not {array.shape}"
    if array.ndim == 3 and array.shape[0] in (1, 3, 4):
        problem += "; if its channels come first, pass array.transpose(1, 2, 0)"
    elif array.ndim == 4:
        problem += "; pass a batch one image at a time"
    raise ValueError(problem)


def _levels(samples: NDArray[Any]) -> Levels:
    kind = samples.dtype.kind
    if kind == "u" and samples.itemsize == 2:
        if 0 < (high := samples.max()) <= 255:
            raise ValueError(
                f"a uint16 array has its white at 65535, but this one reaches only {high};"
                " if white is 255, convert it to uint8"
            )
        return FULL_16_BITS
    if kind == "f":
        low, high = samples.min(), samples.max()
        if not (np.isfinite(low) and np.isfinite(high)):
            raise ValueError("the array holds NaN or infinite values")
        if low < -FLOAT_TOLERANCE or high > 1 + FLOAT_TOLERANCE:
            raise ValueError(
                f"a float array must lie in the range 0..1, but this one runs from {low:g} to {high:g};"
                " if white is 255, divide by that"
            )
    elif kind != "b":
        raise ValueError(
            f"an array of dtype {samples.dtype} does not say which value is white;"
            " convert it to uint8, uint16, bool, or float in 0..1"
        )
    return 0, 1
