import numpy as np
from numpy.typing import NDArray

RECORD_BYTES: int
MAX_REGIONS: int
SHAPE_COLUMNS: int

def measure(labels: NDArray[np.uint8], out: NDArray[np.float64]) -> None: ...
def describe(labels: NDArray[np.uint8], colours: NDArray[np.float32], out: NDArray[np.uint8]) -> None: ...
