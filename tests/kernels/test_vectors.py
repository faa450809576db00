import numpy as np
import pytest

WIDTHS = [1, 31, 32, 33, 255, 256, 257, 384]


def random_vectors(seed, count, width):
    return np.random.default_rng(seed).integers(-128, 128, (count, width), np.int8)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 11])
def test_products_and_gram_are_exact(kernels, count, width):
    probes, vectors = random_vectors(0, count, width), random_vectors(1, 7, width)
    products, gram = np.empty((count, 7), np.int32), np.empty((count, count), np.int32)
    kernels("vectors").products(probes, vectors, products)
    kernels("vectors").gram(probes, gram)
    np.testing.assert_array_equal(products, probes.astype(int) @ vectors.T)
    np.testing.assert_array_equal(gram, probes.astype(int) @ probes.T)


def estimates(probe, vectors, centroids):
    """Each vector's centroid is in the same row."""
    probe, centroids = probe.astype(int), centroids.astype(int)
    residuals = vectors - centroids
    scales = (residuals**2).sum(axis=1) * 256 // np.maximum(np.abs(residuals).sum(axis=1), 1)
    signs = np.where(residuals > 0, 1, -1)
    offsets = (centroids * residuals).sum(axis=1) - ((centroids * signs).sum(axis=1) * scales >> 8)
    return centroids @ probe + offsets + (signs @ probe * scales >> 8)


class Encoded:
    def __init__(self, kernel, count, width, n_cells=5):
        self.kernel = kernel
        self.vectors, self.centroids = random_vectors(0, count, width), random_vectors(1, n_cells, width)
        self.cells = np.random.default_rng(2).integers(0, n_cells, count).astype(np.uint16)
        self.codes = np.empty((count, kernel.code_bytes(width)), np.uint8)
        kernel.encode(self.vectors, self.centroids, self.cells, self.codes)
        self.members = np.argsort(self.cells, kind="stable").astype(np.int32)
        self.starts = np.searchsorted(self.cells[self.members], np.arange(n_cells + 1))
        [self.probe] = random_vectors(3, 1, width)
        self.estimates = estimates(self.probe, self.vectors, self.centroids[self.cells])

    def search(self, count, allowed=None, loose=(), order=range(5), least=10**9):
        best = np.empty(count, np.int64)
        scanned = self.kernel.search(
            np.pad(self.probe, (0, -len(self.probe) % 256)),
            self.centroids.astype(np.int32) @ self.probe,
            self.codes,
            allowed,
            np.array(loose, np.int32),
            self.members,
            self.starts,
            np.array(order, np.int64),
            least,
            0.0,
            np.empty(3, np.int64),
            best,
        )
        return sorted(best[best >= 0]), scanned

    def best_of(self, slots, count):
        return sorted(sorted(slots, key=lambda slot: (self.estimates[slot], slot))[-count:])


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("size", [0, 1, 24, 25, 300])
def test_search_keeps_the_best_estimates(kernels, size, width):
    encoded = Encoded(kernels("codes"), size, width)
    assert encoded.search(10) == (encoded.best_of(range(size), 10), size)


def test_search_heeds_flags_loose_slots_and_its_budget(kernels):
    encoded = Encoded(kernels("codes"), 300, 256)
    allowed = (np.arange(300) % 3 == 0).astype(np.uint8)
    assert encoded.search(10, allowed)[0] == encoded.best_of(range(0, 300, 3), 10)
    assert encoded.search(2, loose=[5, 6, 7, 8], order=[])[0] == encoded.best_of([5, 6, 7, 8], 2)
    in_first = np.flatnonzero(encoded.cells == 3)
    assert encoded.search(10, order=[3, 1, 0], least=1) == (encoded.best_of(in_first, 10), len(in_first))


def test_search_survives_any_bytes(kernels):
    encoded, rng = Encoded(kernels("codes"), 300, 256), np.random.default_rng(0)
    encoded.codes[::2] = rng.integers(0, 256, encoded.codes[::2].shape)
    encoded.members[::3] = rng.integers(-(2**31), 2**31, 100)
    encoded.starts[2] = 10**12
    found, _ = encoded.search(50, loose=[-1, 300, 2**31 - 1], order=[-1, 0, 1, 2, 3, 4, 5])
    assert found and set(found) <= set(range(300))
