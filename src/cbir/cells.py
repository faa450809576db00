"""Approximate search among many vectors: k-means cuts them into cells, and the nearest cells' codes are scanned."""

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from cbir.records import Bytes, Slots, Vectors
from cbir_core import codes as code_kernels
from cbir_core import vectors as vector_kernels

Cells = NDArray[np.uint16]

SAMPLES_PER_CELL = 24
_MAX_CELLS = 4096
_TRAINING_ROUNDS = 5
_VECTORS_PER_STEP = 64

# A search goes on for `_LEAST_SCANNED` codes beyond `_PATIENCE` times the point where its best few last changed.
_LEADERS = 10
_LEAST_SCANNED = 4000
_PATIENCE = 2.0
# A filter that passes no more entries than this has all of their codes scanned.
_FEW_ALLOWED = 30_000
# Sorting into cells again takes as long as a few hundred searches that also scan this many strays.
_MAX_STRAYS = 4096


def cell_count(size: int) -> int:
    return min(2 * isqrt(size), size, _MAX_CELLS)


class Codebook:
    """The centroids of the cells."""

    def __init__(self, centroids: Vectors) -> None:
        self.centroids = centroids
        self._half_squares: NDArray[np.int32] = np.einsum("ij,ij->i", centroids, centroids, dtype=np.int32) // 2

    @classmethod
    def trained(cls, sample: Vectors, n_cells: int) -> "Codebook":
        """By Lloyd's algorithm, from the first vectors of a shuffled sample."""
        codebook = cls(sample[:n_cells].copy())
        for _ in range(_TRAINING_ROUNDS):
            members, starts = _grouped(codebook.cells_of(sample), n_cells)
            centroids = codebook.centroids
            for cell in np.flatnonzero(np.diff(starts)):
                centroids[cell] = sample[members[starts[cell] : starts[cell + 1]]].mean(axis=0).round()
            codebook = cls(centroids)
        return codebook

    def cells_of(self, vectors: Vectors) -> Cells:
        steps = (vectors[start : start + _VECTORS_PER_STEP] for start in range(0, len(vectors), _VECTORS_PER_STEP))
        return np.concatenate([self.nearness(self.dots(step)).argmax(axis=1) for step in steps]).astype(np.uint16)

    def encode(self, vectors: Vectors) -> tuple[Bytes, Bytes]:
        """Each vector's cell and its code, as records."""
        cells = self.cells_of(vectors)
        codes = np.empty((len(vectors), code_bytes(vectors.shape[1])), np.uint8)
        code_kernels.encode(vectors, self.centroids, cells, codes)
        return cells[:, np.newaxis].view(np.uint8), codes

    def dots(self, vectors: Vectors) -> NDArray[np.int32]:
        out = np.empty((len(vectors), len(self.centroids)), np.int32)
        vector_kernels.products(vectors, self.centroids, out)
        return out

    def nearness(self, dots: NDArray[np.int32]) -> NDArray[np.int32]:
        """What rises as the distance to a centroid falls."""
        return dots - self._half_squares


def code_bytes(width: int) -> int:
    return int(code_kernels.code_bytes(width))


@dataclass(frozen=True)
class CellLists:
    """The slots in each cell as they were when `cells` was copied, and the `strays` that have changed cell since."""

    codebook: Codebook
    cells: Cells
    members: NDArray[np.int32]
    starts: NDArray[np.int64]
    strays: NDArray[np.int32]

    @classmethod
    def of(cls, codebook: Codebook, cells: Cells) -> "CellLists":
        return cls(codebook, cells.copy(), *_grouped(cells, len(codebook.centroids)), np.empty(0, np.int32))

    def following(self, cells: Cells) -> "CellLists":
        """The lists for another revision of the index."""
        shared = min(len(cells), len(self.cells))
        moved = np.flatnonzero(cells[:shared] != self.cells[:shared])
        if len(moved) + len(cells) - shared > _MAX_STRAYS:
            return self.of(self.codebook, cells)
        return replace(self, strays=np.concatenate([moved, np.arange(shared, len(cells))], dtype=np.int32))

    def candidates(self, probe: Vectors, count: int, codes: Bytes, allowed: Slots | None) -> Slots:
        """The `count` allowed slots whose codes lie nearest the probe, in ascending order."""
        [dots] = self.codebook.dots(probe[np.newaxis])
        mask, loose = None, self.strays
        if allowed is not None and len(allowed) <= _FEW_ALLOWED:
            loose, order = allowed.astype(np.int32), np.empty(0, np.int64)
        else:
            order = _descending(self.codebook.nearness(dots))
            if allowed is not None:
                mask = np.zeros(len(codes), np.uint8)
                mask[allowed] = 1
        padded = np.concatenate([probe, np.zeros(-len(probe) % 256, np.int8)])
        leaders, best = np.empty(_LEADERS, np.int64), np.empty(count, np.int64)
        least = _LEAST_SCANNED + 8 * count
        code_kernels.search(
            padded, dots, codes, mask, loose, self.members, self.starts, order, least, _PATIENCE, leaders, best
        )
        best.sort()
        return best[best >= 0]


def _grouped(cells: Cells, n_cells: int) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Positions sorted by cell, and where each cell's begin and the last one's end."""
    counts = np.bincount(cells, minlength=n_cells)[:n_cells]
    return np.argsort(cells, kind="stable").astype(np.int32), np.concatenate([[0], counts.cumsum()])


def _descending(values: NDArray[np.int32]) -> NDArray[np.int64]:
    """A stable `argsort` of the negated values, several times quicker: each is sorted with its position beneath it."""
    return np.sort(values.astype(np.int64) * -(1 << 16) + np.arange(len(values))) & 0xFFFF
