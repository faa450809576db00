import numpy as np
import pytest
from drawing import scene
from figures import blob, filled, picture

from cbir.methods.silhouette import silhouette


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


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
