import numpy as np
from numpy.typing import NDArray

NEIGHBOURS: int

def link(
    gram: NDArray[np.int32], originals: NDArray[np.int64], neighbours: NDArray[np.int64], lengths: NDArray[np.float64]
) -> None: ...
def settle(
    originals: NDArray[np.int64],
    neighbours: NDArray[np.int64],
    lengths: NDArray[np.float64],
    sources: NDArray[np.int64],
    targets: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None: ...
