"""Indexing a labelled set in memory, and querying it with its own pictures."""

import operator
import os
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np

from cbir.encoders import EncoderChoice
from cbir.errors import Error
from cbir.evaluation.figures import Figures
from cbir.evaluation.labels import read_labels
from cbir.evaluation.results import Evaluation
from cbir.index import Index, PathLike
from cbir.methods import resolve, uses_encoder
from cbir.methods.contract import Method
from cbir.records import Failure, Progress

Name = TypeVar("Name", bound=PathLike)

# Deeper hits add little to average precision, and ranking them all would take time in the square of the set's size.
DEPTH = 1000


def evaluate(
    labelled: PathLike | Mapping[Name, object],
    methods: str | Method | Iterable[str | Method] | None = None,
    *,
    k: int = 10,
    queries: int | None = None,
    seed: int = 0,
    encoder: EncoderChoice | None = None,
    device: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Measure how well each method finds the other pictures of a query's class.

    `labelled` is a folder that holds a folder for each class or a labels.tsv, such a table itself, or a mapping from
    paths to labels. The methods default to "auto", "regions" and "shape", and "semantic" too with an `encoder`, which
    is given as to `Index`. Precision is taken at `k` hits. Every picture is a query unless `queries` limits them to a
    sample, which `seed` picks. `progress(done, total)` counts the pictures as they are indexed, and then the queries.
    """
    named = _named(methods, has_encoder=encoder is not None)
    for name, count in (("k", k), ("queries", queries)):
        if count is not None and operator.index(count) < 1:
            raise ValueError(f"{name} must be at least 1, not {count}")
    pictures, failed = shuffled(labelled, seed)
    labels = {str(i): label for i, (_, label) in enumerate(pictures)}
    _check_classes(labels, failed)

    def report(done: int, n_queries: int) -> None:
        if progress:
            progress(done, len(pictures) + len(named) * n_queries)

    with Index(encoder=encoder, device=device) as index:
        expected = len(choose_queries(labels, queries))
        added = index.add_many(
            [path for path, _ in pictures],
            list(labels),
            threads=threads,
            progress=lambda done, _: report(done, expected),
        )
        failed += sorted((Failure(one.source, one.cause) for one in added.failed), key=str)
        labels = {id: labels[id] for id in added.ids}
        _check_classes(labels, failed)
        sizes, chosen = Counter(labels.values()), choose_queries(labels, queries)

        scored: dict[str, dict[str, list[Figures]]] = {name: defaultdict(list) for name in named}
        for done, (name, id) in enumerate(product(named, chosen), len(pictures) + 1):
            label = labels[id]
            hits = index.query(id=id, k=max(DEPTH, k, 2 * sizes[label]), method=named[name])
            right = np.array([labels[hit.id] == label for hit in hits], bool)
            scored[name][label].append(Figures.of_ranking(right, sizes[label] - 1, k))
            report(done, len(chosen))

    by_class = {name: {label: Figures.mean(rows[label]) for label in sorted(rows)} for name, rows in scored.items()}
    overall = {name: Figures.mean(list(classes.values())) for name, classes in by_class.items()}
    return Evaluation(k, overall, by_class, dict(sorted(sizes.items())), failed)


def choose_queries(labels: Mapping[str, str], limit: int | None) -> list[str]:
    """The first ids of each class, in proportion to its size. A picture that is alone in its class is no query."""
    sizes, seen = Counter(labels.values()), Counter[str]()
    place_in_class = {}
    for id, label in labels.items():
        if sizes[label] > 1:
            place_in_class[id] = (seen[label] + 0.5) / sizes[label]
            seen[label] += 1
    return sorted(place_in_class, key=place_in_class.__getitem__)[:limit]


def _named(methods: str | Method | Iterable[str | Method] | None, has_encoder: bool) -> dict[str, str | Method]:
    if methods is None:
        methods = ["auto", *["semantic"] * has_encoder, "regions", "shape"]
    named = {str(method): method for method in ([methods] if isinstance(methods, str | Method) else methods)}
    if not named:
        raise ValueError("name at least one method to evaluate")
    for method in named.values():
        if not (has_encoder and uses_encoder(method)):
            resolve(method)
    return named


def shuffled(labelled: PathLike | Mapping[Name, object], seed: int = 0) -> tuple[list[tuple[str, str]], list[Failure]]:
    """Paths and labels in random order. Ties go by id, so ids in the order of the classes would bias them."""
    labels, failed = (labelled, []) if isinstance(labelled, Mapping) else read_labels(Path(labelled))
    pictures = sorted((os.fsdecode(path), str(label)) for path, label in labels.items())
    random.Random(seed).shuffle(pictures)
    return pictures, failed


def _check_classes(labels: Mapping[str, str], failed: Sequence[Failure]) -> None:
    sizes = Counter(labels.values())
    if len(sizes) > 1 and max(sizes.values()) > 1:
        return
    found = "there is no picture" if not sizes else "no two pictures share a label"
    if len(sizes) == 1:
        found = f"every picture is labelled {next(iter(sizes))!r}"
    left_out = f"; {len(failed):,} left out, such as {failed[0]}" if failed else ""
    raise Error(f"an evaluation needs two classes, one of them with two pictures or more, but {found}{left_out}")
