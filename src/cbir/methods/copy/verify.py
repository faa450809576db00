"""Deciding whether two pictures show the same photograph, and where."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cbir.methods.copy.evidence import BLOCK_FIGURES, Evidence, correlation, weigh
from cbir.methods.copy.frames import Warp, correlations, frame_warp
from cbir.methods.copy.keypoints import Floats
from cbir.methods.copy.placement import Corners, corners
from cbir.methods.copy.plain import plain_copy
from cbir.methods.copy.views import View
from cbir_core import copy_alignment, copy_matching

_POINT_GUESSES = 3
_MIN_FRAME_CORRELATION = 0.6
# Pixels of the overlap, and steps of refinement: first to see whether a guess is worth more, then to judge it.
_COARSE = 1500, 8
_FINE = 10_000, 5
_MIN_COARSE_CORRELATION = 0.3
_MAX_BLOCKS = 1024


class Match(NamedTuple):
    similarity: float
    corners: Corners


def verify_plain(query: View, stored: View) -> Match | None:
    plain = plain_copy(query, stored)
    return plain and Match(plain.similarity, corners(frame_warp(plain.orientation, (1, 1), (1, 1)), (1, 1), (1, 1)))


def verify(query: View, stored: View) -> Match | None:
    if match := verify_plain(query, stored):
        return match
    for evidence in overlays(query, stored):
        if evidence.is_copy:
            return Match(evidence.similarity, evidence.corners)
    return None


def overlays(query: View, stored: View) -> Iterator[Evidence]:
    """What each promising way to lay the query over the stored picture shows, the likeliest first."""
    for warp in _guesses(query, stored):
        if correlation(_align(query, stored, warp, *_COARSE)) >= _MIN_COARSE_CORRELATION:
            blocks = _align(query, stored, warp, *_FINE)
            if len(blocks):
                yield weigh(
                    blocks, corners(warp, query.grey.shape, stored.grey.shape), query.grey.shape, stored.grey.shape
                )


def _guesses(query: View, stored: View) -> Iterator[Warp]:
    warps, supports = np.empty((_POINT_GUESSES, 6)), np.empty(_POINT_GUESSES, np.float32)
    copy_matching.hypotheses(stored.keypoints.points, stored.keypoints.codes, *query.probes, warps, supports)
    yield from warps[supports > 0].reshape(-1, 2, 3)
    likeness = correlations(query.frame, stored.frame)
    if likeness.max() >= _MIN_FRAME_CORRELATION:
        yield frame_warp(int(likeness.argmax()), query.grey.shape, stored.grey.shape)


def _align(query: View, stored: View, warp: Warp, pixels: int, steps: int) -> Floats:
    """Refine `warp` in place, and compare the pictures' blocks there."""
    blocks = np.empty((_MAX_BLOCKS, BLOCK_FIGURES), np.float32)
    return blocks[: copy_alignment.align(query.grey, stored.grey, warp.reshape(6), pixels, steps, blocks)]
