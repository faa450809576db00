import numpy as np
from numpy.typing import NDArray

def encode_scan(pixels: NDArray[np.uint8], steps: NDArray[np.uint8], codes: NDArray[np.uint16]) -> bytes: ...
