"""What a large index keeps beside a column of vectors, so that a search need not read them all.

A partition is a codebook and two columns: each vector's cell, and its code. Every commit keeps those up to date, and
the codebook is trained again whenever the index has doubled or halved.
"""

from typing import NamedTuple

import numpy as np

from cbir.cells import Codebook, code_bytes
from cbir.store.columns import Select, StoredColumn
from cbir.store.schema import DamageError

# Smaller indexes are searched exactly.
MIN_SIZE = 50_000


class Partition(NamedTuple):
    key: int
    vectors: StoredColumn
    trained_size: int

    @property
    def cells(self) -> StoredColumn:
        return StoredColumn(column_keys(self.key)[0], f"cells of {self.vectors.name}", 0, 2)

    @property
    def codes(self) -> StoredColumn:
        width = code_bytes(self.vectors.width)
        return StoredColumn(column_keys(self.key)[1], f"codes of {self.vectors.name}", 0, width)

    def suits(self, size: int) -> bool:
        return self.trained_size < 2 * size < 4 * self.trained_size

    def read_codebook(self, select: Select) -> Codebook:
        [(blob,)] = select("SELECT centroids FROM partitions WHERE key = ?", (self.key,))
        width = self.vectors.width
        if not isinstance(blob, bytes) or len(blob) % width or not 0 < len(blob) // width <= 1 << 16:
            raise DamageError(f"the codebook of {self.vectors.name!r} is cut short")
        return Codebook(np.frombuffer(blob, np.int8).reshape(-1, width))


def column_keys(key: int) -> tuple[int, int]:
    """Those of a partition's cells and codes. They are negative, as no declared column's is."""
    return -2 * key, 1 - 2 * key


def declared_partitions(select: Select, columns: dict[str, StoredColumn]) -> dict[str, Partition]:
    """By the name of their column."""
    rows = select("SELECT key, column, trained_size FROM partitions", ())
    if not all(name in columns and type(size) is int and 0 < key < 1 << 21 for key, name, size in rows):
        raise DamageError("a partition is misdeclared")
    return {name: Partition(key, columns[name], size) for key, name, size in rows}
