import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

PAPER = (2, 10, 0.005, 0.005)


def blobs(seed, count):
    rng = np.random.default_rng(seed)
    return rng.normal(rng.integers(0, 256, (6, 3))[rng.integers(0, 6, count)], 12).clip(0, 255).astype(np.uint8)


def cluster(kmeans, colours, rules=PAPER, limit=8):
    labels, centroids = np.empty(len(colours), np.uint8), np.empty((limit, 3), np.float32)
    return labels, centroids[: kmeans.cluster(colours, labels, centroids, *rules)]


def reference(colours, min_clusters, min_changes, min_distance, min_gain, limit):
    points = 8 * colours.astype(np.int64)

    def assign(centroids):
        # The kernel gives up the lowest four bits of |C|^2.
        squares = ((points[:, None] - centroids) ** 2).sum(2) - (centroids**2).sum(1) % 16
        return squares.argmin(1), np.sqrt(squares.min(1).clip(0).astype(np.float32)).astype(int)

    def move(centroids, labels):
        for label in np.unique(labels):
            members = points[labels == label]
            centroids[label] = (members.sum(0) + len(members) // 2) // len(members)
        return centroids

    centroids, history = move(points[:1].copy(), np.zeros(len(points), int)), []
    labels, distances = assign(centroids)
    while len(centroids) < limit:
        if len(centroids) >= min_clusters:
            history.append(distances.mean() / (8 * 255))
            if history[-1] < min_distance or (len(history) > 1 and history[-2] - history[-1] < min_gain):
                break
        worst = np.bincount(labels, distances).argmax() if distances.any() else 0
        farthest = points[np.lexsort([*points.T, distances, labels == worst])[-1]]
        centroids = np.vstack([centroids, (centroids[worst] + farthest) // 2])
        labels, distances = assign(centroids)
        for _ in range(49):
            before, (labels, distances) = labels, assign(move(centroids, labels))
            if (labels != before).sum() < max(min_changes, 1):
                break
    kept, labels = np.unique(labels, return_inverse=True)
    return labels, np.array([colours[labels == label].mean(0) / 255 for label in range(len(kept))])


@pytest.mark.parametrize("count", [1, 2, 7, 31, 33, 63, 64, 65, 1536])
@pytest.mark.parametrize(
    ("rules", "limit"), [(PAPER, 8), ((2, 0, 0.0, 0.0), 16), ((2, 100, 0.1, 0.0), 8), ((3, 1, 1.0, 1.0), 3)]
)
def test_clusters_agree_with_numpy(kernels, count, rules, limit):
    colours = blobs(count, count)
    labels, centroids = cluster(kernels("kmeans"), colours, rules, limit)
    expected_labels, expected_centroids = reference(colours, *rules, limit)
    np.testing.assert_array_equal(labels, expected_labels)
    np.testing.assert_allclose(centroids, expected_centroids, atol=1e-6)


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (4, 4), (5, 9), (8, 47), (1, 512), (128, 192), (130, 187)])
def test_blocks_are_averaged_over_the_pixels_present(kernels, size):
    pixels = blobs(0, size[0] * size[1]).reshape(*size, 3)
    padded = np.pad(pixels.astype(float), [(0, -size[0] % 4), (0, -size[1] % 4), (0, 0)], constant_values=np.nan)
    blocks = (np.nanmean(padded.reshape(len(padded) // 4, 4, -1, 4, 3), (1, 3)) + 0.5).astype(np.uint8)
    labels, centroids = np.empty(blocks.shape[:2], np.uint8), np.empty((8, 3), np.float32)
    count = kernels("kmeans").cluster_blocks(pixels, labels, centroids, *PAPER)
    expected_labels, expected_centroids = cluster(kernels("kmeans"), blocks.reshape(-1, 3))
    np.testing.assert_array_equal(labels.ravel(), expected_labels)
    np.testing.assert_array_equal(centroids[:count], expected_centroids)


@given(seed=st.integers(0, 10_000), count=st.integers(1, 500))
def test_the_order_of_colours_does_not_matter(kernels, seed, count):
    colours, order = blobs(seed, count), np.random.default_rng(seed).permutation(count)
    labels, centroids = cluster(kernels("kmeans"), colours)
    shuffled_labels, shuffled_centroids = cluster(kernels("kmeans"), colours[order])
    np.testing.assert_array_equal(shuffled_labels, labels[order])
    np.testing.assert_array_equal(shuffled_centroids, centroids)


def test_the_corners_of_the_colour_cube_do_not_overflow(kernels):
    corners = 255 * np.indices((2, 2, 2), np.uint8).reshape(3, -1).T
    colours = np.tile(corners, (1000, 1))
    labels, centroids = cluster(kernels("kmeans"), colours, (8, 1, 0.0, 0.0))
    np.testing.assert_array_equal(255 * centroids[labels], colours)


@pytest.mark.parametrize(
    ("colours", "n_labels", "centroids"),
    [((0, 3), 0, (8, 3)), ((5, 4), 5, (8, 3)), ((5, 3), 4, (8, 3)), ((5, 3), 5, (17, 3)), ((5, 3), 5, (8, 2))],
)
def test_wrong_shapes_are_refused(kernels, colours, n_labels, centroids):
    arrays = np.zeros(colours, np.uint8), np.zeros(n_labels, np.uint8), np.zeros(centroids, np.float32)
    with pytest.raises(ValueError, match="expected"):
        kernels("kmeans").cluster(*arrays, *PAPER)
