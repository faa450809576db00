"""Print the table of retrieval quality in docs/evaluation.md: python scripts/scores.py DATA [ROW ...]"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import cbir
from cbir.evaluation import Figures
from cbir.evaluation.run import DEPTH, choose_queries, shuffled

QUERIES = 1400
SETS = {"wang": "Wang", "ukbench": "UKBench", "coil100": "COIL-100", "kth-tips": "KTH-TIPS", "mpeg7": "MPEG-7"}


class Peer(NamedTuple):
    """A baseline that ranks by the dot product of its vectors."""

    title: str
    describe: Callable[[Image.Image], NDArray[np.floating]]


def phash_signs(image: Image.Image) -> NDArray[np.floating]:
    return np.where(imagehash.phash(image).hash.ravel(), 1.0, -1.0)


def rooted_histogram(image: Image.Image) -> NDArray[np.floating]:
    hue, saturation, value = np.asarray(image.convert("HSV")).reshape(-1, 3).T
    counts = np.bincount(hue // 16 * 16 + saturation // 64 * 4 + value // 64, minlength=256)
    return np.sqrt(counts / counts.sum())


PEERS = {"phash": Peer("imagehash pHash", phash_signs), "hsv": Peer("HSV histogram", rooted_histogram)}
ROWS = ("auto", "regions", "shape", *PEERS)


def score_peer(peer: Peer, folder: Path) -> Figures:
    """With the queries and the depth that `cbir.evaluate` uses."""
    paths, labels = zip(*shuffled(folder)[0], strict=True)
    vectors = np.array([peer.describe(Image.fromarray(cbir.load_image(path))) for path in paths], np.float32)
    sizes, classes, rows = Counter(labels), np.array(labels), []
    for query in map(int, choose_queries({str(i): label for i, label in enumerate(labels)}, QUERIES)):
        order = np.argsort(-(vectors @ vectors[query]), kind="stable")
        hits = order[order != query][:DEPTH]
        rows.append(Figures.of_ranking(classes[hits] == labels[query], sizes[labels[query]] - 1, k=10))
    return Figures.mean(rows)


def score(row: str, folder: Path) -> float:
    figures = (
        score_peer(PEERS[row], folder) if row in PEERS else cbir.evaluate(folder, row, queries=QUERIES).overall[row]
    )
    return figures.bullseye if folder.name == "mpeg7" else figures.mean_average_precision


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {', '.join(SETS)}")
    parser.add_argument("rows", nargs="*", default=ROWS, metavar="row", help=f"any of {', '.join(ROWS)}")
    arguments = parser.parse_args()
    print(f"| Method | {' | '.join(SETS.values())} |\n|{' --- |' * (1 + len(SETS))}")
    for row in arguments.rows:
        cells = " | ".join(f"{score(row, arguments.data / name):.3f}" for name in SETS)
        print(f"| {PEERS[row].title if row in PEERS else f'`{row}`'} | {cells} |", flush=True)
