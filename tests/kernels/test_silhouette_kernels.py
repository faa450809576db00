import numpy as np
import pytest
from scipy import ndimage


def find(kernels, pixels):
    height, width, _ = pixels.shape
    contrast, figure = np.empty((height, width), np.uint8), np.empty((height + 2, width + 2), np.uint8)
    contour = np.empty((128, 2), np.float32)
    threshold, _, _ = kernels("silhouette").find(pixels, contrast, figure, contour)
    return threshold, contrast, figure, contour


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


@pytest.mark.parametrize(("height", "width"), [(1, 1), (1, 40), (7, 30), (33, 31), (20, 62)])
def test_the_contour_is_the_smoothed_boundary_in_even_steps(kernels, height, width):
    pixels = np.pad(np.full((height, width, 3), 255, np.uint8), [(2, 2), (2, 2), (0, 0)])
    corners = 2 + 2j + np.r_[0, np.repeat([1, 1j, -1, -1j], [width, height, width, height]).cumsum()[:-1]]
    smooth = np.convolve(np.r_[corners, corners[:4]], np.array([1, 3, 3, 1]) / 8, "valid")
    along = np.r_[0, abs(np.diff(smooth)).cumsum()]
    expected = np.interp(np.linspace(0, along[-1], 128, endpoint=False), along, smooth)
    np.testing.assert_allclose(find(kernels, pixels)[3] @ [1, 1j], expected, atol=1e-3)


@pytest.mark.parametrize("width", [31, 32, 33, 63, 100])
def test_closing_matches_scipy(kernels, width):
    """The outline's coarse contour is traced from a closing, so it must be that of a picture that SciPy has closed."""
    ink = np.random.default_rng(width).random((40, width)) < 0.25
    rows, columns = np.nonzero(ink[::2])
    radius = int(0.25 * np.sqrt(np.var(2 * rows) + np.var(columns)) + 0.5)
    octagon = np.pad([[True]], radius)
    for step in range(radius):
        is_square = step < round(0.41 * radius)
        octagon = ndimage.binary_dilation(octagon, ndimage.generate_binary_structure(2, 1 + is_square))
    closed = ndimage.binary_closing(np.pad(ink, radius + 1), octagon)
    contour = find(kernels, np.dstack([closed * np.uint8(255)] * 3))[3]

    record = np.empty(kernels("outline").RECORD_BYTES, np.uint8)
    kernels("outline").describe(ink * np.uint8(255), 128, contour, record)
    expected = contour.reshape(32, 4, 2).mean(axis=1) - contour.mean(axis=0)
    np.testing.assert_allclose(record[-64:].view(np.int8), 127 * expected.T.ravel() / abs(expected).max(), atol=0.6)


def test_buffers_of_the_wrong_size_are_refused(kernels):
    pixels, plane = np.zeros((4, 5, 3), np.uint8), np.zeros((4, 5), np.uint8)
    with pytest.raises(ValueError, match="figure must be 6 x 7"):
        kernels("silhouette").find(pixels, plane, plane, np.zeros((128, 2), np.float32))
