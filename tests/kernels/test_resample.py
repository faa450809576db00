import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

sides = st.sampled_from([1, 2, 7, 8, 9, 31, 32, 33, 70])
channel_counts = st.integers(1, 4)


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def filter_matrix(n_inputs, start, stop, n_outputs):
    step = (stop - start) / n_outputs
    x = np.abs(np.arange(n_inputs) + 0.5 - start - (np.arange(n_outputs)[:, None] + 0.5) * step) / max(step, 1)
    weights = np.where(x < 1, 1.5 * x**3 - 2.5 * x**2 + 1, np.where(x < 2, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2, 0))
    return weights / weights.sum(axis=1, keepdims=True)


@given(sides, sides, channel_counts, st.sampled_from([1, 2, 3, 8, 64]), st.booleans())
def test_average(kernels, height, width, channels, factor, flipped):
    pixels = noise(height, width, channels)
    pixels[::2, :, 3:] = 255
    pixels = pixels[::-1, ::-1] if flipped else pixels
    out = np.empty((-(-height // factor), -(-width // factor), channels), np.uint8)
    kernels("resample").average(pixels, factor, out)
    weighted = pixels.astype(float)
    if channels == 4:
        weighted[:, :, :3] = np.round(weighted[:, :, :3] * weighted[:, :, 3:] / 255)
    for y, x in np.ndindex(out.shape[:2]):
        block = weighted[y * factor : (y + 1) * factor, x * factor : (x + 1) * factor]
        assert np.abs(out[y, x] - block.mean(axis=(0, 1))).max() < 0.7  # Pillow's rounding leans down.


@given(sides, sides, channel_counts, sides, sides, st.sampled_from([0, 0.3]))
def test_resize(kernels, height, width, channels, out_height, out_width, margin):
    pixels, out = noise(height, width, channels), np.empty((out_height, out_width, channels), np.uint8)
    kernels("resample").resize(pixels, (margin, margin, width - margin, height - margin), out)
    down = filter_matrix(height, margin, height - margin, out_height)
    across = filter_matrix(width, margin, width - margin, out_width)
    expected = np.einsum("yi,xj,ijc->yxc", down, across, pixels, optimize=True)
    assert np.abs(out - expected.clip(0, 255)).max() < 0.51


@given(sides, sides)
def test_flatten(kernels, height, width):
    pixels, out = noise(height, width, 4), np.empty((height, width, 3), np.uint8)
    counts = kernels("resample").flatten(pixels, 23, out)
    opacity = pixels[:, :, 3:]
    on_black = np.minimum(pixels[:, :, :3], opacity)
    assert np.array_equal(out, on_black + (255 - opacity))
    assert counts == ((out.min(axis=2) < 232).sum(), (on_black.max(axis=2) > 23).sum(), (opacity < 255).sum())


def test_shapes_are_checked(kernels):
    resample, pixels = kernels("resample"), noise(4, 4, 3)
    for call in (
        lambda: resample.average(pixels, 0, noise(4, 4, 3)),
        lambda: resample.average(pixels, 2, noise(2, 1, 3)),
        lambda: resample.average(pixels, 2, noise(2, 2, 1)),
        lambda: resample.resize(pixels, (0, 0, 5, 4), noise(2, 2, 3)),
        lambda: resample.resize(pixels, (0, 0, 4, np.nan), noise(2, 2, 3)),
        lambda: resample.resize(pixels, (0, 0, 4, 4), noise(0, 2, 3)),
        lambda: resample.flatten(pixels, 0, noise(4, 4, 3)),
    ):
        with pytest.raises(ValueError):
            call()
