"""Deciding whether two pictures show the same photograph, and where."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cbir.methods.copy.evidence import BLOCK_FIGURES, Evidence, correlation, weigh
from cbir.methods.copy.frames import Warp, correlations, frame_warp
from cbir.methods.copy.keypoints import Floats
from cbir.methods.copy.placement import Footprint
from cbir.methods.copy.plain import PlainCopy, plain_copy
from cbir.methods.copy.views import View
from cbir_core import copy_alignment, copy_matching

# Plain copies score above this, and edited ones below.
_PLAIN_SIMILARITY = 0.95
_MAX_DOUBT = 1.0
_MAX_PLAIN_DOUBT = 0.35
_POINT_GUESSES = 3
_MIN_FRAME_CORRELATION = 0.6
# Pixels of the overlap, and steps of refinement: first to see whether a guess is worth more, then to judge it.
_COARSE = 1500, 8
_FINE = 10_000, 5
_MIN_COARSE_CORRELATION = 0.3
_MAX_BLOCKS = 1024
_WHOLE_FRAMES = [Footprint.of(frame_warp(i, (1, 1), (1, 1)), (1, 1), (1, 1)) for i in range(8)]


class Match(NamedTuple):
    similarity: float
    footprint: Footprint


IDENTICAL = Match(1.0, _WHOLE_FRAMES[0])


def verify_plain(query: View, stored: View, convinces: Callable[[PlainCopy], bool] = lambda _: True) -> Match | None:
    """A match if the query is a plain copy. One that is much degraded must also align with little doubt."""
    plain = plain_copy(query, stored)
    if not plain:
        return None
    if not plain.is_clean:
        evidence = _examine(query, stored, frame_warp(plain.orientation, query.grey.shape, stored.grey.shape))
        if not evidence or evidence.doubt > _MAX_PLAIN_DOUBT:
            return None
    if not convinces(plain):
        return None
    return Match(1 - (1 - _PLAIN_SIMILARITY) * plain.harm, _WHOLE_FRAMES[plain.orientation])


def verify_edit(query: View, stored: View, convinces: Callable[[Evidence], bool]) -> Match | None:
    """The first way to lay the query over the stored picture whose evidence convinces."""
    for warp in _guesses(query, stored):
        if correlation(_align(query, stored, warp, *_COARSE)) >= _MIN_COARSE_CORRELATION:
            evidence = _examine(query, stored, warp)
            if evidence and convinces(evidence):
                footprint = Footprint.of(warp, query.grey.shape, stored.grey.shape)
                return Match(_PLAIN_SIMILARITY * evidence.likeness, footprint)
    return None


def verify(query: View, stored: View) -> Match | None:
    return verify_plain(query, stored) or verify_edit(query, stored, lambda evidence: evidence.doubt <= _MAX_DOUBT)


def _guesses(query: View, stored: View) -> Iterator[Warp]:
    warps, supports = np.empty((_POINT_GUESSES, 6)), np.empty(_POINT_GUESSES, np.float32)
    copy_matching.hypotheses(stored.keypoints.points, stored.keypoints.codes, *query.probes, warps, supports)
    yield from warps[supports > 0].reshape(-1, 2, 3)
    likeness = correlations(query.frame, stored.frame)
    if likeness.max() >= _MIN_FRAME_CORRELATION:
        yield frame_warp(int(likeness.argmax()), query.grey.shape, stored.grey.shape)


def _examine(query: View, stored: View, warp: Warp) -> Evidence | None:
    """Refine `warp` in place, and weigh what it shows."""
    blocks = _align(query, stored, warp, *_FINE)
    return weigh(blocks, warp, query.grey.shape, stored.grey.shape) if len(blocks) else None


def _align(query: View, stored: View, warp: Warp, pixels: int, steps: int) -> Floats:
    """Refine `warp` in place, and compare the pictures' blocks there."""
    blocks = np.empty((_MAX_BLOCKS, BLOCK_FIGURES), np.float32)
    return blocks[: copy_alignment.align(query.grey, stored.grey, warp.reshape(6), pixels, steps, blocks)]
