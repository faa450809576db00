"""What the default method adds to the cost of a picture, and to that of a query."""

from collections.abc import Iterator
from pathlib import Path

import cbir
from benchmarks.timing import Comparison, decode_all, race
from cbir.images import Picture, read_picture
from cbir.methods.auto import COLUMNS
from cbir.methods.silhouette import silhouette


def run(data: Path) -> Iterator[Comparison]:
    files = [path.read_bytes() for path in sorted((data / "wang").glob("*.jpg"))]
    pictures = [read_picture(file) for file in files[::5]]

    def describe(with_columns: bool) -> None:
        for picture in pictures:
            fresh = Picture(picture.pixels, picture.size)
            fresh.analysed(silhouette)
            for column in COLUMNS if with_columns else ():
                fresh.analysed(column.describe)

    # The shape method's figure includes the silhouette, which both build on.
    both, shared, unit = race(
        lambda: describe(True), lambda: describe(False), lambda: decode_all(files[::5]), per=len(pictures)
    )
    yield Comparison("The vector and outline of a 384x256 photo", "Pillow's decode", both - shared, unit)

    for work, images in ("photos", files), ("silhouettes", sorted((data / "mpeg7").glob("*.gif"))[:1000]):
        with cbir.Index() as index:
            index.add_many(images)
            for k in 10, 100:
                ours = _query_time(index, k)
                yield Comparison(f"The top {k} by id, re-ranked, of 1,000 {work}", "Pillow's decode", ours, unit)


def _query_time(index: cbir.Index, k: int) -> float:
    ids = list(index)[::50]
    return race(lambda: [index.query(id=id, k=k) for id in ids], per=len(ids))[0]
