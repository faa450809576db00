"""From groups of like entries to groups of files that are safe to act on."""

import os
from contextlib import suppress

import numpy as np

from cbir.collection import StoredCollection
from cbir.errors import ImageError
from cbir.hits import as_hit
from cbir.images import fingerprint
from cbir.methods.duplicates import Member, find_duplicates
from cbir.records import TIME_MODULUS, Hit, Progress, Slots
from cbir.store import Snapshot, StoredFile, Where, parse_where


def duplicate_groups(
    snapshot: Snapshot, edits: bool, where: Where | None, threads: int, progress: Progress | None
) -> list[list[Hit]]:
    def find(allowed: Slots | None, progress: Progress | None = None) -> list[list[Member]]:
        if (snapshot.size if allowed is None else len(allowed)) < 2:
            return []
        collection = StoredCollection(snapshot)
        return find_duplicates(collection, edits=edits, allowed=allowed, threads=threads, progress=progress)

    groups, to_regroup = [], []
    for members in find(None if where is None else snapshot.matching(parse_where(where)), progress):
        slots = [member.slot for member in members]
        if len(sound := _sound(snapshot, slots)) == len(slots):
            groups.append(members)
        else:
            to_regroup += sound
    groups += find(np.array(sorted(to_regroup), np.int64))
    return [hits for members in groups if len(hits := _hits(snapshot, members)) > 1]


def _sound(snapshot: Snapshot, slots: list[int]) -> list[int]:
    """Without the files that have changed, nor those that are gone, unless all are: their disk may be unplugged."""
    with_paths = [slot for slot, entry in zip(slots, snapshot.entries(slots), strict=True) if entry.path]
    states = dict(zip(with_paths, map(_is_unchanged, snapshot.files(with_paths)), strict=True))
    if all(states.get(slot, True) is None for slot in slots):
        return slots
    return [slot for slot in slots if states.get(slot, True)]


def _is_unchanged(file: StoredFile) -> bool | None:
    """None if it cannot be read."""
    with suppress(OSError, ImageError):
        status, (size, time, digest) = os.stat(file.path), file.fingerprint
        is_untouched = (status.st_size, status.st_mtime_ns % TIME_MODULUS) == (size, time)
        return is_untouched or fingerprint(file.path).digest == digest
    return None


def _hits(snapshot: Snapshot, members: list[Member]) -> list[Hit]:
    """Two entries of one file are no copies: deleting either would lose the picture."""
    by_file: dict[object, Hit] = {}
    for entry, member in zip(snapshot.entries([member.slot for member in members]), members, strict=True):
        hit = as_hit(entry, member.similarity, member.similarity, member.placement, member.identical)
        by_file.setdefault(os.path.realpath(entry.path) if entry.path else member.slot, hit)
    return list(by_file.values())
