"""`method="regions"`: fuzzy matching of colour regions and their shapes, after Mai and Nguyen Van.

docs/regions.md has the formulas.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from cbir.images import Picture
from cbir.methods.contract import Column, Subject
from cbir.methods.scan import Distances, ScanMethod
from cbir.methods.segmentation import cluster_blocks
from cbir.records import Bytes
from cbir_core import fuzzy, regions

Weighting = Literal["area_border", "area", "highlight", "centre", "center", "border", "distinctness", "count", "equal"]

_RANGES = {"alpha": (0.01, 100), "shape_scale": (0, 16), "border_share": (0, 1)}


def _describe(picture: Picture) -> Bytes:
    record = np.empty(regions.RECORD_BYTES, np.uint8)
    regions.describe(*picture.analysed(cluster_blocks), record)
    return record


REGIONS = Column("regions", version=1, width=regions.RECORD_BYTES, describe=_describe)


def stored_colours(subject: Subject) -> NDArray[np.float32]:
    """Each region's mean RGB in [0, 1], and then repeats of the first. A record keeps its features in pairs."""
    red_green, blue_compactness = subject.record(REGIONS)[: 4 * regions.MAX_REGIONS].reshape(2, regions.MAX_REGIONS, 2)
    return (np.column_stack([red_green, blue_compactness[:, 0]]) / 255).astype(np.float32)


class RegionMatch(NamedTuple):
    """A region's best match, as a position among the other picture's regions, and its part in the score."""

    partner: int
    similarity: float
    weight: float


@dataclass(frozen=True)
class Regions(ScanMethod):
    """Match each colour region of one picture to the most alike in the other. The defaults are the paper's.

    A larger `alpha` forgives small differences more and large ones less. `shape_scale` is how much a region's shape
    counts beside its colour. `weighting` says which regions matter most:

    - "area": the large ones, which are usually background; "highlight": the small ones
    - "centre" (or "center"), "border": those whose centroid lies there
    - "area_border": by area, with `border_share` of the weight given as for "border"
    - "distinctness": those whose colour stands out from the rest of the picture
    - "count": all of a picture's regions alike, and both pictures alike; "equal": all regions of both alike
    """

    alpha: float = 5.0
    weighting: Weighting = "area_border"
    shape_scale: float = 0.5
    border_share: float = 0.1

    column: ClassVar[Column] = REGIONS

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
        if self.weighting not in get_args(Weighting):
            raise ValueError(f"weighting must be one of {', '.join(get_args(Weighting))}, not {self.weighting!r}")
        if self.weighting == "center":
            object.__setattr__(self, "weighting", "centre")

    def measure(self, record: Bytes, records: Bytes, out: Distances) -> None:
        fuzzy.scan(record, records, out, self.alpha, self.shape_scale, self.weighting, self.border_share)

    def match(self, a: Subject, b: Subject) -> tuple[list[RegionMatch], list[RegionMatch]]:
        """The best match of each region of `a`, and of each region of `b`, in the order that `segment` gives them.

        Over both lists, the weights sum to 1, and weight times similarity sums to `compare(a, b)`.
        """

        def one_way(record: Bytes, other: Bytes) -> list[RegionMatch]:
            rows = fuzzy.match(record, other, self.alpha, self.shape_scale, self.weighting, self.border_share)
            return [RegionMatch(*row) for row in rows]

        first, second = a.record(REGIONS), b.record(REGIONS)
        return one_way(first, second), one_way(second, first)
