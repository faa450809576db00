"""Redo the experiment of the shape method's paper over many draws of classes: python scripts/ten_classes.py DATA

The paper reports precision for ten unnamed classes, apparently with one query of each, which counts as its own first
hit, and as many hits as a class has pictures.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import cbir
from cbir.evaluation.labels import read_labels

CLASSES = 10
PAPERS_PRECISION = 0.9013
SETS = {"coil100": ("COIL-100", 72), "mpeg7": ("MPEG-7", 20)}
METHODS = {"city block": cbir.Shape(), "Euclidean": cbir.Shape(metric="euclidean")}


def precisions(folder: Path, k: int, draws: int) -> Iterator[list[float]]:
    """Each method's precision at k, for each draw."""
    labels, _ = read_labels(folder)
    for seed in range(draws):
        classes = random.Random(seed).sample(sorted(set(labels.values())), CLASSES)
        drawn = {path: label for path, label in labels.items() if label in classes}
        # `evaluate` leaves the query out, so its own right hit is put back.
        evaluation = cbir.evaluate(drawn, METHODS.values(), k=k - 1, queries=CLASSES, seed=seed)
        yield [(1 + (k - 1) * figures.precision) / k for figures in evaluation.overall.values()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {' and '.join(SETS)}")
    parser.add_argument("--draws", type=int, default=100)
    arguments = parser.parse_args()
    print(f"| Set | Distance | Mean | Standard deviation | Worst | Best | Draws that reach {PAPERS_PRECISION:.2%} |")
    print(f"|{' --- |' * 7}")
    for name, (title, k) in SETS.items():
        table = np.array(list(precisions(arguments.data / name, k, arguments.draws)))
        for metric, column in zip(METHODS, table.T, strict=True):
            spread = " | ".join(f"{value:.1%}" for value in (column.mean(), column.std(), column.min(), column.max()))
            reached = f"{np.count_nonzero(column >= PAPERS_PRECISION)} of {len(column)}"
            print(f"| {title}, precision at {k} | {metric} | {spread} | {reached} |", flush=True)
