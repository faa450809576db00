"""A query by sketch on a large index, beside one by the paper's region matching, which scans every entry."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw

import cbir
from benchmarks.corpus import index_of
from benchmarks.timing import Comparison, race

SIZE = 100_000


def run(data: Path) -> Iterator[Comparison]:
    outline, painting = (Image.new("RGB", (480, 320), "white") for _ in range(2))
    ImageDraw.Draw(outline).line([(160, 280), (160, 140), (240, 40), (320, 140), (320, 280), (180, 280)], "black", 4)
    ImageDraw.Draw(painting).ellipse((0, 0, 480, 130), "skyblue")
    ImageDraw.Draw(painting).ellipse((0, 190, 480, 320), "green")
    with cbir.Index(index_of(data, SIZE), readonly=True) as index:
        *ours, theirs = race(
            lambda: index.query(outline, method="sketch"),
            lambda: index.query(painting, method="sketch"),
            lambda: index.query(painting, method="regions"),
        )
    for drawing, cost in zip(("an outline", "two blobs"), ours, strict=True):
        yield Comparison(f"Top 10 of {SIZE:,} for a sketch of {drawing}", "`regions`", cost, theirs)
