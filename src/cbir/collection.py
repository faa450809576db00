"""A snapshot of the store, as the methods see it."""

from functools import cached_property

import numpy as np

from cbir.images import decode_preview
from cbir.methods.contract import Column
from cbir.records import Bytes
from cbir.store import Snapshot


class StoredSubject:
    def __init__(self, snapshot: Snapshot, slot: int) -> None:
        self._snapshot = snapshot
        self._slots = np.array([slot])

    @cached_property
    def size(self) -> tuple[int, int]:
        [entry] = self._snapshot.entries(self._slots)
        return entry.width, entry.height

    @cached_property
    def preview(self) -> bytes:
        return self._snapshot.previews(self._slots)[0]

    @cached_property
    def pixels(self) -> Bytes:
        return decode_preview(self.preview)

    def record(self, column: Column) -> Bytes:
        record: Bytes = self._snapshot.take(column, self._slots)[0]
        return record


class StoredCollection:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.size = snapshot.size
        self.column = snapshot.column
        self.take = snapshot.take
        self.stream = snapshot.stream
        self.candidates = snapshot.candidates
        self.previews = snapshot.previews
        self.entries = snapshot.entries
        self.digests = snapshot.digests
        self.best = snapshot.best

    def subject(self, slot: int) -> StoredSubject:
        return StoredSubject(self._snapshot, slot)
