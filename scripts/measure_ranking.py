"""Measure the default method on the public sets, and print a table of docs/ranking.md.

    python scripts/measure_ranking.py DATA ablation|mixed|feedback|similarity

DATA holds the folders wang, ukbench, coil100, kth-tips and mpeg7, each with its labels.tsv.
"""

import argparse
import io
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

import cbir
from cbir.evaluation import Figures, evaluate
from cbir.evaluation.labels import read_labels
from cbir.evaluation.run import DEPTH, choose_queries
from cbir.methods.auto import Auto
from cbir.methods.auto.vector import CUES, join, split
from cbir.methods.contract import Collection, Method, Query, Subject
from cbir.methods.feedback import Examples
from cbir.methods.graph import Graph
from cbir.methods.regions import REGIONS
from cbir.methods.rerank import VectorMethod
from cbir.methods.vectors import Neighbours, Vectors, dots
from cbir.records import Scores

SETS = ("wang", "ukbench", "coil100", "kth-tips", "mpeg7")
QUERIES = 400
MARKED = 20
SAME, DIFFERENT = "Two of one class", "Two of different classes"

Row = tuple[str, list[str]]


class Unaligned(Auto):
    def relevance(self, examples: Examples, shortlist: Neighbours, query: Query, collection: Collection) -> Scores:
        return VectorMethod.relevance(self, examples, shortlist, query, collection)


class Undiffused(Auto):
    """Ranks by similarity alone."""

    def shortlist(self, probe: Vectors, size: int, query: Query, collection: Collection) -> Neighbours:
        return super().shortlist(self.vector(query.subject), size, query, collection)

    def relevance(self, examples: Examples, shortlist: Neighbours, query: Query, collection: Collection) -> Scores:
        return shortlist.dots.astype(np.float64)


class WithRegions(Auto):
    """Lengthens each link by how poorly the regions at its ends match, in place of aligning outlines."""

    def relevance(self, examples: Examples, shortlist: Neighbours, query: Query, collection: Collection) -> Scores:
        graph = Graph(examples, shortlist.vectors)
        records = np.concatenate([[query.subject.record(REGIONS)], collection.take(REGIONS, shortlist.slots)])
        misfits, regions = np.empty(graph.lengths.shape, np.float32), cbir.Regions(alpha=1)
        for record, neighbours, out in zip(records, graph.neighbours, misfits, strict=True):
            regions.measure(record, records[neighbours], out)
        graph.lengths *= 1 + misfits / max(misfits.mean(), 1e-6)
        return graph.diffuse()


class Without(Auto):
    """Has one cue taken out of every vector. It serves one index only."""

    def __init__(self, cue: str) -> None:
        self._cue = cue
        self._vectors: Vectors | None = None

    def __str__(self) -> str:
        return f"without {self._cue}"

    def vector(self, subject: Subject) -> Vectors:
        parts = split(super().vector(subject)).parts
        parts[self._cue][:] = 0
        return join(np.concatenate(list(parts.values())))

    def shortlist(self, probe: Vectors, size: int, query: Query, collection: Collection) -> Neighbours:
        if self._vectors is None:
            self._vectors = np.array([self.vector(collection.subject(slot)) for slot in range(collection.size)])
        products = dots(probe, self._vectors)
        slots = collection.best(products.astype(np.float64), size)
        return Neighbours(slots, self._vectors[slots], products[slots])


def headline(name: str, figures: Figures) -> str:
    return f"{figures.bullseye if name == 'mpeg7' else figures.mean_average_precision:.3f}"


def ablation(data: Path) -> Iterator[Row]:
    titles = ["All", *(f"Without {cue}" for cue in CUES), "Without alignment", "Without any re-ranking"]
    titles += ["With regions in place of alignment"]
    columns = []
    for name in SETS:
        methods: list[Method] = [Auto(), *map(Without, CUES), Unaligned(), Undiffused(), WithRegions()]
        overall = evaluate(data / name, methods, queries=QUERIES).overall
        columns.append([headline(name, figures) for figures in overall.values()])
    yield from zip(titles, map(list, zip(*columns, strict=True)), strict=True)


def mixed(data: Path) -> Iterator[Row]:
    sets = {name: read_labels(data / name)[0] for name in SETS}
    # A picture that is alone in its class is no query.
    strangers = {path: str(path) for labels in sets.values() for path in labels}
    results = {name: evaluate(strangers | sets[name], "auto", queries=QUERIES) for name in SETS}
    yield "Among all five sets", [headline(name, result.overall["auto"]) for name, result in results.items()]


def indexed(folder: Path) -> tuple[cbir.Index, dict[str, str], list[str]]:
    """An index of a set, each id's label, and the ids to query with."""
    index, labels = cbir.Index(), {str(path): label for path, label in read_labels(folder)[0].items()}
    index.add_many(list(labels), ids=list(labels))
    ids = np.random.default_rng(0).permutation(sorted(labels)).tolist()
    return index, labels, choose_queries({id: labels[id] for id in ids}, QUERIES)


def feedback(data: Path) -> Iterator[Row]:
    """Classes that the marks could use up are left out."""
    rows: dict[str, list[str]] = {"Before": [], "After": []}
    for name in SETS:
        index, labels, queries = indexed(data / name)
        sizes = Counter(labels.values())
        queries = [id for id in queries if sizes[labels[id]] > MARKED + 1]
        figures: dict[str, list[Figures]] = {title: [] for title in rows}
        for id in queries:
            before = index.query(id=id, k=DEPTH + MARKED)
            marked = {hit.id: labels[hit.id] == labels[id] for hit in before[:MARKED]}
            like, unlike = ([other for other in marked if marked[other] == mark] for mark in (True, False))
            after = index.query(id=id, k=DEPTH + MARKED, like=like, unlike=unlike)
            for title, hits in ("Before", before), ("After", after):
                right = np.array([labels[hit.id] == labels[id] for hit in hits if hit.id not in marked])
                figures[title].append(Figures.of_ranking(right, sizes[labels[id]] - 1 - len(like), MARKED))
        for title, cells in rows.items():
            cells.append(f"{Figures.mean(figures[title]).mean_average_precision:.3f}" if queries else "-")
    yield from rows.items()


def saved(image: Image.Image, format: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


EDITS: dict[str, Callable[[Image.Image], bytes | Image.Image]] = {
    "Saved as JPEG at quality 50": lambda image: saved(image, "JPEG", quality=50),
    "Saved as GIF": lambda image: saved(image, "GIF"),
    "A JPEG thumbnail of 128 pixels": lambda image: saved(ImageOps.contain(image, (128, 128)), "JPEG"),
    "A thumbnail of 64 pixels": lambda image: ImageOps.contain(image, (64, 64)),
    "A fifth brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "A tenth cut from each side": lambda image: ImageOps.crop(image, min(image.size) // 10),
}


def similarity(data: Path) -> Iterator[Row]:
    """The median and 5th to 95th percentiles of kinds of pair, then the precision and recall of thresholds."""
    rows: dict[str, list[str]] = {}
    for name in SETS:
        index, labels, queries = indexed(data / name)
        samples: dict[str, list[float]] = {}
        for id in queries[:100]:
            image = Image.fromarray(cbir.load_image(id))
            for title, edit in EDITS.items():
                samples.setdefault(title, []).append(cbir.compare(id, edit(image)))
            for hit in index.query(id=id, k=len(index), method=Undiffused()):
                samples.setdefault(SAME if labels[hit.id] == labels[id] else DIFFERENT, []).append(hit.similarity)
        for title, values in samples.items():
            rows.setdefault(title, []).append("{:.2f} ({:.2f}-{:.2f})".format(*np.percentile(values, [50, 5, 95])))
        for least in 0.9, 0.7, 0.5:
            right, wrong = (np.array(samples[title]) >= least for title in (SAME, DIFFERENT))
            cell = f"{right.sum() / (right.sum() + wrong.sum()):.0%}, {right.mean():.0%}"
            rows.setdefault(f"{least} or more", []).append(cell)
    yield from rows.items()


TABLES = {table.__name__: table for table in (ablation, mixed, feedback, similarity)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=TABLES)
    arguments = parser.parse_args()
    for title, cells in [("", list(SETS)), ("---", ["---"] * len(SETS)), *TABLES[arguments.table](arguments.data)]:
        print("|", " | ".join([title, *cells]), "|")


if __name__ == "__main__":
    main()
