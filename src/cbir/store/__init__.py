"""The index format: one SQLite file, read through snapshots and changed through writers. All SQL is in here."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cbir.store.database import Database
from cbir.store.filters import COMPARISONS, FOLDER_KEY, Metadata, Where, encode_metadata, parse_where
from cbir.store.schema import FORMAT_VERSION
from cbir.store.snapshot import Cache, Snapshot, StoredFile
from cbir.store.training import train
from cbir.store.writer import Addition, Description, Records, Writer

__all__ = [
    "COMPARISONS",
    "FOLDER_KEY",
    "FORMAT_VERSION",
    "Addition",
    "Description",
    "Metadata",
    "Records",
    "Snapshot",
    "Store",
    "StoredFile",
    "Where",
    "Writer",
    "encode_metadata",
    "parse_where",
]


class Store:
    def __init__(self, path: Path | None, readonly: bool) -> None:
        self._database = Database(path, readonly)
        self._cache = Cache()
        self._training = threading.Lock()
        self.name = self._database.name
        self.readonly = self._database.readonly

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._database.reading() as connection:
            if (cache := self._cache).stamp != connection.stamp:  # another file may have taken its place
                cache = self._cache = Cache(connection.stamp)
            snapshot = Snapshot(connection, self.name, cache)
            try:
                yield snapshot
            finally:
                snapshot.release()

    @contextmanager
    def writer(self) -> Iterator[Writer]:
        """A transaction that commits if the block ends normally, and otherwise changes nothing."""
        with self._database.writing() as connection:
            writer = Writer(connection, self.name, self._cache)
            yield writer
            writer.finish()
            needs_training = writer.in_need_of_training()
        if writer.removed_any:
            self._database.empty_log()
        if needs_training:
            self._train()

    def _train(self) -> None:
        if not self._training.acquire(blocking=False):
            return
        try:
            with self.snapshot() as snapshot:
                trainings = [train(snapshot, column) for column in snapshot.in_need_of_training()]
            for training in trainings:
                with self.writer() as writer:
                    writer.install(training)
        finally:
            self._training.release()

    def check_writable(self) -> None:
        self._database.check_writable()

    def close(self) -> None:
        self._database.close()
        self._cache = Cache()
