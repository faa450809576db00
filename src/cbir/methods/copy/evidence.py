"""What two aligned pictures say about being one photograph."""

import math
from typing import NamedTuple

import numpy as np

from cbir.methods.copy.keypoints import Floats
from cbir.methods.copy.placement import Corners

BLOCK_FIGURES = 16


class Evidence(NamedTuple):
    corners: Corners
    similarity: float
    agreement: float
    corners_agreeing: float
    drift: float
    shear: float
    cover: float

    @property
    def is_copy(self) -> bool:
        doubt = self.drift / 0.2 + self.shear / 0.03 + (1 - self.agreement) / 0.6
        return self.agreement >= 0.45 and self.corners_agreeing >= 4 and self.cover >= 0.5 and doubt <= 1.5


def correlation(blocks: Floats) -> float:
    ours, theirs, both = (blocks[:, 5:8] + blocks[:, 8:11]).sum(axis=0).tolist()
    return float(both / math.sqrt(ours * theirs + 1e-6))


def weigh(blocks: Floats, corners: Corners, query: tuple[int, ...], stored: tuple[int, ...]) -> Evidence:
    area = blocks[:, 2] / 64
    ours, theirs, both = (blocks[:, 5:8] + blocks[:, 8:11]).T
    detail = np.maximum(ours, theirs)
    weights = area * detail / (detail + 8) + 1e-9
    likeness = both / np.sqrt((ours + 0.1) * (theirs + 0.1))
    agreement = ((likeness - 0.6) / 0.3).clip(0, 1)
    cross = np.maximum(blocks[:, 8], blocks[:, 9])
    cross_likeness = blocks[:, 10] / np.sqrt((blocks[:, 8] + 0.1) * (blocks[:, 9] + 0.1))
    xx, xy, yy, px, py = blocks[:, 11:16].T.astype(float)
    trace = xx + yy + 1e-9
    xx, yy = xx + 0.05 * trace, yy + 0.05 * trace
    drift = np.sqrt(np.maximum((yy * px * px - 2 * xy * px * py + xx * py * py) / (xx * yy - xy * xy) / trace, 0))
    drift = drift[(likeness > 0.5) & (np.minimum(ours, theirs) > 4)]
    right, down = (side / math.hypot(*side) for side in (corners.T[[1, 3]] - corners.T[0]) * stored[::-1])
    low, high = corners.min(1), corners.max(1)
    overlap = (high.clip(0, 1) - low.clip(0, 1)).prod()
    return Evidence(
        corners,
        0.94 * max(0, float((weights * likeness).sum() / weights.sum())),
        float((weights * agreement).sum() / weights.sum()),
        float((area * cross / (cross + 4) * ((cross_likeness - 0.5) / 0.4).clip(0, 1)).sum()),
        float(np.median(drift)) if len(drift) else 1,
        abs(float((right * down).sum())),
        float(max(overlap, overlap / (high - low).prod())),
    )
