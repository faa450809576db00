"""Paths, which are stored as a synced folder and a name within it.

Synced folders never nest, and folder 0, whose path is empty, holds the absolute paths that lie in none of them.
So each file has one spelling.
"""

import os
import sqlite3
from collections.abc import Iterator

from cbir.store.columns import Select
from cbir.store.schema import DamageError

# Sorts after any name: no path holds a run of these bytes longer than a file name may be.
_LAST = b"\xff" * 256


class Folders:
    def __init__(self, select: Select) -> None:
        self._paths: dict[int, bytes] = dict(select("SELECT key, path FROM folders", ()))
        if self._paths.get(0) != b"" or not all(isinstance(path, bytes) for path in self._paths.values()):
            raise DamageError("the list of folders is unreadable")
        self._longest_first = sorted(self._paths.items(), key=lambda folder: -len(folder[1]))

    @property
    def synced(self) -> list[str]:
        return sorted(os.path.normpath(os.fsdecode(path)) for path in self._paths.values() if path)

    def split(self, path: str) -> tuple[int, bytes]:
        encoded = os.fsencode(path)
        return next((key, encoded[len(top) :]) for key, top in self._longest_first if encoded.startswith(top))

    def covers(self, folder: str) -> bool:
        return self.split(os.path.join(folder, ""))[0] != 0

    def join(self, folder: int, name: bytes) -> str:
        return os.fsdecode(self._paths[folder] + name)

    def ranges_under(self, folder: str) -> Iterator[tuple[int, bytes, bytes]]:
        """(folder key, lowest name, highest name) for every run of entries beneath a folder."""
        prefix = os.fsencode(os.path.join(folder, ""))
        for key, top in self._paths.items():
            if prefix.startswith(top) or top.startswith(prefix):
                yield key, prefix[len(top) :], prefix[len(top) :] + _LAST

    def adopt(self, connection: sqlite3.Connection, folder: str) -> None:
        """Make a folder a synced one, unless it lies in one, and move the entries beneath it there."""
        if self.covers(folder):
            return
        prefix = os.fsencode(os.path.join(folder, ""))
        new = connection.execute("INSERT INTO folders (path) VALUES (?)", (prefix,)).lastrowid
        for key, low, high in self.ranges_under(folder):
            rows = connection.execute(
                "SELECT slot, name FROM entries WHERE folder = ? AND name BETWEEN ? AND ?", (key, low, high)
            )
            connection.executemany(
                "UPDATE entries SET folder = ?, name = ? WHERE slot = ?",
                [(new, (self._paths[key] + name)[len(prefix) :], slot) for slot, name in rows],
            )
            connection.execute("DELETE FROM folders WHERE key = ? AND key != 0", (key,))
