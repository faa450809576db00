"""Large indexes for benchmarks, made of real signatures: crops and colour changes of the public sets' pictures."""

import hashlib
import itertools
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import cbir
from cbir.images.picture import picture_size
from cbir.methods import COLUMNS
from cbir.records import Bytes

SIZES = (100, 10_000, 100_000, 1_000_000)

_SETS = ("wang", "ukbench", "unlabelled", "coil100", "kth-tips", "mpeg7")
_FOLDER = Path(__file__).parent.parent / "build" / "corpus"
_VARIANTS_PER_DECODE = 4
_STRANGERS = 200
_LEVELS = np.linspace(0, 1, 256)


def sources(data: Path) -> tuple[list[Path], list[Path]]:
    """The pictures that the indexes are made from, and some strangers that are kept out to query with."""
    paths = [path for name in _SETS for path in sorted((data / name).rglob("*")) if path.suffix in (".jpg", ".gif")]
    paths = [path for path in paths if "coil100" not in path.parts or path.stem.endswith("0")]
    random.Random(0).shuffle(paths)
    return paths[_STRANGERS:], paths[:_STRANGERS]


def variants(paths: list[Path], seed: int) -> Iterator[Bytes]:
    """An endless stream of cropped, mirrored, relit and tinted pictures."""
    rng = random.Random(seed)
    while True:
        image = Image.open(rng.choice(paths)).convert("RGB")
        for _ in range(_VARIANTS_PER_DECODE):
            width, height = (round(side * rng.uniform(0.4, 1)) for side in image.size)
            left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
            box = left, top, left + width, top + height
            part = image.resize(picture_size(width, height), Image.Resampling.BILINEAR, box)
            gamma = 2 ** rng.uniform(-0.6, 0.6)
            curves = np.outer([255 * rng.uniform(0.8, 1.2) for _ in "rgb"], _LEVELS**gamma).clip(0, 255)
            pixels = np.asarray(part.point(curves.astype(int).ravel().tolist()))
            yield pixels[:, ::-1] if rng.random() < 0.5 else pixels


def index_of(data: Path, size: int) -> Path:
    """The file of an index with the ids "0", "1" and so on, each with its "shard" of a thousand as metadata.

    It is built on first use and kept. A million entries take about 15 minutes and 5 GB.
    """
    versions = hashlib.sha256(repr([(column.name, column.version) for column in COLUMNS]).encode()).hexdigest()
    path = _FOLDER / f"{size}-{versions[:8]}.cbir"
    if path.exists():
        return path
    _FOLDER.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".unfinished")
    if not unfinished.exists() and (smaller := [other for other in SIZES if other < size]):
        shutil.copy(index_of(data, smaller[-1]), unfinished)
    print(f"Building an index of {size:,} entries", file=sys.stderr)
    with cbir.Index(unfinished) as index:
        numbers = range(len(index), size)
        pictures = itertools.islice(variants(sources(data)[0], seed=len(index)), len(numbers))
        index.add_many(pictures, ids=map(str, numbers), metadata=({"shard": number % 1000} for number in numbers))
    return unfinished.rename(path)
