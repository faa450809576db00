"""Search by a drawing: an outline finds silhouettes, and blobs of colour find pictures so coloured."""

from dataclasses import dataclass, replace

import numpy as np

from cbir.images import Picture
from cbir.methods.auto import Auto
from cbir.methods.auto.vector import CUES, LENGTH, WIDTH
from cbir.methods.contract import Collection, Matches, Method, PictureSubject, Query, Subject
from cbir.methods.outline import OUTLINE, outline_distances, outline_vector
from cbir.methods.regions import REGIONS
from cbir.methods.rerank import quantise
from cbir.methods.scan import Distances, rank
from cbir.methods.sketch.paint import LAYOUT, Paint
from cbir.methods.sketch.strokes import drawn_shape
from cbir.methods.vectors import Vectors, nearest
from cbir.records import Bytes
from cbir_core import embedding

__all__ = ["COLUMNS", "Sketch"]

COLUMNS = (LAYOUT,)

# Aligning outlines is too slow for every entry of a large index, so the default method's vectors pick this many.
_SHORTLIST = 2048
# The distance between outlines at which similarity is one half: between those of like and of unrelated shapes.
_HALF_DISTANCE = 0.22


@dataclass(frozen=True)
class Sketch(Method):
    """Rank pictures by a drawing on white paper. Only the query is read as a drawing, so a pair's order matters."""

    def compare(self, query: Subject, stored: Subject) -> float:
        if shape := drawn_shape(query.pixels):
            distances = _shape_distances(PictureSubject(shape), stored.record(OUTLINE)[np.newaxis])
        else:
            regions, layouts = stored.record(REGIONS)[np.newaxis], stored.record(LAYOUT)[np.newaxis]
            distances = Paint.of(query.pixels).distances(regions, layouts)
        return 1 - float(distances[0])

    def search(self, query: Query, collection: Collection) -> Matches:
        shape = drawn_shape(query.subject.pixels)
        return _search_shape(shape, query, collection) if shape else _search_paint(query, collection)


def _search_paint(query: Query, collection: Collection) -> Matches:
    allowed = slice(None) if query.allowed is None else query.allowed
    regions, layouts = collection.column(REGIONS)[allowed], collection.column(LAYOUT)[allowed]
    return rank(query, collection, lambda one: Paint.of(one.pixels).distances(regions, layouts, query.threads))


def _search_shape(shape: Picture, query: Query, collection: Collection) -> Matches:
    slots = np.arange(collection.size) if query.allowed is None else query.allowed
    if len(slots) > _SHORTLIST and not query.exact:
        slots = np.sort(nearest(Auto.space, _probe(shape), max(_SHORTLIST, query.k), query, collection).slots)
    outlines = collection.take(OUTLINE, slots)
    query = replace(query, subject=PictureSubject(shape), allowed=slots)
    return rank(query, collection, lambda one: _shape_distances(one, outlines))


def _probe(shape: Picture) -> Vectors:
    """The default method's vector for a shape of no particular colour or texture."""
    values = np.zeros(WIDTH)
    values[CUES["outline"]] = outline_vector(shape)
    embedding.mix(values)
    return quantise(values, LENGTH)


def _shape_distances(shape: Subject, outlines: Bytes) -> Distances:
    ratios = np.square(np.square(outline_distances(shape.record(OUTLINE), outlines) / _HALF_DISTANCE))
    distances: Distances = ratios / (1 + ratios)
    return distances
