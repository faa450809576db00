"""What a method finds when it compares two pictures, as plain data."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.methods.auto import Cue
from cbir.methods.segmentation import Segmentation
from cbir.records import Bytes, Placement

Points = NDArray[np.float64]
Size = tuple[int, int]


class RegionPair(NamedTuple):
    """Region `a` of the first picture and region `b` of the second, of which one at least is the other's best match.

    Over all pairs the weights sum to 1, and so do the shares: each is weight times similarity, over the regions' score.
    """

    a: int
    b: int
    similarity: float
    weight: float
    share: float


@dataclass(frozen=True, eq=False)
class Findings:
    """Coordinates are pixels of the upright originals, whose `sizes` the `pictures` need not have."""

    method: str
    similarity: float
    sizes: tuple[Size, Size]
    pictures: tuple[Bytes, Bytes] = field(repr=False)
    cues: dict[str, Cue] = field(default_factory=dict)
    segmentations: tuple[Segmentation, Segmentation] | None = field(default=None, repr=False)
    pairs: tuple[RegionPair, ...] = ()
    contours: tuple[Points, Points] | None = field(default=None, repr=False)
    placement: Placement | None = None
