"""The first step of a sync: what differs between some folders and the index, from names and times alone."""

import json
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from cbir.indexing.walk import Stamp, Walk
from cbir.store import Snapshot, StoredFile


class Survey:
    """Compares a walk with a snapshot, in a few bytes of memory for each file.

    `unseen` are the entries beneath the roots whose file was not found as it was stored, and `elsewhere` the entries
    outside them that have the size of a file in `pending()`, and so may have moved in.
    """

    def __init__(self, snapshot: Snapshot, walk: Walk, spool: IO[str]) -> None:
        self._spool = spool
        self.n_unchanged = self.n_pending = 0
        self.n_entries: dict[str, int] = {}

        slot_runs, hash_runs = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for root in walk.roots:
            self.n_entries[root] = 0
            for run_slots, stamps in snapshot.stamps_under(root):
                self.n_entries[root] += len(stamps)
                slot_runs.append(run_slots)
                hash_runs.append(_hashes(stamps))
        slots = np.concatenate(slot_runs)
        # Entries that share a file share a stamp. The last value stops searches from running off the end.
        known, stamp_of = np.unique(np.concatenate([*hash_runs, [np.iinfo(np.int64).max]]), return_inverse=True)

        seen, sizes = np.zeros(len(known), bool), [np.empty(0, np.int64)]
        for run in walk:
            hashes = _hashes(run)
            places = known.searchsorted(hashes)
            is_known = known[places] == hashes
            seen[places[is_known]] = True
            if pending := [run[i] for i in np.flatnonzero(~is_known)]:
                print(json.dumps(pending), file=spool)
                sizes.append(np.array([size for _, size, _ in pending], np.int64))
            self.n_pending += len(pending)
            self.n_unchanged += len(run) - len(pending)

        self.unseen = snapshot.files(slots[~seen[stamp_of[:-1]]])
        self.elsewhere: list[StoredFile] = []
        if self.n_pending and len(slots) < snapshot.size:
            self.elsewhere = snapshot.files(np.setdiff1d(snapshot.files_of_size(np.concatenate(sizes)), slots))

    def pending(self) -> Iterator[Stamp]:
        """The files that are new, or whose size or time has changed."""
        self._spool.seek(0)
        for line in self._spool:
            yield from json.loads(line)


def _hashes(stamps: list[Stamp]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, stamps), np.int64, len(stamps))
