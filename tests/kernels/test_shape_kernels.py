import numpy as np
import pytest
from drawing import scene
from figures import picture
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from cbir.methods.shape import SHAPE
from cbir.methods.silhouette import silhouette


def orthonormal_polynomials(n_orders, n_points):
    """By orthogonalising Legendre's, which owes nothing to the recurrence under test."""
    q, r = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, n_points), n_orders - 1))
    return (q * np.sign(np.diag(r))).T


def reference_record(figure, contour):
    z = contour.astype(float) @ [1, 1j]
    fourier = abs(np.fft.fft(abs(z - z.mean())))

    cross = (z.conj() * np.roll(z, -1)).imag
    centre = (cross * (z + np.roll(z, -1))).sum() / (3 * cross.sum())
    disc = centre + np.outer(np.linspace(0, abs(z - centre).max(), 32), np.exp(2j * np.pi * np.arange(64) / 64))
    rings = ndimage.map_coordinates(figure.astype(float), [disc.imag + 0.5, disc.real + 0.5], order=1)
    moments = abs(orthonormal_polynomials(6, 32) @ np.fft.fft(rings)[:, :12]).ravel()
    return np.r_[350 * np.sqrt(fourier[1:26] / fourier[0]), 100 * np.sqrt(moments[1:] / moments[0])].clip(0, 255)


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (3, 200), (33, 31), (192, 128), (512, 48)])
def test_features_match_numpy(kernels, size):
    found, record = silhouette(picture(scene(3).resize(size))), np.empty(SHAPE.width, np.uint8)
    kernels("shape").describe(found.figure, found.contour, record)
    np.testing.assert_allclose(record, reference_record(found.figure, found.contour), atol=0.8)
    np.testing.assert_array_equal(record, SHAPE.describe(picture(scene(3).resize(size))))


@given(n_points=st.integers(2, 64))
def test_polynomials_are_orthonormal(kernels, n_points):
    polynomials = np.empty((n_points // 2 + 1, n_points))
    kernels("shape").polynomials(polynomials)
    np.testing.assert_allclose(polynomials @ polynomials.T, np.eye(len(polynomials)), atol=1e-10)
    np.testing.assert_allclose(polynomials, orthonormal_polynomials(*polynomials.shape), atol=1e-9)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 100])
@pytest.mark.parametrize(("norm", "half"), [(1, 700), (2, 110)])
def test_distances_match_numpy(kernels, count, norm, half):
    rng = np.random.default_rng(count)
    query, records = rng.integers(0, 256, SHAPE.width, np.uint8), rng.integers(0, 256, (count, SHAPE.width), np.uint8)
    out = np.empty(count, np.float32)
    kernels("shape").scan(query, records, out, norm == 2)
    squares = np.linalg.norm(records - query.astype(float), norm, axis=1) ** 2
    np.testing.assert_allclose(out, squares / (squares + half**2), rtol=1e-6)


def test_buffers_of_the_wrong_size_are_refused(kernels):
    shape, record = kernels("shape"), np.zeros(SHAPE.width, np.uint8)
    with pytest.raises(ValueError, match="contour must be 128 x 2"):
        shape.describe(np.zeros((3, 3), np.uint8), np.zeros((127, 2), np.float32), record)
    with pytest.raises(ValueError, match="a place for each record"):
        shape.scan(record, np.stack([record] * 2), np.empty(1, np.float32), False)
