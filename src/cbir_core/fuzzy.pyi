import numpy as np
from numpy.typing import NDArray

WEIGHTINGS: dict[str, int]

def scan(
    query: NDArray[np.uint8],
    records: NDArray[np.uint8],
    out: NDArray[np.float32],
    alpha: float,
    shape_scale: float,
    weighting: str,
    border_share: float,
) -> None: ...
def match(
    query: NDArray[np.uint8],
    record: NDArray[np.uint8],
    alpha: float,
    shape_scale: float,
    weighting: str,
    border_share: float,
) -> list[tuple[int, float, float]]: ...
