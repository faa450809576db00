"""Making a partition. The slow part needs only a snapshot, so other writers carry on meanwhile."""

from typing import NamedTuple

import numpy as np

from cbir.cells import SAMPLES_PER_CELL, Codebook, cell_count, code_bytes
from cbir.records import Bytes
from cbir.store import columns
from cbir.store.columns import StoredColumn
from cbir.store.snapshot import Snapshot

_RECORDS_PER_READ = 1024


class Training(NamedTuple):
    """A codebook, and the records that it gives a column's vectors as they were at `revision`."""

    vectors: StoredColumn
    revision: int
    codebook: Codebook
    cells: Bytes
    codes: Bytes


def train(snapshot: Snapshot, column: StoredColumn) -> Training:
    n_cells = cell_count(snapshot.size)
    slots = np.random.default_rng(0).permutation(snapshot.size)[: SAMPLES_PER_CELL * n_cells]
    parts = np.array_split(slots, -(-len(slots) // _RECORDS_PER_READ))
    sample = np.concatenate([columns.take(snapshot.select, column, part) for part in parts])
    codebook = Codebook.trained(sample.view(np.int8), n_cells)
    del sample

    cells, codes = (np.empty((snapshot.size, width), np.uint8) for width in (2, code_bytes(column.width)))
    start = 0
    for run in columns.stream(snapshot.select, column, snapshot.size):
        part = slice(start, start := start + len(run))
        cells[part], codes[part] = codebook.encode(run.view(np.int8))
    return Training(column, snapshot.revision, codebook, cells, codes)
