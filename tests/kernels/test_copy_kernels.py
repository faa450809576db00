import numpy as np
import pytest
from drawing import scene

from cbir.methods.copy import keypoints
from cbir.methods.copy.evidence import BLOCK_FIGURES
from cbir.methods.copy.frames import orientations

KEY, CODE = np.uint64(2**20 - 1), np.uint64(2**45 - 1)
SIZES = [(1, 1), (7, 9), (1, 512), (130, 61), (192, 128)]


def picture(seed, size=(192, 128)):
    return np.asarray(scene(seed).resize(size))


def luma(pixels):
    return (pixels @ [77, 150, 29] / 256).astype(np.float32)


def found(kernels, grey):
    points, patches = np.empty((96, 4), np.float32), np.empty((96, 64), np.float32)
    count = kernels("copy_points").detect(grey, 96, 64, points, patches)
    projections, codes = np.empty((count, 48), np.float32), np.empty(count, np.uint64)
    kernels("copy_points").project(patches[:count], keypoints._projection(), projections, codes)
    return points[:count], patches[:count], projections, codes


@pytest.mark.parametrize("size", SIZES)
def test_grey(kernels, size):
    pixels, out = picture(0, size), np.empty(size[::-1], np.float32)
    kernels("copy_points").grey(pixels, out)
    np.testing.assert_array_equal(out, luma(pixels))


def test_codes_are_the_signs_of_projections(kernels):
    _, patches, projections, codes = found(kernels, luma(picture(0)))
    expected = patches.astype(float) @ keypoints._projection()
    np.testing.assert_allclose(projections, expected / abs(expected).mean(axis=1, keepdims=True), atol=1e-3)
    np.testing.assert_array_equal(codes, (projections[:, :45] > 0) @ (1 << np.arange(45)))


def test_a_blob_is_found_where_it_lies(kernels):
    y, x = np.mgrid[:128, :192] + 0.5
    blob = 200 * np.exp(-((x - 70.3) ** 2 + (y - 50.8) ** 2) / 40) + x / 4
    assert np.hypot(*(found(kernels, blob.astype(np.float32))[0][:, :2] - [70.3, 50.8]).T).min() < 0.5


@pytest.mark.parametrize("size", SIZES)
def test_records_are_alike_on_every_instruction_set(kernels, size):
    pixels, record = picture(0, size), np.empty(280, np.uint8)
    kernels("copy_points").describe(pixels, *keypoints._plane_size(pixels.shape), keypoints._projection(), record)
    np.testing.assert_array_equal(record, keypoints._describe(keypoints.Picture(pixels, size)))
    np.testing.assert_allclose(record[276:279], pixels.mean(axis=(0, 1)), atol=2)


@pytest.mark.parametrize("count", [0, 1, 33])
def test_frames_correlate_as_in_numpy(kernels, count):
    frame, *rest = np.random.default_rng(0).integers(0, 256, (count + 1, 40), np.uint8)
    probes, frames, out = orientations(frame), np.array(rest, np.uint8).reshape(-1, 40), np.empty(count, np.float32)
    kernels("copy_frames").correlate(probes, frames, out)
    ours, theirs = (cells[:, :36] - cells[:, :36].mean(axis=1, keepdims=True) for cells in (probes, frames))
    best = ((theirs @ ours.T).max(axis=1) + 72) / np.sqrt(((theirs**2).sum(axis=1) + 72) * ((ours[0] ** 2).sum() + 72))
    np.testing.assert_allclose(out, best - abs(frames[:, 36:] - frame[36:].astype(int)).sum(axis=1) / 1e5, atol=1e-5)


def test_the_tree_finds_what_a_scan_does(kernels):
    rng = np.random.default_rng(0)
    keys = (rng.integers(0, 240, (20, 40))[rng.integers(0, 20, 300)] + rng.integers(0, 12, (300, 40))).astype(np.uint8)
    tree = kernels("copy_frames").KeyTree(keys)
    for row in range(len(keys)):
        gaps = abs(keys[:row] - keys[row].astype(int))
        order = np.argsort(gaps.sum(axis=1), kind="stable")
        assert tree.nearest(row, 10, 3) == order[gaps[order].max(axis=1) <= 10][:3].tolist()
        tree.insert(row)


def test_variants_flip_the_least_certain_bits(kernels):
    projections = np.random.default_rng(0).normal(size=(5, 48)).astype(np.float32)
    codes, flips = np.arange(5, dtype=np.uint64) << np.uint64(30), np.empty((5, 8), np.uint64)
    kernels("copy_matching").vary(projections, codes, flips)
    choices = np.arange(8)[:, None] >> np.arange(3) & 1
    np.testing.assert_array_equal(flips ^ codes[:, None], (1 << abs(projections[:, :20]).argsort()[:, :3]) @ choices.T)


@pytest.mark.parametrize("count", [0, 1, 1023, 1025])
def test_a_join_pairs_codes_with_one_key_that_are_nearly_one(kernels, count):
    rng = np.random.default_rng(0)
    table = rng.integers(1, 2**45, 300, np.uint64)
    changes = np.array([0, 1 << 25, 1 << 50, 1 << 3, CODE ^ KEY], np.uint64)
    codes = rng.choice(table, count) ^ rng.choice(changes, count)
    pairs = np.frombuffer(kernels("copy_matching").CodeTable(table).join(codes), np.int64).reshape(-1, 2)
    differences = (codes[:, None] ^ table) & CODE
    np.testing.assert_array_equal(pairs, np.argwhere((differences & KEY == 0) & (np.bitwise_count(differences) <= 1)))


def test_votes_are_safe_on_any_words(kernels):
    rng, (points, _, projections, codes) = np.random.default_rng(0), found(kernels, luma(picture(0)))
    words = rng.integers(0, 2**64, 90, np.uint64) & ~CODE | rng.choice(codes, 90)
    pairs = np.ascontiguousarray(np.argwhere(words[:, None] & CODE == codes))
    records, supports, rarities = np.empty(len(pairs), np.int64), np.empty(len(pairs)), np.ones(len(codes), np.float32)
    count = kernels("copy_matching").vote(words, pairs, points, projections, codes, rarities, records, supports)
    assert records[:count].tolist() == [0, 1, 2]
    assert np.isfinite(supports[:count]).all()


def test_keypoints_and_then_pixels_recover_a_warp(kernels):
    warp, stored = np.array([0.98, 0.17, -6, -0.17, 0.98, 15]), scene(0).reduce(2)
    query, stored = luma(np.asarray(stored.transform(stored.size, 0, warp.tolist(), 3))), luma(np.asarray(stored))
    (points, _, projections, codes), (stored_points, _, _, stored_codes) = (found(kernels, g) for g in (query, stored))
    warps, supports = np.empty((3, 6)), np.empty(3, np.float32)
    kernels("copy_matching").hypotheses(stored_points, stored_codes, points, projections, codes, warps, supports)
    corners = np.array([[0, 192, 0, 192], [0, 0, 128, 128], [1, 1, 1, 1]])
    assert abs((warps[0] - warp).reshape(2, 3) @ corners).max() < 3
    assert kernels("copy_alignment").align(query, stored, warps[0], 10_000, 8, np.empty((999, BLOCK_FIGURES), "f4"))
    assert abs((warps[0] - warp).reshape(2, 3) @ corners).max() < 0.2


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("value", [0, 1e-9, 1, 1e30, np.nan])
def test_alignment_is_safe_with_any_warp(kernels, size, value):
    blocks, warp = np.empty((4, BLOCK_FIGURES), np.float32), np.array([value, 0, value, 0, value, 0], float)
    count = kernels("copy_alignment").align(luma(picture(0, size)), luma(picture(0)), warp, 10_000, 5, blocks)
    assert 0 <= count <= 4
    assert np.isfinite(blocks[:count]).all()


@pytest.mark.parametrize("size", SIZES)
def test_differences_measure_a_change_of_level(kernels, size):
    pixels, out = picture(0, size) // 2, np.empty((4, -(-size[0] // 4) * -(-size[1] // 4)), np.float32)
    kernels("copy_difference").differences(pixels, pixels + 10, out)
    np.testing.assert_allclose(out[::2], np.outer([100, 0], np.ones(out.shape[1])), atol=0.01)
