"""Measure the precision and recall of copy search and of `duplicates`: python -m scripts.copy_quality DATA TABLE

Tables: edits, distractors (edits among 100,000 more entries), lookalikes, duplicates.
"""

import io
import itertools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random

from PIL import Image

import cbir
from benchmarks.corpus import sources, variants
from scripts.copy_edits import BASIC, EDITS, Edit, jpeg
from scripts.copy_lookalikes import LOOKALIKES, photos

QUERIES = 100
STRANGERS = 200
FAMILY_SIZES = {"ukbench": 1000, "coil100": 400, "kth-tips": 200, "mpeg7": 200}


def resize(scale: float, resampling: Image.Resampling) -> Edit:
    return lambda image, _: image.resize((round(image.width * scale), round(image.height * scale)), resampling)


def convert(format: str) -> Edit:
    def edit(image: Image.Image, _: Random) -> Image.Image:
        image.save(file := io.BytesIO(), format)
        return Image.open(file).convert("RGB")

    return edit


PLAIN_EDITS = {
    **{name: EDITS[name] for name in ("jpeg30", "jpeg15", "half-size", "third-size", "mirror", "quarter-turn")},
    "resized to 0.3": resize(0.3, Image.Resampling.LANCZOS),
    "resized to 0.7, nearest": resize(0.7, Image.Resampling.NEAREST),
    "GIF": convert("GIF"),
    "WebP": convert("WEBP"),
}


def indexed(images: Iterable[Image.Image | Path]) -> cbir.Index:
    """Ids are positions."""
    images, index = list(images), cbir.Index()
    index.add_many(images, ids=map(str, range(len(images))))
    return index


def first_hits(index: cbir.Index, queries: Iterable[bytes]) -> list[str | None]:
    return [hits[0].id if hits else None for hits in index.query_many(queries, k=1, method="copy")]


def edits(data: Path, distractors: int = 0) -> None:
    paths, rng = sorted((data / "wang").glob("*.jpg")), Random(0)
    rng.shuffle(paths)
    index = indexed(paths[:-STRANGERS])
    others = [path for path in sources(data)[0] if "wang" not in path.parts]
    index.add_many(itertools.islice(variants(others, seed=0), distractors))
    originals, strangers = ([Image.open(path) for path in some] for some in (paths[:QUERIES], paths[-STRANGERS:]))
    for name, edit in EDITS.items():
        ids = first_hits(index, (jpeg(edit(image, rng), 85) for image in originals))
        right = sum(id == str(i) for i, id in enumerate(ids))
        print(f"{name}: original first {right}, another first {QUERIES - right - ids.count(None)}, of {QUERIES}")
    queries = [jpeg(one, 85) for image in strangers for one in (image, rng.choice([*BASIC.values()])(image, rng))]
    print(f"strangers: {len(queries) - first_hits(index, queries).count(None)} of {len(queries)} have a hit")


def lookalikes(data: Path) -> None:
    for name, family in LOOKALIKES.items():
        index = indexed(family(data, FAMILY_SIZES.get(name, 100)))
        hit = sum(bool(index.query(id=id, k=1, method="copy")) for id in index)
        plain, edited = (sum(len(group) - 1 for group in index.duplicates(edits=edits)) for edits in (False, True))
        print(f"{name}: of {len(index)}, {hit} have a hit, {plain} are called duplicates, {edited} with edits")


def duplicates(data: Path) -> None:
    originals, rng = list(photos(data / "wang", QUERIES, 10)), Random(0)
    for with_edits, table in (False, PLAIN_EDITS), (True, BASIC):
        for name, edit in table.items():
            index = indexed([*originals, *(Image.open(io.BytesIO(jpeg(edit(one, rng), 90))) for one in originals)])
            groups = [{int(hit.id) % QUERIES for hit in group} for group in index.duplicates(edits=with_edits)]
            right = sum(len(group) == 1 for group in groups)
            print(f"{name}, edits={with_edits}: {right} of {QUERIES} paired, {len(groups) - right} wrong groups")


TABLES: dict[str, Callable[[Path], None]] = {
    "edits": edits,
    "distractors": lambda data: edits(data, 100_000),
    "lookalikes": lookalikes,
    "duplicates": duplicates,
}

if __name__ == "__main__":
    TABLES[sys.argv[2]](Path(sys.argv[1]))
