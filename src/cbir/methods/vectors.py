"""Finding the stored vectors that have the largest dot products with a probe."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.methods.contract import Collection, Column, Query
from cbir.records import Slots
from cbir_core import vectors as kernels

Vectors = NDArray[np.int8]
Dots = NDArray[np.int32]


class VectorSpace:
    """A column of signed-byte vectors of one length. An index must store all of `columns` to search it."""

    def __init__(self, vectors: Column) -> None:
        self.vectors = vectors
        self.columns = (vectors,)


class Neighbours(NamedTuple):
    slots: Slots
    vectors: Vectors
    dots: Dots


def nearest(space: VectorSpace, probe: Vectors, count: int, query: Query, collection: Collection) -> Neighbours:
    """The `count` allowed vectors nearest the probe, or all if there are fewer: best first, ties in order of id.

    Of the query, only `allowed`, `exact` and `threads` matter.
    """
    vectors = collection.column(space.vectors).view(np.int8)
    products = dots(probe, vectors)
    if query.allowed is None:
        slots = collection.best(products.astype(np.float64), count)
    else:
        slots = query.allowed[collection.best(products[query.allowed].astype(np.float64), count, query.allowed)]
    return Neighbours(slots, vectors[slots], products[slots])


def dots(probe: Vectors, vectors: Vectors) -> Dots:
    out = np.empty(len(vectors), np.int32)
    kernels.dots(probe, vectors, out)
    return out


def gram(vectors: Vectors) -> Dots:
    """Every pair's dot product."""
    out = np.empty((len(vectors), len(vectors)), np.int32)
    kernels.gram(vectors, out)
    return out
