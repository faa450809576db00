import numpy as np
from numpy.typing import NDArray

RECORD_BYTES: int
GRID_SIDE: int
PAINT_LIMIT: int

def describe(labels: NDArray[np.uint8], out: NDArray[np.uint8]) -> None: ...
def scan(
    paints: NDArray[np.uint8],
    amounts: NDArray[np.int16],
    regions: NDArray[np.uint8],
    layouts: NDArray[np.uint8],
    out: NDArray[np.float32],
) -> None: ...
