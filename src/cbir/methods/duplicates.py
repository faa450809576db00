"""Grouping the copies within a collection.

Entries take turns, the one most worth keeping first. Each is verified against the few likeliest keepers so far, and
joins one of them or else becomes a keeper itself. So no group is a chain, the order of insertion plays no part, and an
entry costs a few comparisons however many copies or look-alikes it has.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cbir.methods.contract import Collection
from cbir.methods.copy.frames import invariants
from cbir.methods.copy.keypoints import FRAME, POINTS
from cbir.methods.copy.plain import FRAME_REACH
from cbir.methods.copy.shortlist import PointTable
from cbir.methods.copy.verify import Match, verify_edit, verify_plain
from cbir.methods.copy.views import View
from cbir.parallel import map_in_order
from cbir.records import Placement, Progress, Slots
from cbir_core import copy_frames

_CANDIDATES = 3
_MIN_VOTES = 5
_BATCH = 128
_ENTRIES_PER_READ = 4096


class Member(NamedTuple):
    """An entry of a group, and how it compares with the first."""

    slot: int
    similarity: float
    placement: Placement | None
    identical: bool


def find_duplicates(
    collection: Collection, *, edits: bool, allowed: Slots | None, threads: int, progress: Progress | None
) -> list[list[Member]]:
    """The groups among the `allowed` slots. Within a group, and among groups, what is most worth keeping is first."""
    slots = _by_worth(collection, np.arange(collection.size) if allowed is None else allowed)
    keepers = _Keepers(collection, slots, edits)
    copies: dict[int, list[tuple[int, Match]]] = defaultdict(list)
    for start in range(0, len(slots), _BATCH):
        turns = [_Turn(keepers, rank) for rank in range(start, min(start + _BATCH, len(slots)))]
        if threads > 1:
            # A rehearsal against the keepers of earlier batches. Turns remember their work, so little is left below.
            list(map_in_order(_Turn.find_keeper, [turn for turn in turns if edits or keepers.near(turn.rank)], threads))
        for turn in turns:
            if found := turn.find_keeper():
                copies[found[0]].append((int(slots[turn.rank]), found[1]))
            else:
                keepers.add(turn.rank)
        if progress:
            progress(start + len(turns), len(slots))
    return [_group(collection, int(slots[rank]), copies[rank]) for rank in sorted(copies)]


def _by_worth(collection: Collection, slots: Slots) -> Slots:
    """The most pixels first, then the larger file. Ties go by content, and then by name."""
    frames = collection.column(FRAME)
    keys = []
    for start in range(0, len(slots), _ENTRIES_PER_READ):
        run = slots[start : start + _ENTRIES_PER_READ]
        keys += [
            (-entry.width * entry.height, -(entry.file_size or 0), zlib.crc32(frame), str(entry.path), entry.id, slot)
            for slot, entry, frame in zip(run.tolist(), collection.entries(run), frames[run], strict=True)
        ]
    return np.array([key[-1] for key in sorted(keys)], np.int64)


def _group(collection: Collection, keeper: int, copies: list[tuple[int, Match]]) -> list[Member]:
    slots = np.array([keeper, *(slot for slot, _ in copies)])
    [entry], (digest, *digests) = collection.entries(slots[:1]), collection.digests(slots)
    return [Member(keeper, 1.0, None, False)] + [
        Member(
            slot, match.similarity, match.footprint.placement(entry.width, entry.height), bool(own and own == digest)
        )
        for (slot, match), own in zip(copies, digests, strict=True)
    ]


def _verify_edit(member: View, keeper: View) -> Match | None:
    return verify_edit(member, keeper, lambda evidence: evidence.is_conclusive)


class _Keepers:
    """The entries that are copies of no better one. Entries go by rank: their position in `slots`."""

    def __init__(self, collection: Collection, slots: Slots, edits: bool) -> None:
        frames = collection.column(FRAME)[slots]
        self._tree = copy_frames.KeyTree(invariants(frames))
        self.points = PointTable(collection.column(POINTS)[slots]) if edits else None
        self.includes = np.zeros(len(slots), bool)
        self.view: Callable[[int], View] = lru_cache(_BATCH * (_CANDIDATES + 1))(
            lambda rank: View(collection.previews(slots[rank : rank + 1])[0], frames[rank])
        )

    def add(self, rank: int) -> None:
        self._tree.insert(rank)
        self.includes[rank] = True

    def near(self, rank: int) -> list[int]:
        """Those whose frames are closest to an entry's."""
        return self._tree.nearest(rank, FRAME_REACH, _CANDIDATES)


class _Turn:
    """One entry's search for its keeper."""

    def __init__(self, keepers: _Keepers, rank: int) -> None:
        self._keepers = keepers
        self.rank = rank
        self._verdicts: dict[tuple[object, int], Match | None] = {}

    def find_keeper(self) -> tuple[int, Match] | None:
        near = self._keepers.near(self.rank)
        found = self._first(verify_plain, near)
        if found or not self._keepers.points:
            return found
        return self._first(
            _verify_edit, [*self._voted[self._keepers.includes[self._voted]][:_CANDIDATES].tolist(), *near]
        )

    @cached_property
    def _voted(self) -> Slots:
        assert self._keepers.points
        ranks, votes = self._keepers.points.scores(self._keepers.view(self.rank).probes)
        return ranks[np.argsort(-votes, kind="stable")[: np.count_nonzero(votes >= _MIN_VOTES)]]

    def _first(self, check: Callable[[View, View], Match | None], ranks: list[int]) -> tuple[int, Match] | None:
        for rank in ranks:
            if (check, rank) not in self._verdicts:
                self._verdicts[check, rank] = check(self._keepers.view(self.rank), self._keepers.view(rank))
            if match := self._verdicts[check, rank]:
                return rank, match
        return None
