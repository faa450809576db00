import numpy as np
from numpy.typing import NDArray

def find(
    pixels: NDArray[np.uint8], contrast: NDArray[np.uint8], figure: NDArray[np.uint8], contour: NDArray[np.float32]
) -> tuple[int, float, float]: ...
