"""A snapshot of the store, as the methods see it."""

from functools import cached_property

import numpy as np

from cbir.errors import Error, ImageError
from cbir.images import decode_preview, fingerprint, read_picture
from cbir.methods.contract import Column, PictureSubject
from cbir.records import Box, Bytes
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

    def region(self, box: Box) -> PictureSubject:
        """Part of the original, at its full resolution."""
        [entry], [digest] = self._snapshot.entries(self._slots), self._snapshot.digests(self._slots)
        problem = f"a region of the entry {entry.id!r} needs its original"
        if entry.path is None:
            raise Error(f"{problem}, but it was not added from a path; query with the image itself")
        try:
            if fingerprint(entry.path).digest != digest:
                raise ImageError(str(entry.path), "the file has changed since it was indexed")
            return PictureSubject(read_picture(entry.path, box))
        except ImageError as error:
            raise ImageError(error.source, f"{error.cause}, and {problem}") from error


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
