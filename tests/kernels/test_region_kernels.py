"""The radar sweep, the record and the fuzzy scan, against the formulas in docs/regions.md."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

WEIGHTINGS = ["area_border", "area", "highlight", "centre", "border", "distinctness", "count", "equal"]
ROWS = ["area", "highlight", "centre", "border", "distinctness"]


def patchwork(seed, size, count):
    """Labels in noisy patches, each of which occurs."""
    rng = np.random.default_rng(seed)
    seeds = rng.random((count, 2)) * size
    distances = np.linalg.norm(np.indices(size).transpose(1, 2, 0)[:, :, None] - seeds, axis=3)
    labels = (distances + rng.normal(0, 2, distances.shape)).argmin(2)
    return np.unique(labels, return_inverse=True)[1].reshape(size).astype(np.uint8)


def measure(kernels, labels):
    out = np.empty((labels.max() + 1, kernels("regions").SHAPE_COLUMNS))
    kernels("regions").measure(labels, out)
    return out


def describe(kernels, seed):
    labels = patchwork(seed, (12, 16), 1 + seed % 8)
    colours = np.random.default_rng(seed).random((labels.max() + 1, 3), np.float32)
    record = np.empty(kernels("regions").RECORD_BYTES, np.uint8)
    kernels("regions").describe(labels, colours, record)
    return labels, colours, record


class Unpacked(NamedTuple):
    features: np.ndarray
    weights: dict
    widths: np.ndarray


def unpack(record):
    weights = record[48:88].reshape(5, 8).astype(float)
    count = np.count_nonzero(weights[0])
    features = record[:48].reshape(3, 8, 2).swapaxes(0, 1).reshape(8, 6)[:count] / 255
    return Unpacked(features, dict(zip(ROWS, weights[:, :count], strict=True)), record[88:].view("<u2") / 32768)


def reference_shape(mask):
    points = np.argwhere(mask)[:, ::-1] + 0.5
    centre = points.mean(0)
    minor, major = np.linalg.eigvalsh(np.cov(points.T, bias=True) + np.eye(2) / 12)
    # Positions on a beam have 20 bits after the point, which decides those that graze a block.
    angles, unit = 2 * np.pi * np.arange(32) / 32, 1 << 20
    strides = np.round(np.column_stack([np.cos(angles), np.sin(angles)]) * unit / 4).astype(int)
    steps = np.arange(4 * sum(mask.shape))[:, None]
    x, y = ((centre * unit).astype(int) + steps[:, None] * strides).transpose(2, 0, 1) // unit
    hits = np.pad(mask, 1)[y.clip(-1, mask.shape[0]) + 1, x.clip(-1, mask.shape[1]) + 1]
    radii = (hits * (steps + 0.5) / 4).max(0)
    corners = centre + radii[:, None] * strides * 4 / unit
    area = np.sin(angles[1]) / 2 * (radii * np.roll(radii, 1)).sum()
    perimeter = np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1).sum()
    compactness = np.sqrt(4 * np.pi * area) / perimeter if area else 0
    return [
        mask.mean(),
        *centre,
        compactness,
        len(points) / max(area, len(points)),
        (minor / major) ** 0.5,
        *corners.flat,
    ]


def reference_matches(a, b, alpha, shape_scale, weighting, border_share):
    """The similarity of each pair of regions, and the weights of each picture's."""
    a, b, scales = unpack(a), unpack(b), np.repeat([1, shape_scale], 3)
    width = sum(np.hypot(max(one.widths[0], 1 / 16), shape_scale * one.widths[1]) for one in (a, b))
    distances = np.linalg.norm((a.features[:, None] - b.features) * scales, axis=2)

    def weights(one):
        mixed = (1 - border_share) * one.weights["area"] + border_share * one.weights["border"]
        raw = {**one.weights, "area_border": mixed}.get(weighting, np.ones_like(mixed))
        return raw / (len(a.features) + len(b.features) if weighting == "equal" else 2 * raw.sum())

    return width**alpha / (width**alpha + distances**alpha), weights(a), weights(b)


@pytest.mark.parametrize("size", [(1, 1), (1, 128), (2, 3), (33, 7), (32, 48)])
@pytest.mark.parametrize("count", [1, 3, 16])
def test_shapes_agree_with_numpy(kernels, size, count):
    labels = patchwork(count, size, count)
    expected = [reference_shape(labels == label) for label in range(labels.max() + 1)]
    np.testing.assert_allclose(measure(kernels, labels), expected, atol=1e-5)


def test_the_largest_grid_does_not_overflow(kernels):
    [shape] = measure(kernels, np.zeros((1024, 1024), np.uint8))
    assert shape[:6] == pytest.approx([1, 512, 512, np.sqrt(np.pi) / 2, 1, 1], abs=1e-3)


def test_a_region_that_no_beam_meets_has_finite_measures(kernels):
    labels = np.zeros((41, 401), np.uint8)
    labels[0, 0] = labels[-1, -1] = 1
    assert measure(kernels, labels)[1, 3:5].tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(8))
def test_the_record_holds_features_weights_and_widths(kernels, seed):
    labels, colours, record = describe(kernels, seed)
    shapes, stored = measure(kernels, labels), unpack(record)
    np.testing.assert_allclose(stored.features, np.hstack([colours, shapes[:, 3:6]]), atol=0.501 / 255)

    gaps = np.linalg.norm((stored.features[:, None] - stored.features).reshape(len(shapes), -1, 2, 3), axis=3)
    np.testing.assert_allclose(stored.widths, gaps.sum((0, 1)) / max(len(gaps) * (len(gaps) - 1), 1), atol=1e-4)

    outwardness = abs(2 * shapes[:, 1:3] / labels.shape[::-1] - 1).max(1)
    rows = shapes[:, 0], shapes[:, 0] ** -0.5, 1.1 - outwardness, 0.1 + outwardness, gaps[..., 0].sum(1) + 1e-9
    for name, row in zip(ROWS, rows, strict=True):
        np.testing.assert_allclose(stored.weights[name], np.maximum(255 * row / row.sum(), 1), atol=0.501)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize(("alpha", "shape_scale"), [(5, 0.5), (1, 0), (0.7, 1), (2, 4), (13.3, 0.25)])
def test_scan_and_matches_agree_with_numpy(kernels, weighting, alpha, shape_scale):
    settings = alpha, shape_scale, weighting, 0.3
    query, *records = (describe(kernels, seed)[2] for seed in range(6, 16))
    out = np.empty(len(records), np.float32)
    kernels("fuzzy").scan(query, np.stack(records), out, *settings)
    for record, distance in zip(records, out, strict=True):
        pairs, own, theirs = reference_matches(query, record, *settings)
        assert distance == pytest.approx(own @ (1 - pairs.max(1)) + theirs @ (1 - pairs.max(0)), rel=1e-3)
        expected = np.column_stack([pairs.argmax(1), pairs.max(1), own])
        np.testing.assert_allclose(kernels("fuzzy").match(query, record, *settings), expected, atol=1e-5)


@given(
    seed=st.integers(0, 10_000),
    count=st.sampled_from([0, 1, 31, 32, 33, 70]),
    settings=st.tuples(st.floats(0.01, 100), st.floats(0, 16), st.sampled_from(WEIGHTINGS), st.floats(0, 1)),
)
def test_any_bytes_give_one_distance_in_range_everywhere(kernels, seed, count, settings):
    from cbir_core.baseline import fuzzy as portable

    records = np.random.default_rng(seed).integers(0, 256, (count + 3, kernels("regions").RECORD_BYTES), np.uint8)
    records[1], records[2] = 0, 255
    for query in records[:3]:
        together, alone = np.empty((2, count), np.float32)
        kernels("fuzzy").scan(query, records[:count], together, *settings)
        for i in range(count):
            portable.scan(records[i], query[None], alone[i : i + 1], *settings)
        assert ((together >= 0) & (together <= 1)).all()
        np.testing.assert_array_equal(together, alone)
        assert np.isfinite(kernels("fuzzy").match(query, records[-1], *settings)).all()


def test_wrong_shapes_are_refused(kernels):
    labels, colours, record = describe(kernels, 3)
    for call in (
        lambda: kernels("regions").measure(labels, np.empty((17, kernels("regions").SHAPE_COLUMNS))),
        lambda: kernels("regions").describe(labels[:0], colours, record),
        lambda: kernels("regions").describe(labels, colours, record[1:]),
        lambda: kernels("fuzzy").scan(record, record[None], np.empty(2, np.float32), 5, 0.5, "area", 0),
        lambda: kernels("fuzzy").match(record, record[1:], 5, 0.5, "area", 0),
    ):
        with pytest.raises(ValueError, match="expected"):
            call()
