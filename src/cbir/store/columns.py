"""Signatures on disk and in memory.

A column holds one fixed-width record for each slot, cut into pages that each fill one SQLite page. So a whole column
loads at the speed of the disk, one record costs one page read, and a write changes one page a column. Each page
carries the revision that last wrote it, which lets a copy in memory catch up by reading only what changed.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from cbir.records import Bytes, Slots
from cbir.store.schema import DamageError, json_list

Select = Callable[[str, Sequence[object]], list[Any]]

# A record that has not been worked out yet is this byte throughout. Zeros would not do: many true records are.
BLANK = b"\xa5"

_PAGE_BYTES = 4040
_PAGES_PER_READ = 128
_PAGES_HELD = 4096
_MAX_WIDTH = 65_536


class ColumnSpec(Protocol):
    """As much of a method's column as the store needs to know."""

    @property
    def name(self) -> str: ...
    @property
    def version(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def is_vector(self) -> bool: ...


class StoredColumn(NamedTuple):
    """A column as the file declares it. `last_gap` is the last revision that left a record blank; 0 if none is."""

    key: int
    name: str
    version: int
    width: int
    last_gap: int = 0
    is_vector: bool = False

    @property
    def per_page(self) -> int:
        return max(1, _PAGE_BYTES // self.width)

    @property
    def page_bytes(self) -> int:
        return self.per_page * self.width

    @property
    def first_page(self) -> int:
        return self.key << 40

    def n_pages(self, size: int) -> int:
        return -(-size // self.per_page)

    def matches(self, spec: ColumnSpec) -> bool:
        return (self.version, self.width) == (spec.version, spec.width)


def declared_columns(select: Select) -> dict[str, StoredColumn]:
    rows = select("SELECT key, name, version, width, last_gap, is_vector FROM columns", ())
    columns = [StoredColumn(*row) for row in rows]
    for column in columns:
        numbers = column.key, column.version, column.width, column.last_gap
        if not (all(type(n) is int for n in numbers) and 0 < column.width <= _MAX_WIDTH and 0 < column.key < 1 << 22):
            raise DamageError(f"the column {column.name!r} is misdeclared")
    return {column.name: column for column in columns}


def stream(select: Select, column: StoredColumn, size: int) -> Iterator[Bytes]:
    """The first `size` records, in runs."""
    n_pages = column.n_pages(size)
    for page in range(0, n_pages, _PAGES_PER_READ):
        count = min(_PAGES_PER_READ, n_pages - page)
        start = column.first_page + page
        rows = select("SELECT records FROM pages WHERE key >= ? AND key < ? ORDER BY key", (start, start + count))
        yield _records(rows, column, count * column.per_page)[: size - page * column.per_page]


def take(select: Select, column: StoredColumn, slots: Slots) -> Bytes:
    rows = select(
        """SELECT substr(records, value % ?2 * ?3 + 1, ?3)
        FROM json_each(?4) CROSS JOIN pages ON pages.key = ?1 + value / ?2""",
        (column.first_page, column.per_page, column.width, json_list(slots)),
    )
    return _records(rows, column, len(slots))


def _records(rows: list[tuple[bytes]], column: StoredColumn, count: int) -> Bytes:
    try:
        return np.frombuffer(b"".join([blob for (blob,) in rows]), np.uint8).reshape(count, column.width)
    except (TypeError, ValueError) as error:
        raise DamageError(f"a page of the column {column.name!r} is missing or cut short") from error


@dataclass
class _Copy:
    records: Bytes
    revision: int
    size: int
    readers: int = 0


class ResidentColumn:
    """One column's copy in memory, which snapshots at different revisions may ask for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._copy: _Copy | None = None
        self.records_taken = 0

    @property
    def is_loaded(self) -> bool:
        return self._copy is not None

    @contextmanager
    def at(self, revision: int, size: int, select: Select, column: StoredColumn) -> Iterator[Bytes]:
        """The records at a snapshot's revision, which stay as they are until the block ends."""
        with self._lock:
            copy = self._copy
            if copy is None:
                copy = self._copy = _load(select, column, revision, size)
            elif copy.revision > revision:  # a later snapshot overtook this one
                copy = _load(select, column, revision, size)
            elif copy.revision < revision:
                self._copy = None  # if catching up fails half-way, start afresh next time
                copy = self._copy = _caught_up(copy, select, column, revision, size)
            copy.readers += 1
        try:
            records = copy.records[:size]
            records.flags.writeable = False
            yield records
        finally:
            with self._lock:
                copy.readers -= 1


def _room_for(column: StoredColumn, size: int) -> Bytes:
    # The spare quarter costs no memory until it is written.
    return np.empty(((column.n_pages(size) * 5 // 4 + 1) * column.per_page, column.width), np.uint8)


def _load(select: Select, column: StoredColumn, revision: int, size: int) -> _Copy:
    records, end = _room_for(column, size), 0
    for run in stream(select, column, size):
        records[end : (end := end + len(run))] = run
    return _Copy(records, revision, size)


def _caught_up(copy: _Copy, select: Select, column: StoredColumn, revision: int, size: int) -> _Copy:
    n_pages = column.n_pages(size)
    changed = select(
        "SELECT key - ?2, records FROM pages INDEXED BY pages_by_revision"
        " WHERE revision > ?1 AND key >= ?2 AND key < ?3 LIMIT ?4",
        (copy.revision, column.first_page, column.first_page + n_pages, limit := max(_PAGES_PER_READ, n_pages // 8)),
    )
    if len(changed) == limit:
        return _load(select, column, revision, size)
    if copy.readers or n_pages * column.per_page > len(copy.records):
        kept = copy.records[: min(size, copy.size)]
        copy = _Copy(_room_for(column, size), revision, size)
        copy.records[: len(kept)] = kept
    for page, blob in changed:
        start = page * column.per_page
        copy.records[start : start + column.per_page] = _records([(blob,)], column, column.per_page)
    copy.revision, copy.size = revision, size
    return copy


class PageEditor:
    """The pages that one transaction changes. Each is written once, unless there are too many to hold."""

    def __init__(self, connection: sqlite3.Connection, revision: int, size: int) -> None:
        self._connection = connection
        self._revision = revision
        self._size_before = size
        self._pages: dict[int, bytearray] = {}
        self._written: set[int] = set()

    def read(self, column: StoredColumn, slot: int) -> bytes:
        page, start = self._find(column, slot)
        return bytes(page[start : start + column.width])

    def write(self, column: StoredColumn, slot: int, record: bytes) -> None:
        if len(record) != column.width:
            raise ValueError(f"a record of {column.name!r} has {column.width} bytes, not {len(record)}")
        page, start = self._find(column, slot)
        page[start : start + column.width] = record

    def flush(self, columns: Sequence[StoredColumn], size: int) -> None:
        self._write_out()
        for column in columns:
            self.delete_beyond(column, size)

    def _write_out(self) -> None:
        self._connection.executemany(
            "INSERT INTO pages VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET revision = ?2, records = ?3",
            [(key, self._revision, page) for key, page in sorted(self._pages.items())],
        )
        self._written.update(self._pages)
        self._pages.clear()

    def add(self, column: StoredColumn, size: int, records: Bytes | None = None) -> None:
        """Write the pages of a new column, which are blank beyond the `records`."""
        content = b"" if records is None else records[:size].data.cast("B")
        pages = (
            bytes(content[start : start + column.page_bytes]).ljust(column.page_bytes, BLANK)
            for start in range(0, size * column.width, column.page_bytes)
        )
        self._connection.executemany(
            "INSERT INTO pages VALUES (?, ?, ?)",
            ((key, self._revision, page) for key, page in enumerate(pages, column.first_page)),
        )

    def slots_written_since(self, column: StoredColumn, revision: int) -> Iterator[int]:
        """Every slot of the pages that later revisions wrote."""
        for (page,) in self._connection.execute(
            "SELECT key - ?2 FROM pages INDEXED BY pages_by_revision WHERE revision > ?1 AND key >= ?2 AND key < ?3",
            (revision, column.first_page, column.first_page + column.n_pages(self._size_before)),
        ):
            yield from range(page * column.per_page, (page + 1) * column.per_page)

    def delete_beyond(self, column: StoredColumn, size: int) -> None:
        self._connection.execute(
            "DELETE FROM pages WHERE key >= ? AND key < ?",
            (column.first_page + column.n_pages(size), column.first_page + (1 << 40)),
        )

    def _find(self, column: StoredColumn, slot: int) -> tuple[bytearray, int]:
        number, position = divmod(slot, column.per_page)
        key = column.first_page + number
        if key not in self._pages:
            if len(self._pages) >= _PAGES_HELD:
                self._write_out()
            if number < column.n_pages(self._size_before) or key in self._written:
                rows = self._connection.execute("SELECT records FROM pages WHERE key = ?", (key,)).fetchall()
                self._pages[key] = bytearray(_records(rows, column, column.per_page).data)
            else:
                self._pages[key] = bytearray(column.page_bytes)
        return self._pages[key], position * column.width
