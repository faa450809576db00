import numpy as np
from numpy.typing import NDArray

def differences(a: NDArray[np.uint8], b: NDArray[np.uint8], out: NDArray[np.float32]) -> None: ...
