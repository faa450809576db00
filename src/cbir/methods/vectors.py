"""Finding the stored vectors that have the largest dot products with a probe."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir.methods.contract import Collection, Column, Query
from cbir.records import Slots
from cbir.records import Vectors as Vectors
from cbir_core import vectors as kernels

Dots = NDArray[np.int32]

# Codes are rough, so more vectors than are wanted are read and compared: this share more, and at least this many.
_SPARE_SHARE, _LEAST_SPARE = 0.6, 40
# Reading one vector on its own costs about as much as reading this many in a row.
_SCATTERED_COST = 12
# A column of vectors stays in memory up to this size, and is otherwise read anew for each exact search.
_RESIDENT_BYTES = 64 << 20


class Neighbours(NamedTuple):
    slots: Slots
    vectors: Vectors
    dots: Dots


def nearest(column: Column, probe: Vectors, count: int, query: Query, collection: Collection) -> Neighbours:
    """The `count` allowed vectors nearest the probe, or all if there are fewer: best first, ties in order of id.

    In a large index a few may be missed, unless the query is `exact`. Of the query, only that and `allowed` matter.
    """
    slots, wanted = query.allowed, count + max(round(count * _SPARE_SHARE), _LEAST_SPARE)
    if not query.exact and wanted < (collection.size // _SCATTERED_COST if slots is None else len(slots)):
        candidates = collection.candidates(column, probe, wanted, slots)
        slots = slots if candidates is None or len(candidates) < wanted else candidates

    if slots is not None and len(slots) * _SCATTERED_COST < collection.size:
        vectors = collection.take(column, slots).view(np.int8)
        products = dots(probe, vectors)
        best = collection.best(products.astype(np.float64), count, slots)
        return Neighbours(slots[best], vectors[best], products[best])

    is_small = collection.size * column.width <= _RESIDENT_BYTES
    runs = [collection.column(column)] if is_small else collection.stream(column)
    products = np.concatenate([dots(probe, run.view(np.int8)) for run in runs])
    if slots is None:
        slots = collection.best(products.astype(np.float64), count)
    else:
        slots = slots[collection.best(products[slots].astype(np.float64), count, slots)]
    return Neighbours(slots, collection.take(column, slots).view(np.int8), products[slots])


def dots(probe: Vectors, vectors: Vectors) -> Dots:
    out = np.empty((1, len(vectors)), np.int32)
    kernels.products(probe[np.newaxis], vectors, out)
    return out.reshape(-1)


def gram(vectors: Vectors) -> Dots:
    """Every pair's dot product."""
    out = np.empty((len(vectors), len(vectors)), np.int32)
    kernels.gram(vectors, out)
    return out
