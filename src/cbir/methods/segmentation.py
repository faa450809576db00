"""Cutting a picture into regions of like colour, after Mai and Nguyen Van. See docs/regions.md."""

from dataclasses import dataclass
from operator import index
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.images import Picture, Source, read_picture
from cbir.records import Bytes
from cbir_core import kmeans, regions

BLOCK = 4
MIN_CHANGES = 10
MIN_DISTANCE = 0.005
MIN_GAIN = 0.005
_REGION_LIMIT = 16


class Clusters(NamedTuple):
    """The cluster of each block of `Picture.pixels`, rows x columns, and each cluster's mean RGB in [0, 1]."""

    labels: Bytes
    centroids: NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Region:
    """The blocks of one colour, which need not touch.

    `colour` is their mean RGB from 0 to 255, and `area` their share of the picture. `centroid` and the corners of the
    radar `polygon` are (x, y) in pixels of the upright original. The three measures of shape lie in [0, 1], and a disc
    has nearly 1 for each.
    """

    colour: tuple[int, int, int]
    area: float
    centroid: tuple[float, float]
    polygon: tuple[tuple[float, float], ...]
    compactness: float
    solidity: float
    eccentricity: float


@dataclass(frozen=True, slots=True, eq=False)
class Segmentation:
    """A picture's regions.

    `labels[row, column]` is a block's position in `regions`. `size` is the width and height of the upright original,
    and `block_size` those of a block in its pixels; the last row and column of blocks may be cut short.
    """

    labels: Bytes
    regions: tuple[Region, ...]
    size: tuple[int, int]
    block_size: tuple[float, float]


def segment(
    image: Source,
    *,
    min_changes: int = MIN_CHANGES,
    min_distance: float = MIN_DISTANCE,
    min_gain: float = MIN_GAIN,
    max_regions: int = regions.MAX_REGIONS,
) -> Segmentation:
    """Cut an image into regions by growing k-means. The defaults give those that `method="regions"` compares.

    Iterations end when fewer than `min_changes` blocks change cluster. Clusters are added until the blocks' mean
    distance to their centroids, in RGB scaled to [0, 1], is below `min_distance`, or the last cluster lowered it by
    less than `min_gain`, or there are `max_regions` (at most 16).
    """
    for name, threshold in ("min_changes", index(min_changes)), ("min_distance", min_distance), ("min_gain", min_gain):
        if not threshold >= 0:
            raise ValueError(f"{name} must be at least 0, not {threshold}")
    if not 1 <= index(max_regions) <= _REGION_LIMIT:
        raise ValueError(f"max_regions must be from 1 to {_REGION_LIMIT}, not {max_regions}")
    picture = read_picture(image)
    return outline_clusters(picture, cluster_blocks(picture, min_changes, min_distance, min_gain, max_regions))


def cluster_blocks(
    picture: Picture,
    min_changes: int = MIN_CHANGES,
    min_distance: float = MIN_DISTANCE,
    min_gain: float = MIN_GAIN,
    max_regions: int = regions.MAX_REGIONS,
) -> Clusters:
    """Signatures share the result for the paper's thresholds, through `picture.analysed(cluster_blocks)`."""
    height, width, _ = picture.pixels.shape
    labels = np.empty((-(-height // BLOCK), -(-width // BLOCK)), np.uint8)
    centroids = np.empty((max_regions, 3), np.float32)
    count = kmeans.cluster_blocks(picture.pixels, labels, centroids, 2, min_changes, min_distance, min_gain)
    return Clusters(labels, centroids[:count])


def outline_clusters(picture: Picture, clusters: Clusters) -> Segmentation:
    shapes = np.empty((len(clusters.centroids), regions.SHAPE_COLUMNS))
    regions.measure(clusters.labels, shapes)
    block_size = BLOCK * np.divide(picture.size, picture.pixels.shape[1::-1])

    def in_pixels(coordinates: list[float]) -> tuple[tuple[float, float], ...]:
        points = np.clip(np.reshape(coordinates, (-1, 2)) * block_size, 0, picture.size)
        return tuple(map(tuple, points.tolist()))

    def region(colour: list[float], shape: list[float]) -> Region:
        red, green, blue = (round(255 * channel) for channel in colour)
        area, x, y, compactness, solidity, eccentricity, *corners = shape
        [centroid] = in_pixels([x, y])
        return Region((red, green, blue), area, centroid, in_pixels(corners), compactness, solidity, eccentricity)

    found = tuple(map(region, clusters.centroids.tolist(), shapes.tolist()))
    return Segmentation(clusters.labels, found, picture.size, tuple(block_size.tolist()))
