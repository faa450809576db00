"""Adding pictures, with every signature and the preview, and keeping a folder in step."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import imagehash
from PIL import Image

import cbir
from benchmarks import corpus, processes
from benchmarks.timing import Comparison, decode_all, race
from cbir.images.picture import picture_size

_DISTINCT_FILES = 2000


def run(data: Path) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _small_files(data / "wang", Path(scratch))
        yield from _camera_files(data / "photos", Path(scratch))
        yield from _large_folders(data, Path(scratch))


def _small_files(folder: Path, scratch: Path) -> Iterator[Comparison]:
    paths = sorted(folder.glob("*.jpg"))
    one, two, singly, command, phash, decode = race(
        lambda: _add(paths, scratch, threads=1),
        lambda: _add(paths, scratch, threads=2),
        lambda: _add_singly(paths, scratch),
        lambda: processes.cbir_command("--db", _fresh(scratch), "index", folder, "--threads", "2"),
        lambda: [imagehash.phash(Image.open(path)) for path in paths],
        lambda: decode_all(paths),
        per=len(paths),
    )
    yield Comparison("`add_many` of 384x256 JPEGs, 2 threads", "an imagehash pHash loop", two, phash, faster=2)
    yield Comparison("The same on 1 thread", "Pillow's decode", one, decode, within=2)
    yield Comparison("The same on 2 threads", "1 thread", two, one, faster=1.8)
    yield Comparison("`add` of each, a commit at a time", "Pillow's decode", singly, decode)
    yield Comparison("`cbir index` of 1,000, with start-up, 2 threads", "an imagehash pHash loop", command, phash)
    size = _add(paths, scratch, threads=2).stat().st_size / len(paths) / 1000
    yield Comparison("File size for each entry", "the limit", size, 8, within=1, unit="kB")


def _camera_files(folder: Path, scratch: Path) -> Iterator[Comparison]:
    def draft(path: Path) -> None:
        with Image.open(path) as image:
            image.draft("RGB", picture_size(*image.size))
            image.load()

    paths = sorted(folder.iterdir())
    ours, drafts, phash = race(
        lambda: _add(paths, scratch, threads=1),
        lambda: [draft(path) for path in paths],
        lambda: [imagehash.phash(Image.open(path)) for path in paths],
        per=len(paths),
    )
    yield Comparison("`add_many` of 8-16 MP JPEGs, 1 thread", "Pillow's `draft` decode", ours, drafts, within=1.15)
    yield Comparison("The same", "an imagehash pHash loop", ours, phash, faster=4)


def _large_folders(data: Path, scratch: Path) -> Iterator[Comparison]:
    originals = [scratch / f"{number}.jpg" for number in range(_DISTINCT_FILES)]
    for path, pixels in zip(originals, corpus.variants(corpus.sources(data)[0], seed=0), strict=False):
        Image.fromarray(pixels).save(path)
    library, peaks = scratch / "library", []
    for start, stop in itertools.pairwise((0, 10_000, 100_000)):
        for number in range(start, stop):
            (folder := library / str(number // 500)).mkdir(parents=True, exist_ok=True)
            os.link(originals[number % _DISTINCT_FILES], folder / f"{number}.jpg")
        path = _fresh(scratch)
        peaks.append(processes.memory("", f"cbir.Index({str(path)!r}).sync({str(library)!r})").peak)
    yield Comparison("Peak memory to index 100,000 files", "10,000 files", peaks[1], peaks[0], within=1.1, unit="MB")

    with cbir.Index(path) as index:
        ours, walk = race(lambda: index.sync(library), lambda: _walk(library), rounds=3)
    yield Comparison("`sync` of 100,000 unchanged files", "`os.scandir` with `stat`", ours, walk, within=3)


def _fresh(scratch: Path) -> Path:
    (path := scratch / "index.cbir").unlink(missing_ok=True)
    return path


def _add(paths: list[Path], scratch: Path, threads: int) -> Path:
    with cbir.Index(path := _fresh(scratch)) as index:
        index.add_many(paths, threads=threads)
    return path


def _add_singly(paths: list[Path], scratch: Path) -> None:
    with cbir.Index(_fresh(scratch)) as index:
        for path in paths:
            index.add(path)


def _walk(folder: Path | str) -> None:
    for entry in os.scandir(folder):
        if entry.is_dir():
            _walk(entry.path)
        else:
            entry.stat()
