"""Reading an index as it is at one moment."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbir.cells import CellLists, Codebook
from cbir.errors import IndexFileError, UnknownIdError
from cbir.records import Bytes, Entry, Fingerprint, Scores, Slots, Vectors
from cbir.store import columns, partitions
from cbir.store.columns import ColumnSpec, ResidentColumn, StoredColumn
from cbir.store.database import Connection
from cbir.store.filters import Filter
from cbir.store.folders import Folders
from cbir.store.partitions import Partition
from cbir.store.schema import DamageError, json_list, pack_text, unpack_metadata, unpack_text

# A column up to this size is loaded once fetching its records one by one has cost about as much as loading would.
_LOAD_UNASKED_BYTES = 64 << 20
_REMEMBERED_FILTERS = 8
_ROWS_PER_READ = 4096


class StoredFile(NamedTuple):
    """An entry that came from a path."""

    id: str
    path: str
    fingerprint: Fingerprint


class Cache:
    """What the snapshots of one index share."""

    def __init__(self, stamp: object = None) -> None:
        self.stamp = stamp
        self.columns: dict[int, ResidentColumn] = {}
        self.filtered: dict[tuple[int, Filter], Slots] = {}
        # By their partition's key. The lists come with the revision that they describe.
        self.codebooks: dict[int, Codebook] = {}
        self.cell_lists: dict[int, tuple[int, CellLists]] = {}

    def codebook(self, partition: Partition, snapshot: "Snapshot") -> Codebook:
        """Reading a new one also frees what the partitions before it held."""
        if (codebook := self.codebooks.get(partition.key)) is None:
            for key in self.codebooks.copy().keys() - {current.key for current in snapshot.partitions.values()}:
                self.codebooks.pop(key, None)
                self.cell_lists.pop(key, None)
                for column_key in partitions.column_keys(key):
                    self.columns.pop(column_key, None)
            codebook = self.codebooks[partition.key] = partition.read_codebook(snapshot.select)
        return codebook


class Snapshot:
    """One transaction's view. Entries are addressed by slot, from 0 to `size`; threads may share it."""

    def __init__(self, connection: Connection, name: str, cache: Cache) -> None:
        self._connection = connection
        self._name = name
        self._cache = cache
        self._lock = connection.lock
        self._held = ExitStack()
        self._loaded: dict[int, Bytes] = {}
        self.revision: int
        self.size: int
        match self.select(
            "SELECT revision, size, settings, (SELECT coalesce(max(slot) + 1, 0) FROM entries) FROM state"
        ):
            case [(int(revision), int(size), str(settings), last)] if size == last:
                self.revision, self.size, self._settings = revision, size, settings
            case _:
                raise DamageError("its count of entries is wrong")

    def release(self) -> None:
        self._held.close()

    def select(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()

    @property
    def settings(self) -> dict[str, Any]:
        with decoding():
            return unpack_metadata(self._settings)

    @property
    def n_bytes(self) -> int:
        return int(self.select("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0])

    @cached_property
    def folders(self) -> Folders:
        return Folders(self.select)

    @cached_property
    def columns(self) -> dict[str, StoredColumn]:
        return columns.declared_columns(self.select)

    @cached_property
    def partitions(self) -> dict[str, Partition]:
        return partitions.declared_partitions(self.select, self.columns)

    # Signatures

    def column(self, column: ColumnSpec) -> Bytes:
        return self._whole(self._current(column))

    def _whole(self, stored: StoredColumn) -> Bytes:
        with self._lock:
            if stored.key not in self._loaded:
                records = self._resident(stored).at(self.revision, self.size, self.select, stored)
                self._loaded[stored.key] = self._held.enter_context(records)
            return self._loaded[stored.key]

    def take(self, column: ColumnSpec, slots: Slots) -> Bytes:
        stored = self._current(column)
        resident = self._resident(stored)
        resident.records_taken += len(slots)
        worth_loading = resident.records_taken > stored.n_pages(self.size)
        if resident.is_loaded or (worth_loading and self.size * stored.width <= _LOAD_UNASKED_BYTES):
            return self.column(column).take(slots, axis=0)
        return columns.take(self.select, stored, slots)

    def stream(self, column: ColumnSpec) -> Iterator[Bytes]:
        stored = self._current(column)
        if self._resident(stored).is_loaded:
            return iter([self.column(column)])
        return columns.stream(self.select, stored, self.size)

    def candidates(self, column: ColumnSpec, probe: Vectors, count: int, allowed: Slots | None) -> Slots | None:
        if self.size < partitions.MIN_SIZE or not (partition := self.partitions.get(self._current(column).name)):
            return None
        revision, lists = self._cache.cell_lists.get(partition.key, (None, None))
        if lists is None or revision != self.revision:
            cells = self._whole(partition.cells).view(np.uint16)[:, 0]
            lists = lists.following(cells) if lists else CellLists.of(self._cache.codebook(partition, self), cells)
            self._cache.cell_lists[partition.key] = self.revision, lists
        return lists.candidates(probe, count, self._whole(partition.codes), allowed)

    def in_need_of_training(self) -> list[StoredColumn]:
        """The columns of vectors that lack a partition to suit the index's size."""
        return [
            column
            for name, column in self.columns.items()
            if column.is_vector and not column.last_gap and self.size >= partitions.MIN_SIZE
            if name not in self.partitions or not self.partitions[name].suits(self.size)
        ]

    def blank_slots(self, column: StoredColumn) -> Slots:
        """The slots whose record has not been worked out yet."""
        runs = [(run == ord(columns.BLANK)).all(axis=1) for run in columns.stream(self.select, column, self.size)]
        return np.flatnonzero(np.concatenate(runs)) if runs else np.empty(0, np.int64)

    def _resident(self, column: StoredColumn) -> ResidentColumn:
        return self._cache.columns.get(column.key) or self._cache.columns.setdefault(column.key, ResidentColumn())

    def _current(self, column: ColumnSpec) -> StoredColumn:
        stored = self.columns.get(column.name)
        if stored is None or not stored.matches(column) or stored.last_gap:
            raise IndexFileError(
                f"{self._name} has {column.name!r} signatures that are out of date or missing. To work them out, "
                "make the file and its folder writable, then run `cbir upgrade` or open it without readonly=True"
            )
        return stored

    # Entries

    def find(self, id: str) -> int | None:
        rows = self.select("SELECT slot FROM entries WHERE id = ?", (pack_text(id),))
        if rows and not (isinstance(rows[0][0], int) and 0 <= rows[0][0] < self.size):
            raise DamageError(f"the entry {id!r} is out of place")
        return rows[0][0] if rows else None

    def slot_of(self, id: str) -> int:
        if (slot := self.find(id)) is None:
            raise UnknownIdError(id)
        return slot

    def ids_at(self, path: str, generated_only: bool = False) -> list[str]:
        """The entries that came from a file; the one with a generated id comes first."""
        rows = self.select(
            "SELECT id FROM entries WHERE folder = ? AND name = ? AND NOT (named AND ?) ORDER BY named, id",
            (*self.folders.split(path), generated_only),
        )
        with decoding():
            return [unpack_text(id) for (id,) in rows]

    def ids(self, slots: Slots | Sequence[int]) -> list[str]:
        with decoding():
            return [unpack_text(id) for (id,) in self._rows("id", slots)]

    def entries(self, slots: Slots | Sequence[int]) -> list[Entry]:
        rows = self._rows("id, folder, name, metadata, width, height, file_size", slots)
        with decoding():
            return [
                Entry(
                    unpack_text(id),
                    None if folder is None else Path(self.folders.join(folder, name)),
                    unpack_metadata(metadata),
                    int(width),
                    int(height),
                    file_size and int(file_size),
                )
                for id, folder, name, metadata, width, height, file_size in rows
            ]

    def previews(self, slots: Slots | Sequence[int]) -> list[bytes]:
        rows = self._rows("(SELECT jpeg FROM previews WHERE previews.key = preview)", slots)
        if not all(isinstance(jpeg, bytes) for (jpeg,) in rows):
            raise DamageError("a preview is missing")
        return [jpeg for (jpeg,) in rows]

    def digests(self, slots: Slots | Sequence[int]) -> list[bytes | None]:
        return [digest for (digest,) in self._rows("digest", slots)]

    def _rows(self, fields: str, slots: Slots | Sequence[int]) -> list[Any]:
        rows = self.select(
            f"SELECT {fields} FROM (SELECT value FROM json_each(?)) CROSS JOIN entries ON slot = value",
            (json_list(slots),),
        )
        if len(rows) != len(slots):
            raise DamageError("an entry is missing")
        return rows

    def best(self, scores: Scores, count: int, slots: Slots | None = None) -> Slots:
        """The positions of the highest scores, best first. Ids are read only where scores tie."""
        if len(scores) > count:
            positions = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        else:
            positions = np.arange(len(scores))
        positions = positions[np.argsort(-scores[positions])]
        ranked = scores[positions]
        same = ranked[1:] == ranked[:-1]
        if same.any():
            tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
            ids = self.ids(positions[tied] if slots is None else slots[positions[tied]])
            by_id = tied[sorted(range(len(ids)), key=ids.__getitem__)]
            positions[tied] = positions[by_id[np.argsort(-ranked[by_id], kind="stable")]]
        return positions[:count]

    # Files

    def files(self, slots: Slots | Sequence[int]) -> list[StoredFile]:
        rows = self._rows("id, folder, name, file_size, mtime_ns, digest", slots)
        with decoding():
            return [
                StoredFile(unpack_text(id), self.folders.join(folder, name), Fingerprint(*fingerprint))
                for id, folder, name, *fingerprint in rows
            ]

    def stamps_under(self, folder: str) -> Iterator[tuple[Slots, list[tuple[str, int, int]]]]:
        """In runs, the slots and each (path, size, modification time) of the entries beneath a folder."""
        for key, low, high in self.folders.ranges_under(folder):
            top = self.folders.join(key, b"")
            with self._lock, decoding():
                rows = self._connection.execute(
                    "SELECT slot, name, file_size, mtime_ns FROM entries WHERE folder = ? AND name BETWEEN ? AND ?",
                    (key, low, high),
                )
                while run := rows.fetchmany(_ROWS_PER_READ):
                    slots, names, sizes, times = zip(*run, strict=True)
                    # Decoding all the names at once is several times quicker than one at a time.
                    paths = [top + name for name in os.fsdecode(b"\0".join(names)).split("\0")]
                    yield np.array(slots, np.int64), list(zip(paths, sizes, times, strict=True))

    def files_of_size(self, sizes: Slots) -> Slots:
        return self._slots(
            "entries WHERE folder IS NOT NULL AND file_size IN (SELECT value FROM json_each(?))",
            (json_list(sizes),),
        )

    # Filters

    def matching(self, where: Filter) -> Slots:
        """The slots that pass a filter, in ascending order."""
        key = self.revision, where
        if (slots := self._cache.filtered.get(key)) is None:
            slots = self._filter(where)
            recent = [item for item in self._cache.filtered.copy().items() if item[0][0] >= self.revision]
            self._cache.filtered = dict([*recent[1 - _REMEMBERED_FILTERS :], (key, slots)])
        return slots

    def _filter(self, where: Filter) -> Slots:
        conditions = [
            [
                self._slots(
                    "attributes WHERE name = ? AND value BETWEEN ? AND ?" + " AND value != ?" * len(without),
                    (name, low, high, *without),
                )
                for low, high, without in spans
            ]
            for name, spans in where.spans
        ]
        if where.folders is not None:
            ranges = [run for folder in set(where.folders) for run in self.folders.ranges_under(folder)]
            conditions.append([self._slots("entries WHERE folder = ? AND name BETWEEN ? AND ?", run) for run in ranges])
        passes = np.ones(self.size, bool)
        for alternatives in conditions:
            meets = np.zeros(self.size, bool)
            for slots in alternatives:
                meets[slots] = True
            passes &= meets
        return np.flatnonzero(passes)

    def _slots(self, source: str, parameters: Sequence[object]) -> Slots:
        # As one string, slots cross from SQLite several times quicker than as rows.
        [(text,)] = self.select(
            f"SELECT group_concat(slot) FROM {source} AND typeof(slot) = 'integer' AND slot BETWEEN 0 AND ?",
            (*parameters, self.size - 1),
        )
        return np.fromstring(text or "", np.int64, sep=",")


@contextmanager
def decoding() -> Iterator[None]:
    """SQLite holds any value in any column, so a damaged row can have the wrong types."""
    try:
        yield
    except (TypeError, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise DamageError(f"an entry is unreadable: {error}") from error
