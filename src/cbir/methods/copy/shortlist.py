"""Scoring stored records cheaply, by two cues that fail in different ways.

Keypoints survive crops, overlays and recolouring, but need detail. Frames need none, but need the whole picture.
"""

import numpy as np
from numpy.typing import NDArray

from cbir.methods.copy.frames import orientations
from cbir.methods.copy.keypoints import WORDS_PER_RECORD, Codes, Keypoints
from cbir.parallel import for_ranges
from cbir.records import Bytes, Scores, Slots
from cbir_core import copy_frames, copy_matching

# Rows of a position among the stored words and one among the query's variants.
Pairs = NDArray[np.int64]

# Each code is also looked up with every choice of its four least certain bits flipped.
_VARIANTS = 16
# Fewer records than this are scanned before a thread could start.
_RECORDS_PER_THREAD = 16_384


def frame_scores(frame: Bytes, frames: Bytes, threads: int) -> Scores:
    probes, out = orientations(frame), np.empty(len(frames), np.float32)
    for_ranges(
        lambda part: copy_frames.correlate(probes, frames[part], out[part]), len(out), threads, _RECORDS_PER_THREAD
    )
    return out.astype(np.float64)


def point_scores(probes: Keypoints, records: Bytes, threads: int) -> tuple[Slots, Scores]:
    """The positions of the records that share any keypoint with a query, and how many agree on a placement, roughly."""
    table = copy_matching.CodeTable(_variants(probes))

    def join(part: slice) -> Pairs:
        return _pairs(table.join(_words(records[part]))) + np.array([part.start * WORDS_PER_RECORD, 0], np.int64)

    pairs = np.concatenate(for_ranges(join, len(records), threads, _RECORDS_PER_THREAD))
    return _vote(_words(records), pairs, probes)


class PointTable:
    """`point_scores` for many queries: the records are hashed once, so that no query reads them all."""

    def __init__(self, records: Bytes) -> None:
        self._words = _words(records)
        self._table = copy_matching.CodeTable(self._words)

    def scores(self, probes: Keypoints) -> tuple[Slots, Scores]:
        pairs = _pairs(self._table.join(_variants(probes)))[:, ::-1]
        return _vote(self._words, pairs[np.argsort(pairs[:, 0], kind="stable")], probes)


def _words(records: Bytes) -> Codes:
    return records.reshape(-1).view(np.uint64)


def _variants(probes: Keypoints) -> Codes:
    variants = np.empty((len(probes.codes), _VARIANTS), np.uint64)
    copy_matching.vary(probes.projections, probes.codes, variants)
    return variants.reshape(-1)


def _pairs(joined: bytes) -> Pairs:
    return np.frombuffer(joined, np.int64).reshape(-1, 2)


def _vote(words: Codes, pairs: Pairs, probes: Keypoints) -> tuple[Slots, Scores]:
    pairs = np.column_stack([pairs[:, 0], pairs[:, 1] // _VARIANTS])
    # A keypoint that many records share, such as a plain blob, says little about any of them.
    rarities = (1 / np.sqrt(np.sqrt(1 + np.bincount(pairs[:, 1], minlength=len(probes.codes)) / 5))).astype(np.float32)
    positions, scores = np.empty(len(pairs), np.int64), np.empty(len(pairs))
    count = copy_matching.vote(words, pairs, *probes, rarities, positions, scores)
    return positions[:count], scores[:count]
