"""Copy search beside a crop-resistant hash, and `duplicates` beside decoding."""

import io
from collections.abc import Iterator
from pathlib import Path
from random import Random

import imagehash
from PIL import Image

import cbir
from benchmarks import corpus
from benchmarks.timing import Comparison, decode_all, race
from scripts.copy_edits import EDITS, jpeg

_IDENTICAL = 1000


def run(data: Path) -> Iterator[Comparison]:
    paths, rng = sorted((data / "wang").glob("*.jpg")), Random(0)
    crops = [jpeg(EDITS["crop50"](Image.open(path), rng), 85) for path in paths[::50]]
    with cbir.Index() as index:
        index.add_many(paths)
        yield _query(index, crops, "A crop's original")
        yield _query(index, [path.read_bytes() for path in sorted((data / "photos").iterdir())[:3]], "A camera file")
    [decode] = race(lambda: decode_all(paths), rounds=3, per=len(paths))

    with cbir.Index(corpus.index_of(data, 100_000), readonly=True) as index:
        yield _query(index, crops, "A crop's original")
        [ours] = race(index.duplicates, rounds=1, per=len(index))
        yield Comparison("`duplicates`, for each of 100,000", "Pillow's decode", ours, decode, within=1)
    with cbir.Index(corpus.index_of(data, 10_000), readonly=True) as index:
        [ours] = race(lambda: index.duplicates(edits=True), rounds=1, per=len(index))
        yield Comparison("`duplicates(edits=True)`, for each of 10,000", "Pillow's decode", ours, decode)
    with cbir.Index() as index:
        index.add_many([paths[0].read_bytes()] * _IDENTICAL)
        [ours] = race(index.duplicates, rounds=3, per=_IDENTICAL)
        yield Comparison(f"`duplicates`, for each of {_IDENTICAL:,} identical", "Pillow's decode", ours, decode)


def _query(index: cbir.Index, files: list[bytes], what: str) -> Comparison:
    ours, theirs = race(
        lambda: [index.query(file, method="copy") for file in files],
        lambda: [imagehash.crop_resistant_hash(Image.open(io.BytesIO(file))) for file in files],
        rounds=2,
        per=len(files),
    )
    return Comparison(f"{what} by `copy`, among {len(index):,}", "`crop_resistant_hash` alone", ours, theirs, faster=10)
