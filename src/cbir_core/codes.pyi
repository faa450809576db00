import numpy as np
from numpy.typing import NDArray

def code_bytes(width: int) -> int: ...
def encode(
    vectors: NDArray[np.int8], centroids: NDArray[np.int8], cells: NDArray[np.uint16], out: NDArray[np.uint8]
) -> None: ...
def search(
    probe: NDArray[np.int8],
    cell_dots: NDArray[np.int32],
    codes: NDArray[np.uint8],
    allowed: NDArray[np.uint8] | None,
    loose: NDArray[np.int32],
    members: NDArray[np.int32],
    starts: NDArray[np.int64],
    order: NDArray[np.int64],
    least: int,
    patience: float,
    leaders: NDArray[np.int64],
    best: NDArray[np.int64],
) -> int: ...
