"""Changing an index, within one transaction.

Slots have no gaps: a removed entry's slot goes to the last entry. So scans need no list of the living, and freed
space is used again at once.
"""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cbir.cells import Codebook
from cbir.records import Fingerprint
from cbir.store import partitions
from cbir.store.columns import BLANK, ColumnSpec, PageEditor, StoredColumn
from cbir.store.database import Connection
from cbir.store.filters import attributes
from cbir.store.partitions import Partition
from cbir.store.schema import json_list, pack_text, unpack_metadata
from cbir.store.snapshot import Cache, Snapshot, decoding
from cbir.store.training import Training

Records = Mapping[tuple[str, int], bytes]


class Description(NamedTuple):
    """All that is stored of one picture. `records` are keyed by their column's name and version."""

    size: tuple[int, int]
    preview: bytes
    records: Records
    fingerprint: Fingerprint | None


class Addition(NamedTuple):
    """A picture to store. With no `id` one is generated; with no `metadata` (JSON) a replaced entry keeps its own."""

    description: Description
    id: str | None = None
    path: str | None = None
    metadata: str | None = None


class Writer(Snapshot):
    """A snapshot that can write. Its signatures must not be read back before it commits."""

    def __init__(self, connection: Connection, name: str, shared: Cache) -> None:
        super().__init__(connection, name, Cache())
        self._shared = shared
        self.revision += 1
        self.removed_any = False
        self._pages = PageEditor(connection, self.revision, self.size)
        self._gaps: set[int] = set()
        self._touched: set[int] = set()

    def finish(self) -> None:
        derived: list[StoredColumn] = []
        for partition in list(self.partitions.values()):
            if 2 * self.size < partitions.MIN_SIZE:
                self._drop_partition(partition)
            else:
                self._encode(partition, self._shared.codebook(partition, self), self._touched)
                derived += partition.cells, partition.codes
        self._pages.flush([*self.columns.values(), *derived], self.size)
        if self._gaps:
            self.select(
                "UPDATE columns SET last_gap = ? WHERE key IN (SELECT value FROM json_each(?))",
                (self.revision, json_list(self._gaps)),
            )
        self.select("UPDATE state SET revision = ?, size = ?, settings = ?", (self.revision, self.size, self._settings))

    # Entries

    def put(self, addition: Addition, named: bool | None = None) -> str:
        """Add or replace an entry, and give its id. A file has at most one entry whose id was generated."""
        description, id, path, metadata = addition
        named = id is not None if named is None else named
        if id is None and path is not None:
            id = next(iter(self.ids_at(path, generated_only=True)), None)
        if id is None:
            id, slot = self._unused_id(path, description.fingerprint), None
        else:
            slot = self.find(id)

        fields = (*description.size, *self._file_fields(path, description.fingerprint))
        if slot is None:
            slot, self.size = self.size, self.size + 1
            preview = self._connection.execute("INSERT INTO previews (jpeg) VALUES (?)", (description.preview,))
            self._connection.execute(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (slot, pack_text(id), named, preview.lastrowid, *fields, metadata),
            )
            self._index_attributes(slot, metadata)
        else:
            self.select(
                "UPDATE previews SET jpeg = ? WHERE key = (SELECT preview FROM entries WHERE slot = ?)",
                (description.preview, slot),
            )
            self.select(
                """UPDATE entries SET (width, height, folder, name, file_size, mtime_ns, digest) = (?, ?, ?, ?, ?, ?, ?)
                WHERE slot = ?""",
                (*fields, slot),
            )
            if metadata is not None:
                self.set_metadata(slot, metadata)

        self._touched.add(slot)
        for column in self.columns.values():
            record = description.records.get((column.name, column.version))
            if record is None:
                self._gaps.add(column.key)
            self._pages.write(column, slot, record or BLANK * column.width)
        return id

    def set_metadata(self, slot: int, metadata: str) -> None:
        self._forget_attributes(slot)
        self.select("UPDATE entries SET metadata = ? WHERE slot = ?", (metadata, slot))
        self._index_attributes(slot, metadata)

    def set_file(self, slot: int, path: str, fingerprint: Fingerprint) -> None:
        self.select(
            "UPDATE entries SET (folder, name, file_size, mtime_ns, digest) = (?, ?, ?, ?, ?) WHERE slot = ?",
            (*self._file_fields(path, fingerprint), slot),
        )

    def remove(self, slot: int) -> None:
        self.removed_any = True
        self.size = last = self.size - 1
        self._forget_attributes(slot)
        self.select("DELETE FROM previews WHERE key = (SELECT preview FROM entries WHERE slot = ?)", (slot,))
        self.select("DELETE FROM entries WHERE slot = ?", (slot,))
        if slot != last:
            self._index_attributes(slot, self._forget_attributes(last))
            self.select("UPDATE entries SET slot = ? WHERE slot = ?", (slot, last))
        self._touched |= {slot, last}
        for column in self.columns.values():
            self._pages.write(column, slot, self._pages.read(column, last))
            self._pages.write(column, last, bytes(column.width))

    def adopt_folder(self, folder: str) -> None:
        self.folders.adopt(self._connection, folder)
        del self.folders

    def forget_empty_folders(self) -> None:
        self.select("DELETE FROM folders WHERE key AND NOT EXISTS (SELECT 1 FROM entries WHERE folder = folders.key)")
        vars(self).pop("folders", None)

    def set_setting(self, name: str, value: Any) -> None:
        self._settings = json.dumps(self.settings | {name: value})

    def _file_fields(self, path: str | None, fingerprint: Fingerprint | None) -> tuple[object, ...]:
        return *(self.folders.split(path) if path else (None, None)), *(fingerprint or (None, None, None))

    def _unused_id(self, path: str | None, fingerprint: Fingerprint | None) -> str:
        import hashlib  # not at the top: it loads OpenSSL, which a search never needs

        # A file's id follows from its path and content, so that indexing a folder gives the same result every time.
        seed = os.fsencode(path) + fingerprint.digest if path and fingerprint else os.urandom(16)
        while self.find(id := hashlib.blake2b(seed, digest_size=8).hexdigest()) is not None:
            seed += b"+"
        return id

    def _index_attributes(self, slot: int, metadata: str | None) -> None:
        self._for_attributes("INSERT OR IGNORE INTO attributes VALUES (?, ?, ?)", slot, metadata)

    def _forget_attributes(self, slot: int) -> str | None:
        metadata: str | None = self._rows("metadata", [slot])[0][0]
        self._for_attributes("DELETE FROM attributes WHERE (name, value, slot) = (?, ?, ?)", slot, metadata)
        return metadata

    def _for_attributes(self, sql: str, slot: int, metadata: str | None) -> None:
        if metadata is not None:
            with decoding():
                rows = [(name, value, slot) for name, value in attributes(unpack_metadata(metadata))]
            self._connection.executemany(sql, rows)

    # Columns

    def declare(self, specs: Sequence[ColumnSpec]) -> None:
        """Start a blank column for each spec that the index lacks, or has in another version. Call this first."""
        for spec in specs:
            if (old := self.columns.get(spec.name)) is not None:
                if old.matches(spec):
                    continue
                self.drop(spec.name)
            self.select(
                "INSERT INTO columns (name, version, width, last_gap, is_vector) VALUES (?, ?, ?, ?, ?)",
                (spec.name, spec.version, spec.width, self.revision if self.size else 0, spec.is_vector),
            )
            del self.columns
            self._pages.add(self.columns[spec.name], self.size)

    def drop(self, name: str) -> None:
        if name in self.partitions:
            self._drop_partition(self.partitions[name])
        self._pages.delete_beyond(self.columns.pop(name), 0)
        self.select("DELETE FROM columns WHERE name = ?", (name,))

    def fill(self, slot: int, records: Records) -> None:
        """Set some of an entry's records, and leave the rest."""
        self._touched.add(slot)
        for column in self.columns.values():
            if record := records.get((column.name, column.version)):
                self._pages.write(column, slot, record)

    def mark_filled(self, key: int, last_gap: int) -> None:
        """Record that a column has no blanks, unless another writer has left one since `last_gap`."""
        self.select("UPDATE columns SET last_gap = 0 WHERE key = ? AND last_gap = ?", (key, last_gap))

    # Partitions

    def install(self, training: Training) -> None:
        """Replace a column's partition, and catch up with what changed while it trained. Call nothing else."""
        column = self.columns.get(training.vectors.name)
        if column is None or column.key != training.vectors.key:
            return
        if column.name in self.partitions:
            self._drop_partition(self.partitions[column.name])
        cursor = self._connection.execute(
            "INSERT INTO partitions (column, trained_size, centroids) VALUES (?, ?, ?)",
            (column.name, len(training.codes), training.codebook.centroids.data),
        )
        # It stays out of `self.partitions`, lest the shared cache keep a codebook that is then rolled back.
        partition = Partition(cursor.lastrowid or 0, column, len(training.codes))
        self._pages.add(partition.cells, self.size, training.cells)
        self._pages.add(partition.codes, self.size, training.codes)
        changed = self._pages.slots_written_since(column, training.revision)
        self._encode(partition, training.codebook, [slot for slot in changed if slot < self.size])

    def _encode(self, partition: Partition, codebook: Codebook, slots: Collection[int]) -> None:
        for column in partition.cells, partition.codes:
            for slot in slots:
                if slot >= self.size:
                    self._pages.write(column, slot, bytes(column.width))
        if live := [slot for slot in slots if slot < self.size]:
            vectors = np.frombuffer(b"".join([self._pages.read(partition.vectors, slot) for slot in live]), np.int8)
            encoded = codebook.encode(vectors.reshape(len(live), -1))
            for column, records in zip((partition.cells, partition.codes), encoded, strict=True):
                for slot, record in zip(live, records, strict=True):
                    self._pages.write(column, slot, record.tobytes())

    def _drop_partition(self, partition: Partition) -> None:
        self._pages.delete_beyond(partition.cells, 0)
        self._pages.delete_beyond(partition.codes, 0)
        self.select("DELETE FROM partitions WHERE key = ?", (partition.key,))
        del self.partitions[partition.vectors.name]
