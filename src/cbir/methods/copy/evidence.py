"""What two aligned pictures say about being one photograph.

Another shot of the same scene can agree with a picture as widely as a captioned copy does. What gives it away is that
it agrees nowhere exactly: the camera has moved, so near and far things are left slightly out of place. An edit may hide
much or blur much, but whatever it leaves lies just where one warp puts it.

Only +, -, *, / and square roots are used, so that every CPU reaches the same verdict.
"""

import math
from typing import NamedTuple

import numpy as np

from cbir.methods.copy.frames import Warp
from cbir.methods.copy.keypoints import Floats
from cbir.methods.copy.placement import Footprint

# The columns of a block's row, as `copy_alignment.align` describes them.
BLOCK_FIGURES = 13
_TOP, _AREA, _DRIFT = 0, 1, 10
_DETAIL, _CROSS_DETAIL, _SHIFT, _LEVELS = slice(2, 5), slice(5, 8), slice(8, 10), slice(11, 13)
# The blocks of a full-sized overlap. With fewer, the warp itself is less certain.
_USUAL_BLOCKS = 150
_ENOUGH_LANDMARKS = 30
_PAPER_LEVEL = 205


class Evidence(NamedTuple):
    """Shares and correlations lie in [0, 1]; lengths are in pixels of the comparison, which is about 120 wide."""

    # The mean correlation of the blocks, by their detail.
    likeness: float
    # The share of the detail, in either picture, that the other lacks.
    conflict: float
    # The share of one picture's corners and texture that the other lacks, for the picture that keeps more. Text adds
    # detail to one of them; two shots each have their own. Straight edges do not count: outlines match too easily.
    loss: float
    # How many blocks have corners or texture that both pictures show, and how many have some in each that differ.
    landmarks: float
    clashes: float
    # The median block's grey level, in the darker picture.
    level: float
    # In grey levels, how far the blocks' brightness strays from following one tone curve.
    scatter: float
    # How far the better-placed blocks are out of place, and how far neighbours are so in the same direction.
    drift: float
    parallax: float
    # How far the warp is from keeping right angles, and from keeping the horizon, as sines.
    shear: float
    tilt: float
    # The share of the smaller picture that lies outside the larger, and its area as a share of the larger's.
    overhang: float
    extent: float

    @property
    def doubt(self) -> float:
        """At most 1 for a copy. The weights come from a logistic regression on edited copies and on other shots."""
        if self.conflict > 0.7 or self.overhang > 0.7 or self.landmarks < 2:
            return math.inf
        # Few edits tilt a picture or shift its frame, but nearly every second shot does: then less drift is forgiven.
        moved = min(self.tilt / 0.006, 1) + min(self.overhang / 0.02, 1)
        # And nobody turns a picture by a quarter of a degree on purpose.
        wobble = max(0, min(self.tilt / 0.0015 - 1, 1, 3 - self.tilt / 0.004))
        # Where little agrees, that may be only what two pictures have round them: a badge, or a window's frame.
        scarcity = max(0, 1 - self.landmarks / _ENOUGH_LANDMARKS)
        return (
            self.loss / 0.55
            + self.parallax / 0.43
            + self.shear / 0.034
            + moved * (0.12 + self.drift / 0.15 + self.parallax / 0.38)
            + wobble * 0.35
            + self.conflict * max(0, self.scatter - 6) / 3
            + 3 * scarcity * self.clashes / self.landmarks
        )

    @property
    def is_conclusive(self) -> bool:
        """Whether a file may be deleted on it. Two crops that merely overlap are both worth keeping."""
        if self.doubt > 0.7 or self.conflict > 0.35 or self.drift > 0.055 or self.landmarks < 20 or self.overhang > 0.1:
            return False
        # On a page or an icon, any small change may be all that matters. So only a faithful crop of one will do.
        is_photo = self.landmarks >= 40 and self.level < _PAPER_LEVEL
        return is_photo or (self.extent < 0.8 and self.conflict < 0.03)


def correlation(blocks: Floats) -> float:
    """Of all the slopes at once."""
    ours, theirs, both = blocks[:, _DETAIL].sum(axis=0).tolist()
    return float(both / math.sqrt(ours * theirs + 1e-6))


def weigh(blocks: Floats, warp: Warp, query: tuple[int, ...], stored: tuple[int, ...]) -> Evidence:
    """`query` and `stored` are the shapes of the pictures, and there is at least one block."""
    area, detail, cross = blocks[:, _AREA], blocks[:, _DETAIL].T, blocks[:, _CROSS_DETAIL].T

    def weights(squared_slopes: Floats, halfway: float) -> Floats:
        return np.asarray(area * squared_slopes / (squared_slopes + halfway) + 1e-9, np.float32)

    detail_in_either = weights(detail[:2].max(axis=0), 8)
    corners = weights(cross[:2], 4)
    likeness, corner_likeness = _correlations(detail, 1), _correlations(cross, 0.5)
    corners_kept = _ramp(corner_likeness, 0.4, 0.8)
    matching = weights(detail[:2].min(axis=0) * (likeness > 0.5), 40)

    shifts, levels = blocks[:, _SHIFT], blocks[:, _LEVELS].T
    neighbours = np.minimum(matching[1:], matching[:-1]) * (np.diff(blocks[:, _TOP]) == 0)
    parallax = _quantile((shifts[1:] * shifts[:-1]).sum(axis=1), neighbours, 0.5) if neighbours.any() else 0
    certainty = math.sqrt(min(1, float(area.sum()) / _USUAL_BLOCKS))
    (shear, tilt), footprint = _shear_and_tilt(warp), Footprint.of(warp, query, stored)
    return Evidence(
        likeness=max(0, _mean(likeness, detail_in_either)),
        conflict=1 - _mean(_ramp(likeness, 0.6, 0.9), detail_in_either),
        loss=1 - max(_mean(corners_kept, own) for own in corners),
        landmarks=float((corners.min(axis=0) * _ramp(corner_likeness, 0.5, 0.9)).sum()),
        clashes=float((corners.min(axis=0) * (1 - corners_kept)).sum()),
        level=_quantile(levels.min(axis=0), area, 0.5),
        scatter=max(_scatter(*levels), _scatter(*levels[::-1])),
        drift=_quantile(blocks[:, _DRIFT], matching, 0.3),
        parallax=math.sqrt(max(parallax, 0)),
        shear=shear * certainty,
        tilt=tilt * certainty,
        overhang=1 - footprint.cover,
        extent=min(footprint.area, 1 / footprint.area),
    )


def _scatter(levels: Floats, other_levels: Floats) -> float:
    """The median step between blocks that are next to each other in the other picture's order of brightness."""
    steps = np.sort(np.abs(np.diff(levels[other_levels.argsort(kind="stable")])))
    return float(steps[len(steps) // 2]) if len(steps) else 0


def _shear_and_tilt(warp: Warp) -> tuple[float, float]:
    (xx, xy, _), (yx, yy, _) = warp.tolist()
    # A stretch along the sides of either picture is no shear, and a quarter turn is no tilt.
    shear = min(_cosine(xx, yx, xy, yy), _cosine(xx, xy, yx, yy))
    return shear, min(_cosine(xx, yx, 1, 0), _cosine(xx, yx, 0, 1))


def _cosine(x: float, y: float, u: float, v: float) -> float:
    return abs(x * u + y * v) / math.sqrt((x * x + y * y) * (u * u + v * v))


def _correlations(products: Floats, noise: float) -> Floats:
    """Blocks whose squared slopes are well under `noise` in both pictures agree."""
    ours, theirs, both = products + noise
    correlations: Floats = both / np.sqrt(ours * theirs)
    return correlations


def _ramp(values: Floats, low: float, high: float) -> Floats:
    return np.minimum(np.maximum((values - low) / (high - low), 0), 1)


def _mean(values: Floats, weights: Floats) -> float:
    return float((values * weights).sum() / weights.sum())


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = values.argsort(kind="stable")
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(share * totals[-1])]])
