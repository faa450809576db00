import numpy as np
import pytest
from drawing import scene
from figures import blob, filled, picture
from scipy import ndimage

from cbir.methods.silhouette import silhouette


def find(kernels, pixels):
    height, width, _ = pixels.shape
    contrast, figure = np.empty((height, width), np.uint8), np.empty((height + 2, width + 2), np.uint8)
    contour = np.empty((128, 2), np.float32)
    threshold, _, _ = kernels("silhouette").find(pixels, contrast, figure, contour)
    return threshold, contrast, figure, contour


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("size", [(1, 1), (1, 70), (70, 1), (2, 2), (9, 31), (17, 32), (40, 33), (50, 64), (48, 512)])
@pytest.mark.parametrize("density", [0.1, 0.4, 0.6])
def test_the_object_is_the_largest_filled_component(kernels, size, density):
    rng = np.random.default_rng(0)
    pixels = (rng.integers(0, 256, (*size, 3)) * (rng.random((*size, 1)) < density)).astype(np.uint8)
    threshold, contrast, figure, contour = find(kernels, pixels)

    labels, _ = ndimage.label(ndimage.binary_fill_holes(contrast >= threshold), np.ones((3, 3)))
    largest = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    np.testing.assert_array_equal(figure, np.pad(largest * (128 + contrast // 2), 1))
    assert ((contour >= 0) & (contour <= size[::-1])).all()


def test_contrast_is_the_largest_channel_difference_from_the_border(kernels):
    pixels = np.full((37, 45, 3), (200, 30, 90), np.uint8)
    pixels[1:-1, 1:-1] = np.random.default_rng(0).integers(0, 256, (35, 43, 3))
    np.testing.assert_array_equal(find(kernels, pixels)[1], np.abs(pixels - np.array([200, 30, 90])).max(axis=2))


def test_the_threshold_is_that_of_k_means(kernels):
    levels = np.zeros((90, 90), np.uint8)
    levels[10:80, 10:40], levels[10:80, 40:80] = 80, 240
    assert find(kernels, np.dstack([levels] * 3))[0] == (0 + 80) // 2 + 1


def test_the_contour_of_a_disc_is_an_evenly_spaced_clockwise_circle():
    contour = silhouette(picture(filled(np.exp(2j * np.pi * np.arange(180) / 180), radius=50))).contour
    points = contour[:, 0] + 1j * contour[:, 1] - (75 + 75j)
    np.testing.assert_allclose(abs(points), 50, atol=1)
    np.testing.assert_allclose(np.angle(np.roll(points, -1) / points), 2 * np.pi / 128, rtol=0.1)


@pytest.mark.parametrize(
    ("ink", "paper"),
    [("black", "white"), ("white", "black"), ("#d0d0d0", "white"), ("#c04040", "#407070"), ("navy", "orange")],
)
def test_any_plain_backdrop_will_do(ink, paper):
    found = silhouette(picture(filled(blob(1), ink, paper)))
    assert overlap(found.mask, np.asarray(filled(blob(1)))[..., 0] < 128) > 0.95
    assert found.plainness == 1


def test_a_shaded_grainy_backdrop_is_not_the_object():
    truth = np.asarray(filled(blob(2)))[..., 0] < 128
    backdrop = np.linspace(170, 230, 150) + np.random.default_rng(0).normal(0, 5, (150, 150))
    pixels = np.dstack([np.where(truth, 40, backdrop).astype(np.uint8)] * 3)
    assert overlap(silhouette(picture(pixels)).mask, truth) > 0.95


@pytest.mark.parametrize("size", [(1, 1), (40, 60)])
def test_a_picture_of_one_colour_is_its_own_object(size):
    found = silhouette(picture(np.full((*size, 3), 77, np.uint8)))
    assert found.mask.all()
    assert np.isfinite(found.contour).all()
    assert found.plainness == 0


def test_scenes_and_textures_are_not_plain():
    grain = np.random.default_rng(0).normal(128, 10, (100, 100, 3)).astype(np.uint8)
    assert silhouette(picture(grain)).plainness == 0
    assert all(silhouette(picture(scene(seed, (192, 128)))).plainness < 0.1 for seed in range(5))


def test_buffers_of_the_wrong_size_are_refused(kernels):
    pixels, plane = np.zeros((4, 5, 3), np.uint8), np.zeros((4, 5), np.uint8)
    with pytest.raises(ValueError, match="figure must be 6 x 7"):
        kernels("silhouette").find(pixels, plane, plane, np.zeros((128, 2), np.float32))
