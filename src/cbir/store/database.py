"""Connections and transactions: who may touch the SQLite database, and when.

A file is kept in WAL mode, so readers see one moment's state while a writer works. Each transaction borrows a
connection from a pool. An index in memory has a single connection, which readers share and a writer has alone.
"""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cbir.errors import IndexFileError
from cbir.store import schema
from cbir.store.gate import Gate

WRITER_PATIENCE_SECONDS = 30
_IDLE_CONNECTIONS = 8
_CACHE_KIB = 4096


class Connection(sqlite3.Connection):
    """A connection, with the lock that threads take to share it. Its `stamp` tells one frozen file from the next."""

    def __init__(self, uri: str, stamp: object = None) -> None:
        super().__init__(uri, WRITER_PATIENCE_SECONDS, uri=True, isolation_level=None, check_same_thread=False)
        self.lock = threading.RLock()
        self.stamp = stamp
        try:
            self.executescript(
                f"""PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA secure_delete = ON;
                PRAGMA synchronous = NORMAL; PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA wal_autocheckpoint = 8192"""
            )
        except sqlite3.Error:
            self.close()
            raise


class Database:
    """An open index, in a file or (with no path) in memory."""

    def __init__(self, path: Path | None, readonly: bool) -> None:
        self.path = path
        self.name = "the index in memory" if path is None else str(path)
        self._pool: list[Connection] = []
        self._pool_stamp: object = None
        self._gate = Gate()
        self._writer_turn = threading.Lock()
        self._writing_thread: int | None = None
        self._closed = False
        with _registry_lock:
            _databases.add(self)
        # Closing the last connection is what folds the log back into one file.
        weakref.finalize(self, _close_all, self._pool)

        if path is not None:
            _prepare_file(path, create=not readonly)
        self._may_write = path is None or (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))
        self.readonly = readonly or not self._may_write
        try:
            self._create_tables_if_blank()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if self.path is None:
            self._check_not_writing()
        with self._borrowed(alone=False) as connection:
            if self.path is not None:
                connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        self.check_writable()
        self._check_not_writing()
        with self._borrowed(alone=self.path is None) as connection, self._writer_turn:
            try:
                self._writing_thread = threading.get_ident()
                _when_free(connection, "BEGIN IMMEDIATE")
                yield connection
                connection.execute("COMMIT")
            finally:
                self._writing_thread = None

    def _check_not_writing(self) -> None:
        if self._writing_thread == threading.get_ident():
            raise IndexFileError(f"{self.name} cannot be used from within a change to it, such as a merge's progress")

    def check_writable(self) -> None:
        if self.readonly:
            raise IndexFileError(f"{self.name} is read-only")

    def empty_log(self) -> None:
        """Move the log into the file now, so that it keeps no trace of removed entries, unless a reader needs it."""
        if self.path is not None:
            with self._borrowed(alone=False) as connection, _impatient(connection):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        with self._gate.alone():
            self._closed = True
            _close_all(self._pool)

    def _create_tables_if_blank(self) -> None:
        with self._borrowed(alone=False) as connection:
            if not schema.is_blank(connection, self.name):
                return
            # SQLite takes a file of a single byte for an empty database.
            if self.readonly or (self.path is not None and self.path.stat().st_size == 1):
                raise IndexFileError(f"{self.name} is not a cbir index: it holds no data")
            _when_free(connection, "PRAGMA journal_mode = WAL")
        with self.writing() as connection:
            if schema.is_blank(connection, self.name):  # another process may have been quicker
                schema.create(connection)

    @contextmanager
    def _borrowed(self, alone: bool) -> Iterator[Connection]:
        with self._gate.alone() if alone else self._gate.shared():
            if self._closed:
                raise IndexFileError(f"{self.name} is closed")
            try:
                connection = self._take()
                try:
                    yield connection
                finally:
                    self._give_back(connection)
            # SQLite's complaint about a damaged schema quotes it, and so need not be valid text.
            except (sqlite3.Error, schema.DamageError, UnicodeDecodeError) as error:
                raise IndexFileError(f"{self.name} {_explain(error)}") from error

    def _take(self) -> Connection:
        if self.path is None:
            if not self._pool:
                self._pool.append(Connection(":memory:"))
            return self._pool[0]
        mode = "mode=rw" if self._may_write else self._mode_without_write_access(self.path)
        with suppress(IndexError):
            return self._pool.pop()
        return Connection(f"{self.path.as_uri()}?{mode}", self._pool_stamp)

    def _mode_without_write_access(self, path: Path) -> str:
        """Without a log, which we may not create, SQLite must treat the file as frozen: so we watch it ourselves."""
        if os.path.exists(f"{path}-wal"):
            stamp, mode = None, "mode=ro"
        else:
            stamp, mode = _stamp(path), "immutable=1"
        if stamp != self._pool_stamp:
            self._pool_stamp = stamp
            _close_all(self._pool)
        return mode

    def _give_back(self, connection: Connection) -> None:
        if connection.in_transaction:
            connection.rollback()
        if self.path is None:
            return
        if connection.stamp == self._pool_stamp and len(self._pool) < (_IDLE_CONNECTIONS if self._may_write else 1):
            self._pool.append(connection)
        else:
            connection.close()


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return object()


def _prepare_file(path: Path, create: bool) -> None:
    try:
        if path.is_file():
            return
    except OSError as error:
        raise IndexFileError(f"{path} cannot be opened: {error.strerror}") from error
    if os.path.lexists(path):
        raise IndexFileError(f"{path} is not a cbir index: it is not a file")
    if not create:
        raise IndexFileError(f"there is no index at {path}")
    try:
        # Previews are viewable pictures, so only the owner may read them. SQLite gives its log the same mode.
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
    except OSError as error:
        raise IndexFileError(f"{path} cannot be created: {error.strerror}") from error


def _when_free(connection: Connection, statement: str) -> None:
    """Wait for the write lock in short steps: SQLite's own wait ignores Ctrl-C, and sleeps through brief chances."""
    deadline = time.monotonic() + WRITER_PATIENCE_SECONDS
    with _impatient(connection):
        while True:
            try:
                connection.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.002)


@contextmanager
def _impatient(connection: Connection) -> Iterator[None]:
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {WRITER_PATIENCE_SECONDS * 1000}")


def _close_all(pool: list[Connection]) -> None:
    with suppress(IndexError):
        while True:
            pool.pop().close()


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(error: Exception) -> str:
    match _code(error):
        case sqlite3.SQLITE_NOTADB:
            return "is not a cbir index"
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return f"is busy: another writer has held it for {WRITER_PATIENCE_SECONDS} seconds"
        case sqlite3.SQLITE_FULL:
            return "cannot grow: the disk is full. Everything added before is kept"
        case sqlite3.SQLITE_IOERR:
            return "cannot be read or written: the disk is full, unplugged or failing"
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM | sqlite3.SQLITE_READONLY:
            return f"cannot be opened: check that it exists, and its permissions ({error})"
        case _:
            return f"is damaged ({error}); restore it from a backup, or index the pictures into a new file"


# A child of fork inherits SQLite's belief that it holds the parent's file locks, but not the locks. So a fork waits
# for transactions to end and closes every connection to a file; both processes then open their own.
_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_registry_lock = threading.Lock()
_paused: list[Database] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for database in list(_databases):
        database._gate.close()
        _paused.append(database)
        if database.path is not None:
            _close_all(database._pool)


def _after_fork(in_child: bool) -> None:
    while _paused:
        _paused.pop()._gate.reopen(in_child)
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=lambda: _after_fork(False), after_in_child=lambda: _after_fork(True)
    )
