"""The tables of an index, and how values are written in them. docs/format.md is the prose version."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

import numpy as np

from cbir.errors import IndexFileError
from cbir.records import Slots

APPLICATION_ID = int.from_bytes(b"cbir")
FORMAT_VERSION = 1

_TABLES = (
    "CREATE TABLE state (revision INTEGER NOT NULL, size INTEGER NOT NULL, settings TEXT NOT NULL)",
    "CREATE TABLE folders (key INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE)",
    """CREATE TABLE entries (
        slot INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, named INTEGER NOT NULL, preview INTEGER NOT NULL,
        width INTEGER NOT NULL, height INTEGER NOT NULL,
        folder INTEGER, name BLOB, file_size INTEGER, mtime_ns INTEGER, digest BLOB, metadata TEXT)""",
    "CREATE INDEX entries_by_path ON entries (folder, name) WHERE folder IS NOT NULL",
    "CREATE TABLE previews (key INTEGER PRIMARY KEY, jpeg BLOB NOT NULL)",
    "CREATE TABLE attributes (name BLOB, value, slot INTEGER, PRIMARY KEY (name, value, slot)) WITHOUT ROWID",
    """CREATE TABLE columns (
        key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, version INTEGER NOT NULL,
        width INTEGER NOT NULL, last_gap INTEGER NOT NULL, is_vector INTEGER NOT NULL)""",
    """CREATE TABLE partitions (
        key INTEGER PRIMARY KEY AUTOINCREMENT, column TEXT NOT NULL UNIQUE, trained_size INTEGER NOT NULL,
        centroids BLOB NOT NULL)""",
    "CREATE TABLE pages (key INTEGER PRIMARY KEY, revision INTEGER NOT NULL, records BLOB NOT NULL)",
    "CREATE INDEX pages_by_revision ON pages (revision)",
    "INSERT INTO state VALUES (0, 0, '{}')",
    "INSERT INTO folders VALUES (0, x'')",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class DamageError(Exception):
    """What was read contradicts the format. The database layer reports it with the file's name."""


def create(connection: sqlite3.Connection) -> None:
    for statement in _TABLES:
        connection.execute(statement)


def is_blank(connection: sqlite3.Connection, name: str) -> bool:
    """Whether the database holds nothing yet. Raises unless it is blank or an index that this release reads."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application == version == tables == 0:
        return True
    if application != APPLICATION_ID:
        raise IndexFileError(f"{name} is not a cbir index")
    if version > FORMAT_VERSION:
        raise IndexFileError(f"{name} was written by a newer release of cbir (format {version}); upgrade cbir")
    return False


def pack_text(text: str) -> bytes:
    """Text as a blob, which can hold any Python string and sorts as Python's strings do."""
    return text.encode("utf-8", "surrogatepass")


def unpack_text(blob: bytes) -> str:
    return str(blob, "utf-8", "surrogatepass")


def unpack_metadata(text: str | None) -> dict[str, Any]:
    metadata = {} if text is None else json.loads(text)
    if not isinstance(metadata, dict):
        raise DamageError("metadata is not a JSON object")
    return metadata


def json_list(numbers: Iterable[int] | Slots) -> str:
    """Any number of integers as one parameter, for `json_each`."""
    return str(numbers.tolist() if isinstance(numbers, np.ndarray) else list(numbers))
