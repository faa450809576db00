"""The regions method's kernels against scikit-learn and NumPy doing the same work."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

import cbir
from benchmarks.timing import Comparison, race
from cbir.images import read_picture
from cbir.methods import segmentation
from cbir.methods.regions import REGIONS
from cbir_core import kmeans, regions

ENTRIES = 100_000
NUMPY_CHUNK = 4096  # entries whose temporaries stay in cache


def run(data: Path) -> Iterator[Comparison]:
    paths = sorted((data / "wang").glob("*.jpg"))
    yield from growing_kmeans([block_colours(cbir.load_image(path)) for path in paths[::50]])
    records = np.stack([REGIONS.describe(read_picture(path)) for path in paths[::4]])
    yield from fuzzy_scan(np.resize(records, (ENTRIES, REGIONS.width)))


def block_colours(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(len(pixels) // 4, 4, -1, 4, 3).mean((1, 3)).round().astype(np.uint8).reshape(-1, 3)


def growing_kmeans(pictures: list[np.ndarray]) -> Iterator[Comparison]:
    floats = [colours / np.float32(255) for colours in pictures]
    works = (
        lambda: [grow(colours) for colours in pictures],
        lambda: [grow_with_sklearn(colours, fit_once) for colours in floats],
        lambda: [grow_with_sklearn(colours, fit_stepwise) for colours in floats],
    )
    # All must find about as many clusters. Rounding sends a few pictures down different paths.
    assert np.ptp([np.mean(work()) for work in works]) < 0.3
    ours, once, stepwise = race(*works, rounds=3, per=len(pictures))
    work = "Growing k-means on 6,144 blocks"
    yield Comparison(work, "scikit-learn `KMeans`, one fit for each k, by its own stop rule", ours, once)
    yield Comparison(work, "the same, stepped to stop on the paper's count of changes", ours, stepwise, faster=100)


def grow(colours: np.ndarray) -> int:
    labels, centroids = np.empty(len(colours), np.uint8), np.empty((regions.MAX_REGIONS, 3), np.float32)
    thresholds = segmentation.MIN_CHANGES, segmentation.MIN_DISTANCE, segmentation.MIN_GAIN
    return kmeans.cluster(colours, labels, centroids, 2, *thresholds)


def fit_once(colours: np.ndarray, centroids: np.ndarray, iterations: int = 50) -> KMeans:
    """scikit-learn cannot stop on a count of changes. Its own tolerance takes about as many iterations."""
    return KMeans(len(centroids), init=centroids, n_init=1, max_iter=iterations).fit(colours)


def fit_stepwise(colours: np.ndarray, centroids: np.ndarray) -> KMeans:
    """The exact rule, at the price of a call for each iteration."""
    labels = -1
    for _ in range(50):
        model = fit_once(colours, centroids, iterations=1)
        if np.count_nonzero(model.labels_ != labels) < segmentation.MIN_CHANGES:
            break
        centroids, labels = model.cluster_centers_, model.labels_
    return model


def grow_with_sklearn(colours: np.ndarray, fit: Callable[[np.ndarray, np.ndarray], KMeans]) -> int:
    """The kernel's seeds and rules for growth."""
    centroids, labels, previous = colours.mean(0, keepdims=True), np.zeros(len(colours), int), np.inf
    while len(centroids) < regions.MAX_REGIONS:
        offsets = colours - centroids.take(labels, axis=0)
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        if len(centroids) > 1:
            mean = distances.mean()
            if mean < segmentation.MIN_DISTANCE or previous - mean < segmentation.MIN_GAIN:
                break
            previous = mean
        worst = np.bincount(labels, distances).argmax()
        seed = (centroids[worst] + colours[(distances * (labels == worst)).argmax()]) / 2
        model = fit(colours, np.vstack([centroids, seed]))
        centroids, labels = model.cluster_centers_, model.labels_
    return len(centroids)


def fuzzy_scan(records: np.ndarray) -> Iterator[Comparison]:
    method, out = cbir.Regions(), np.empty(len(records), np.float32)
    features, weights, widths = unpack(records, method)
    # |a - b|^2 = (-2a, 1, |a|^2) . (b, |b|^2, 1), so that one matrix product gives every squared distance.
    norms, ones = (features**2).sum(2), np.ones_like(weights)
    query, stored = np.column_stack([-2 * features[0], ones[0], norms[0]]), np.dstack([features, norms, ones])
    parts = [slice(start, start + NUMPY_CHUNK) for start in range(0, len(records), NUMPY_CHUNK)]
    chunks = [(stored[part].T.copy(), weights[part].T.copy(), widths[part]) for part in parts]

    def score(squares: np.ndarray, their_weights: np.ndarray, their_widths: np.ndarray) -> np.ndarray:
        """`squares` is the query's regions x the entry's regions x entries."""
        t, u = ((np.abs(squares.min(axis)) / (widths[0] + their_widths) ** 2) ** (method.alpha / 2) for axis in (1, 0))
        return weights[0] @ (t / (1 + t)) + (their_weights * u / (1 + u)).sum(0)

    def by_entry() -> np.ndarray:
        return score((stored.reshape(-1, 8) @ query.T).reshape(-1, 8, 8).T, weights.T, widths)

    def by_chunk() -> np.ndarray:
        return np.concatenate([score((query @ own.reshape(8, -1)).reshape(8, 8, -1), *rest) for own, *rest in chunks])

    ours, plain, tuned = race(lambda: method.measure(records[0], records, out), by_entry, by_chunk, rounds=15)
    for baseline in by_entry, by_chunk:
        np.testing.assert_allclose(baseline(), out, atol=1e-6)
    work = f"Fuzzy scan of {len(records):,} entries"
    yield Comparison(work, "vectorised NumPy: float32, one BLAS product", ours, plain, faster=50)
    yield Comparison(work, "the same, transposed beforehand and cut to fit the cache", ours, tuned)


def unpack(records: np.ndarray, method: cbir.Regions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scaled features, weights and widths in float32, so that NumPy is timed on the comparison alone."""
    scales = np.float32([1, 1, 1, *[method.shape_scale] * 3]) / 255
    features = records[:, :48].reshape(-1, 3, 8, 2).transpose(0, 2, 1, 3).reshape(-1, 8, 6) * scales
    area, _, _, border, _ = records[:, 48:88].reshape(-1, 5, 8).swapaxes(0, 1).astype(np.float32)
    weights = area + method.border_share * (border - area)
    colour_widths, shape_widths = records[:, 88:].view("<u2").T / np.float32(32768)
    widths = np.hypot(np.maximum(colour_widths, 1 / 16), method.shape_scale * shape_widths)
    return features, weights / (2 * weights.sum(1, keepdims=True)), widths
