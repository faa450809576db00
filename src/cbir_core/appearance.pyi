import numpy as np
from numpy.typing import NDArray

MIN_SIDE: int
UNIT: int
BINS: int
HISTOGRAMS: dict[str, slice]

def histograms(pixels: NDArray[np.uint8], out: NDArray[np.int16]) -> tuple[float, float]: ...
