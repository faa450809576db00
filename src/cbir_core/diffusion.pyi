import numpy as np
from numpy.typing import NDArray

def diffuse(gram: NDArray[np.int32], sources: NDArray[np.float64], out: NDArray[np.float64]) -> None: ...
