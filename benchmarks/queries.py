"""Queries through the Python API and the command line, from a hundred entries to a million."""

import time
from collections.abc import Iterator
from pathlib import Path

import cbir
from benchmarks import corpus, processes
from benchmarks.timing import Comparison, decode_all, race


def run(data: Path) -> Iterator[Comparison]:
    paths = sorted((data / "wang").glob("*.jpg"))[::20]
    files = [path.read_bytes() for path in paths]
    indexes = {size: cbir.Index(corpus.index_of(data, size)) for size in corpus.SIZES}
    for size, index in indexes.items():
        yield _by_picture(index, files, "auto", within=5 if size == 10_000 else None)
    for method in ("regions", "shape", "copy"):
        for index in indexes.values():
            yield _by_picture(index, files[:5], method)
    for method in ("regions", "shape"):
        yield from _scan(method, indexes[1_000_000], indexes[100_000])

    index = indexes[100_000]
    ours, loop = race(lambda: index.query_many(files), lambda: [index.query(file) for file in files], per=len(files))
    yield Comparison("`query_many` at 100,000", "a loop of `query`", ours, loop, faster=1)
    yield _change(indexes[1_000_000], indexes[10_000], files)
    for index in indexes.values():
        index.close()

    for size in corpus.SIZES:
        yield _command(corpus.index_of(data, size), size, paths[0])
    opening = f"index = cbir.Index({str(corpus.index_of(data, 1_000_000))!r}, readonly=True)"
    added = processes.memory(opening, "[index.query(id=str(id)) for id in range(0, len(index), 500)]").added
    yield Comparison("Private memory to query 1,000,000", "the limit", added, 200, within=1, unit="MB")


def _by_picture(index: cbir.Index, files: list[bytes], method: str, within: float | None = None) -> Comparison:
    ours, decode = race(
        lambda: [index.query(file, method=method) for file in files],
        lambda: decode_all(files),
        rounds=3,
        per=len(files),
    )
    return Comparison(f"`{method}` with a JPEG, at {len(index):,}", "Pillow's decode", ours, decode, within=within)


def _scan(method: str, large: cbir.Index, small: cbir.Index) -> Iterator[Comparison]:
    def queries(index: cbir.Index) -> None:
        for id in range(10):
            index.query(id=str(id), method=method)

    ours, theirs = race(lambda: queries(large), lambda: queries(small), per=10)
    yield Comparison(f"`{method}` by id, at {len(large):,}", f"at {len(small):,}", ours, theirs, within=11)
    start = time.process_time()
    [elapsed] = race(lambda: queries(large), rounds=1, per=10)
    yield Comparison("The same", "its time on all cores, summed", elapsed, (time.process_time() - start) / 10)


def _change(large: cbir.Index, small: cbir.Index, files: list[bytes]) -> Comparison:
    def change(index: cbir.Index) -> None:
        for file in files:
            index.add(file, id="new")
            index.query(id="7")
            index.remove("new")
            index.query(id="7")

    def query(index: cbir.Index) -> None:
        for _ in range(2 * len(files)):
            index.query(id="7")

    ours, theirs, slow, quick = race(
        lambda: change(large), lambda: change(small), lambda: query(large), lambda: query(small), per=2 * len(files)
    )
    work = f"An `add` or `remove` and the next query, at {len(large):,}"
    return Comparison(work, f"at {len(small):,}, plus the slower query", ours, theirs + slow - quick, within=2)


def _command(path: Path, size: int, picture: Path) -> Comparison:
    ours, imports = race(
        lambda: processes.cbir_command("--db", path, "query", picture),
        lambda: processes.python("-c", "import numpy, PIL.Image"),
        rounds=15,
    )
    work = f"`cbir query` as a process, at {size:,}"
    return Comparison(work, "importing NumPy and Pillow", ours, imports, within=2 if size == 100_000 else None)
