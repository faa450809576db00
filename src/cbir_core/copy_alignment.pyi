import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def align(
    query: _Floats, stored: _Floats, warp: NDArray[np.float64], pixels: int, steps: int, blocks: _Floats
) -> int: ...
