import numpy as np
import pytest
from drawing import scene
from figures import blob, filled, picture
from scipy.linalg import hadamard

import cbir_core
from cbir.methods.silhouette import silhouette


def histograms(kernel, pixels):
    out = np.empty(kernel.BINS, np.int16)
    return out, kernel.histograms(np.ascontiguousarray(pixels), out)


@pytest.mark.parametrize("size", [(16, 16), (17, 31), (33, 16), (192, 128), (16, 1536), (1536, 16)])
def test_histograms_have_unit_length_and_are_alike_on_every_instruction_set(kernels, size):
    kernel, pixels = kernels("appearance"), np.asarray(scene(1).resize(size))
    found, traits = histograms(kernel, pixels)
    expected, expected_traits = histograms(cbir_core.appearance, pixels)
    assert (found.tolist(), traits) == (expected.tolist(), expected_traits)
    for bins in kernel.HISTOGRAMS.values():
        assert np.linalg.norm(found[bins]) == pytest.approx(kernel.UNIT, rel=1e-3)


def test_traits_tell_grey_from_colour_and_flat_from_busy(kernels):
    kernel, noise = kernels("appearance"), np.random.default_rng(0).integers(0, 256, (64, 64, 1), np.uint8)
    assert histograms(kernel, np.full((64, 64, 3), (200, 0, 0), np.uint8))[1] == (1, 0)
    assert histograms(kernel, noise.repeat(3, axis=2))[1] == pytest.approx((0, 1), abs=0.02)


def test_patterns_match_numpy(kernels):
    """Grey stripes run out to the sides, so which patterns occur does not depend on any weight's size."""
    kernel, rng = kernels("appearance"), np.random.default_rng(0)
    half = rng.choice([60, 62, 120, 200], 45)[(np.arange(20)[:, np.newaxis] + np.arange(25))]
    found = histograms(kernel, np.kron(half[..., np.newaxis], np.ones((2, 2, 3))).astype(np.uint8))[0]
    ring = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
    steps = np.array([np.roll(half, (-y, -x), (0, 1)) - half for y, x in ring])[:, 1:-1, 1:-1]
    lighter, darker = (np.packbits(sign * steps > 3, axis=0).ravel().astype(int) for sign in (1, -1))
    assert set(np.flatnonzero(found[kernel.HISTOGRAMS["fine patterns"]])) == {*lighter, *(256 + darker)}


@pytest.mark.parametrize("shape", [(15, 40, 3), (40, 40, 4), (200, 200, 3)])
def test_histograms_refuse_other_shapes(kernels, shape):
    with pytest.raises(ValueError, match="RGB pixels"):
        histograms(kernels("appearance"), np.zeros(shape, np.uint8))


@pytest.mark.parametrize("n_features", [1, 15, 16, 17, 1070])
def test_project(kernels, n_features):
    rng, out = np.random.default_rng(0), np.empty(5)
    features, axes = rng.integers(0, 4000, n_features, np.int16), rng.integers(-127, 128, (5, n_features), np.int8)
    centre = rng.normal(0, 100, 5)
    kernels("embedding").project(features, axes, centre, 3, out)
    expected = axes.astype(float) @ features - centre
    assert out == pytest.approx(3 * expected / np.linalg.norm(expected))


@pytest.mark.parametrize("count", [1, 2, 256])
def test_mixing_is_a_signed_hadamard_transform_that_unmix_undoes(kernels, count):
    kernel, rows = kernels("embedding"), np.eye(count)
    for row in rows:
        kernel.mix(row)
    assert np.array_equal(rows * rows[:, :1], hadamard(count))
    for row in rows:
        kernel.unmix(row)
    assert np.array_equal(rows, count * np.eye(count))
    with pytest.raises(ValueError, match="power of two"):
        kernel.mix(np.zeros(3 * count))


def test_quantised_vectors_keep_their_direction_and_share_one_length(kernels):
    kernel, out = kernels("embedding"), np.empty(256, np.int8)
    for values in np.random.default_rng(0).normal(size=(50, 256)):
        kernel.quantise(values, 480, out)
        assert abs(np.square(out, dtype=int).sum() - 480**2) <= 16
        assert out @ values / np.linalg.norm(values) > 0.9995 * 480
    kernel.quantise(np.full(256, np.nan), 480, out)
    assert not out.any()


@pytest.mark.parametrize(("count", "width"), [(0, 4), (1, 1), (7, 33), (3, 256)])
def test_squared_distances(kernels, count, width):
    vectors, out = np.random.default_rng(0).integers(-128, 128, (count + 1, width), np.int8), np.empty(count)
    kernels("embedding").squared_distances(vectors[0], vectors[1:], out)
    assert np.array_equal(out, np.square(vectors[1:] - vectors[0].astype(int)).sum(axis=1))


def linked(kernel, points):
    originals, neighbours = np.empty(len(points), np.int64), np.empty((len(points), kernel.NEIGHBOURS), np.int64)
    lengths = np.empty(neighbours.shape)
    kernel.link((points @ points.T).astype(np.int32), originals, neighbours, lengths)
    return originals, neighbours, lengths


def settled(kernel, graph, targets):
    out = np.empty(len(graph[0]))
    kernel.settle(*graph, np.array(list(targets)), np.array(list(targets.values()), float), out)
    return out


@pytest.mark.parametrize("count", [1, 2, 13, 14, 15, 90])
def test_link_finds_the_nearest_distinct_neighbours(kernels, count):
    kernel, points = kernels("diffusion"), np.random.default_rng(count).integers(-3, 4, (count, 3))
    distances = np.square(points[:, np.newaxis] - points).sum(axis=2)
    originals, neighbours, lengths = linked(kernel, points)
    assert np.array_equal(originals, distances.argmin(axis=1))
    for node in range(count):
        others = [other for other in np.argsort(distances[node], kind="stable") if originals[other] == other != node]
        expected = [*others * (originals[node] == node).item(), *[node] * kernel.NEIGHBOURS][: kernel.NEIGHBOURS]
        assert neighbours[node].tolist() == expected
        assert np.array_equal(lengths[node], distances[node, expected])


def test_settle_nears_the_exact_steady_state(kernels):
    kernel, points = kernels("diffusion"), np.random.default_rng(0).integers(-100, 100, (60, 12))
    _, neighbours, lengths = graph = linked(kernel, points)
    spacing, chosen = np.sqrt(lengths.mean(axis=1)), np.zeros((60, 60))
    weights = (1 + 6 * lengths / (spacing[:, np.newaxis] * spacing[neighbours]) / 16) ** -16
    np.put_along_axis(chosen, neighbours, weights, axis=1)
    links = np.where(chosen * chosen.T > 0, chosen, 0.1 * (chosen + chosen.T))
    balance = np.diag(1.005 * links.sum(axis=1) + 0.0003) - links
    held = np.array([1, 1, -0.5])
    expected = np.linalg.solve(balance[3:, 3:], -balance[3:, :3] @ held)
    assert settled(kernel, graph, dict(enumerate(held))) == pytest.approx([*held, *expected], abs=0.01)


def test_relevance_follows_a_chain_and_stops_at_a_gap(kernels):
    kernel, steps = kernels("diffusion"), np.arange(30)
    points = np.concatenate([np.stack([steps, np.full(30, row)], axis=1) for row in (0, 15)])
    relevance = settled(kernel, linked(kernel, points), {0: 1})
    assert relevance[29] > relevance[30]


def test_settle_refuses_nodes_that_do_not_exist(kernels):
    kernel = kernels("diffusion")
    graph = linked(kernel, np.eye(3))
    with pytest.raises(ValueError, match="source 0"):
        settled(kernel, graph, {3: 1})
    graph[1][1, 4] = -1
    with pytest.raises(ValueError, match="node 1"):
        settled(kernel, graph, {0: 1})


def test_outlines_are_alike_on_every_instruction_set(kernels):
    def measure(kernel):
        found = silhouette(picture(filled(blob(1))))
        record, statistics = np.empty(kernel.RECORD_BYTES, np.uint8), np.empty(kernel.STATISTICS, np.uint8)
        kernel.describe(found.contrast, found.threshold, found.contour, record)
        kernel.statistics(record, statistics)
        return record.tolist(), statistics.tolist(), kernel.unevenness(found.contrast, found.threshold)

    assert measure(kernels("outline")) == measure(cbir_core.outline)


def test_outline_projection(kernels):
    rng, out = np.random.default_rng(0), np.empty(6, np.float32)
    features, table = rng.integers(0, 256, 37, np.uint8), rng.integers(0, 256, (7, 37), np.int16)
    kernels("outline").project(features, table, out)
    expected = table[1:].astype(float) @ (features - table[0])
    assert out == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)


def test_alignment_is_safe_on_any_bytes(kernels):
    records = np.random.default_rng(0).integers(0, 256, (20, cbir_core.outline.RECORD_BYTES), np.uint8)
    records[1], records[2], records[3] = 0, 128, 255
    found, expected = np.empty((2, 20), np.float32)
    kernels("alignment").scan(records[0], records, found)
    cbir_core.alignment.pairs(records, np.stack([np.zeros(20, int), np.arange(20)], axis=1), expected)
    assert np.array_equal(found, expected)
    assert found[0] == 0
    assert ((found >= 0) & (found <= 1)).all()
    with pytest.raises(ValueError, match="pair 0"):
        kernels("alignment").pairs(records, np.array([[0, 20]]), found[:1])
