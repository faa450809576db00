"""Samples of more than 8 bits: which values are black and white, and their scaling to bytes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbir.records import Bytes

Levels = tuple[float, float]

FULL_16_BITS = 0, 65535


def levels_of(strips: Iterable[NDArray[Any]]) -> Levels:
    """Black and white, judged from the values, for the files that seldom say.

    Sensors put 8, 10 or 12 bits in 16, and floats run to 1 or to 255. Each of these scales is taken only if a deeper
    one would leave the picture all but black. Values on no usual scale are stretched from the least to the greatest.
    """
    low = high = 0.0
    floats = False
    for strip in strips:
        floats = strip.dtype.kind == "f"
        finite = strip[np.isfinite(strip)] if floats else strip
        low, high = min(low, float(finite.min(initial=0))), max(high, float(finite.max(initial=0)))
    slack = 0.25 if floats else 0  # Filters overshoot.
    for white in (1, 255, 1023, 4095, 65535) if floats else (255, 1023, 4095, 65535):
        if -slack * white <= low and high <= (1 + slack) * white:
            return (low, high) if floats and white > 1 and high < white / 16 else (0, white)
    return low, high


def to_bytes(samples: NDArray[Any], levels: Levels) -> Bytes:
    """NaN is black."""
    black, white = levels
    scaled = np.clip(samples.astype(np.float32), black, white)
    scaled *= 255 / (white - black)
    scaled += 0.5 - black * 255 / (white - black)
    return np.fmax(scaled, 0, out=scaled).astype(np.uint8)
