import numpy as np
from numpy.typing import NDArray

def cluster(
    colours: NDArray[np.uint8],
    labels: NDArray[np.uint8],
    centroids: NDArray[np.float32],
    min_clusters: int,
    min_changes: int,
    min_distance: float,
    min_gain: float,
) -> int: ...
def cluster_blocks(
    pixels: NDArray[np.uint8],
    labels: NDArray[np.uint8],
    centroids: NDArray[np.float32],
    min_clusters: int,
    min_changes: int,
    min_distance: float,
    min_gain: float,
) -> int: ...
