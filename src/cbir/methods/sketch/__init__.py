"""Search by a drawing: an outline finds silhouettes, and blobs of colour find pictures so coloured."""

from dataclasses import dataclass, replace

import numpy as np

from cbir.methods.contract import Collection, Matches, Method, PictureSubject, Query, Subject
from cbir.methods.outline import OUTLINE, outline_distances
from cbir.methods.regions import REGIONS
from cbir.methods.scan import Distances, ScanMethod, rank
from cbir.methods.sketch.paint import LAYOUT, Paint
from cbir.methods.sketch.strokes import drawn_shape
from cbir.records import Bytes

__all__ = ["COLUMNS", "Sketch"]

COLUMNS = (LAYOUT,)

# The distance between outlines at which similarity is one half: between those of like and of unrelated shapes.
_HALF_DISTANCE = 0.22


@dataclass(frozen=True)
class Sketch(Method):
    """Rank pictures by a drawing on white paper. Only the query is read as a drawing, so a pair's order matters."""

    def compare(self, query: Subject, stored: Subject) -> float:
        if shape := drawn_shape(query.pixels):
            return _Alignment().compare(PictureSubject(shape), stored)
        regions, layouts = stored.record(REGIONS)[np.newaxis], stored.record(LAYOUT)[np.newaxis]
        return 1 - float(Paint.of(query.pixels).distances(regions, layouts)[0])

    def search(self, query: Query, collection: Collection) -> Matches:
        if shape := drawn_shape(query.subject.pixels):
            return _Alignment().search(replace(query, subject=PictureSubject(shape)), collection)
        allowed = slice(None) if query.allowed is None else query.allowed
        regions, layouts = collection.column(REGIONS)[allowed], collection.column(LAYOUT)[allowed]
        return rank(query, collection, lambda one: Paint.of(one.pixels).distances(regions, layouts, query.threads))


class _Alignment(ScanMethod):
    """Align a shape's contour with every entry's. Entries that have none cost next to nothing."""

    column = OUTLINE

    def measure(self, record: Bytes, records: Bytes, out: Distances) -> None:
        ratios = np.square(np.square(outline_distances(record, records) / _HALF_DISTANCE))
        np.divide(ratios, 1 + ratios, out=out)
