"""Grouping the copies within a collection.

Entries take turns, the one most worth keeping first. Each is verified against the few likeliest keepers so far, and
joins one of them or else becomes a keeper itself. So no group is a chain, the order of insertion plays no part, and an
entry costs a few comparisons however many copies or look-alikes it has. A file with the bytes of an earlier one simply
follows it.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cbir.methods.contract import Collection
from cbir.methods.copy.frames import invariants
from cbir.methods.copy.keypoints import FRAME, POINTS, SEQUENCE
from cbir.methods.copy.pages import is_same_page
from cbir.methods.copy.plain import FRAME_REACH
from cbir.methods.copy.shortlist import PointTable
from cbir.methods.copy.verify import IDENTICAL, Match, verify_edit, verify_plain
from cbir.methods.copy.views import View
from cbir.parallel import map_in_order
from cbir.records import Placement, Progress, Slots
from cbir_core import copy_frames

_CANDIDATES = 3
_MIN_VOTES = 5
_BATCH = 128
_ENTRIES_PER_READ = 4096

# A keeper's rank, and how an entry matches it.
Verdict = tuple[int, Match]


class Member(NamedTuple):
    """An entry of a group, and how it compares with the first. It is `identical` if an earlier one has its bytes."""

    slot: int
    similarity: float
    placement: Placement | None
    identical: bool


def find_duplicates(
    collection: Collection, *, edits: bool, allowed: Slots | None, threads: int, progress: Progress | None
) -> list[list[Member]]:
    """The groups among the `allowed` slots. Within a group, and among groups, what is most worth keeping is first."""
    slots, twins = _by_worth(collection, np.arange(collection.size) if allowed is None else allowed)
    keepers = _Keepers(collection, slots, edits)
    # Only the first frame of an animation or a scan of many pages is known, so only its bytes can vouch for the rest.
    is_sequence = collection.column(SEQUENCE)[slots, 0].tolist()
    verdicts: dict[int, Verdict] = {}
    for start in range(0, len(slots), _BATCH):
        ranks = range(start, min(start + _BATCH, len(slots)))
        turns = [_Turn(keepers, rank) for rank in ranks if rank not in twins and not is_sequence[rank]]
        if threads > 1:
            # A rehearsal against the keepers of earlier batches. Turns remember their work, so little is left below.
            list(map_in_order(_Turn.find_keeper, [turn for turn in turns if edits or keepers.near(turn.rank)], threads))
        for turn in turns:
            if found := turn.find_keeper():
                verdicts[turn.rank] = found
            else:
                keepers.add(turn.rank)
        if progress:
            progress(ranks.stop, len(slots))
    verdicts |= {rank: verdicts.get(first, (first, IDENTICAL)) for rank, first in twins.items()}

    copies: dict[int, list[tuple[int, Match]]] = defaultdict(list)
    for rank, (keeper, match) in sorted(verdicts.items()):
        copies[keeper].append((rank, match))
    kept, groups = sorted(copies), []
    for keeper, entry in zip(kept, collection.entries(slots[kept]), strict=True):
        members = [Member(int(slots[keeper]), 1.0, None, False)]
        for rank, match in copies[keeper]:
            placement = match.footprint.placement(entry.width, entry.height)
            members.append(Member(int(slots[rank]), match.similarity, placement, rank in twins))
        groups.append(members)
    return groups


def _by_worth(collection: Collection, slots: Slots) -> tuple[Slots, dict[int, int]]:
    """The most pixels first, then the larger file; and for each rank whose bytes an earlier one has, that one.

    Ties go by content, and then by name.
    """
    frames, keys = collection.column(FRAME), []
    for start in range(0, len(slots), _ENTRIES_PER_READ):
        run = slots[start : start + _ENTRIES_PER_READ]
        rows = zip(run.tolist(), collection.entries(run), frames[run], collection.digests(run), strict=True)
        for slot, entry, frame, digest in rows:
            worth = -entry.width * entry.height, -(entry.file_size or 0)
            keys.append((*worth, zlib.crc32(frame), digest or b"", str(entry.path), entry.id, slot))
    keys.sort()
    twins: dict[int, int] = {}
    for rank in range(1, len(keys)):
        if keys[rank][3] and keys[rank][3] == keys[rank - 1][3]:
            twins[rank] = twins.get(rank - 1, rank - 1)
    return np.array([key[-1] for key in keys], np.int64), twins


class _Keepers:
    """The entries that are copies of no better one. Entries go by rank: their position in `slots`."""

    def __init__(self, collection: Collection, slots: Slots, edits: bool) -> None:
        self._collection, self._slots, frames = collection, slots, collection.column(FRAME)[slots]
        self._tree = copy_frames.KeyTree(invariants(frames))
        self._points = PointTable(collection.column(POINTS)[slots]) if edits else None
        self._includes = np.zeros(len(slots), bool)
        self._view: Callable[[int], View] = lru_cache(_BATCH * (_CANDIDATES + 1))(
            lambda rank: View(collection.previews(slots[rank : rank + 1])[0], frames[rank])
        )
        self.edits = edits

    def add(self, rank: int) -> None:
        self._tree.insert(rank)
        self._includes[rank] = True

    def near(self, rank: int) -> list[int]:
        """Those whose frames are closest to an entry's."""
        return self._tree.nearest(rank, FRAME_REACH, _CANDIDATES)

    def first_among(self, ranks: Slots) -> list[int]:
        first: list[int] = ranks[self._includes[ranks]][:_CANDIDATES].tolist()
        return first

    def voted(self, rank: int) -> Slots:
        """All entries that share enough keypoints with one, the most first."""
        assert self._points
        ranks, votes = self._points.scores(self._view(rank).probes)
        return ranks[np.argsort(-votes, kind="stable")[: np.count_nonzero(votes >= _MIN_VOTES)]]

    def as_plain_copy(self, rank: int, keeper: int) -> Match | None:
        kept, pair = self._view(keeper), self._slots[[rank, keeper]]
        return verify_plain(
            self._view(rank), kept, lambda plain: is_same_page(plain, kept, *self._collection.entries(pair))
        )

    def as_edit(self, rank: int, keeper: int) -> Match | None:
        return verify_edit(self._view(rank), self._view(keeper), lambda evidence: evidence.is_conclusive)


class _Turn:
    """One entry's search for its keeper."""

    def __init__(self, keepers: _Keepers, rank: int) -> None:
        self._keepers = keepers
        self.rank = rank
        self._matches: dict[tuple[object, int], Match | None] = {}

    def find_keeper(self) -> Verdict | None:
        keepers, near = self._keepers, self._keepers.near(self.rank)
        found = self._first(keepers.as_plain_copy, near)
        if found or not keepers.edits:
            return found
        return self._first(keepers.as_edit, [*keepers.first_among(self._voted), *near])

    @cached_property
    def _voted(self) -> Slots:
        return self._keepers.voted(self.rank)

    def _first(self, check: Callable[[int, int], Match | None], ranks: list[int]) -> Verdict | None:
        for rank in ranks:
            if (check, rank) not in self._matches:
                self._matches[check, rank] = check(self.rank, rank)
            if match := self._matches[check, rank]:
                return rank, match
        return None
