"""Paper 2: Fourier descriptors and radial Chebyshev moments of the object in a picture.

Neelima, Sreenivasa Reddy and Kalpitha, "An efficient QBIR system using adaptive segmentation and multiple features".
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from cbir.images import Picture
from cbir.methods.contract import Column
from cbir.methods.scan import Distances, ScanMethod
from cbir.methods.silhouette import silhouette
from cbir.records import Bytes
from cbir_core import shape as kernel

Metric = Literal["cityblock", "euclidean"]


def _describe(picture: Picture) -> Bytes:
    found, record = picture.analysed(silhouette), np.empty(kernel.RECORD_BYTES, np.uint8)
    kernel.describe(found.figure, found.contour, record)
    return record


SHAPE = Column("shape", version=1, width=kernel.RECORD_BYTES, describe=_describe)


@dataclass(frozen=True)
class Shape(ScanMethod):
    """Rank by the shape of the largest object on a plain backdrop, whatever its colour, size, place or angle.

    `metric` is the distance between two pictures' features: "cityblock" or "euclidean".
    """

    metric: Metric = "cityblock"

    column = SHAPE

    def __post_init__(self) -> None:
        if self.metric not in get_args(Metric):
            raise ValueError(f"metric must be 'cityblock' or 'euclidean', not {self.metric!r}")

    def measure(self, record: Bytes, records: Bytes, out: Distances) -> None:
        kernel.scan(record, records, out, self.metric == "euclidean")
