import numpy as np
import pytest

from cbir_core import jpeg as best_build

# Every symbol stands for itself in eight bits, so that a scan is easy to read back.
PLAIN_CODES = np.tile(np.column_stack([np.arange(256), np.full(256, 8)]).astype(np.uint16), (4, 1, 1))
ZIGZAG = sorted(np.ndindex(8, 8), key=lambda at: (sum(at), at[0] if sum(at) % 2 else at[1]))
COSINES = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / np.array([[8**0.5]] + [[2]] * 7)


def reference(pixels, steps):
    """Each block's component, and its coefficients in steps, not yet rounded."""
    padded = np.pad(pixels, [(0, -side % 16) for side in pixels.shape[:2]] + [(0, 0)], "edge").astype(float)
    for y, x in np.ndindex(padded.shape[0] // 16, padded.shape[1] // 16):
        unit = padded[16 * y : 16 * y + 16, 16 * x : 16 * x + 16]
        luma = unit @ [0.299, 0.587, 0.114]
        blocks = [(0, block - 128) for block in luma.reshape(2, 8, 2, 8).swapaxes(1, 2).reshape(4, 8, 8)]
        for component, chroma in (1, (unit[:, :, 2] - luma) / 1.772), (2, (unit[:, :, 0] - luma) / 1.402):
            blocks.append((component, chroma.reshape(8, 2, 8, 2).mean(axis=(1, 3))))
        for component, block in blocks:
            yield component, (COSINES @ block @ COSINES.T)[*np.transpose(ZIGZAG)] / steps[min(component, 1)]


def read_block(bits):
    def take(count):
        return sum(next(bits) << shift for shift in reversed(range(count)))

    values = []
    while len(values) < 64:
        n_zeros, length = divmod(take(8), 16)
        if values and n_zeros == length == 0:
            break
        value = take(length)
        values += [0] * n_zeros + [value if 2 * value >> length else value + 1 - (1 << length)]
    return np.pad(values, (0, 64 - len(values)))


@pytest.mark.parametrize("shape", [(1, 1), (16, 16), (15, 17), (33, 47), (2, 129)])
@pytest.mark.parametrize("coarsest", [1, 255])
def test_the_scan_holds_the_rounded_cosine_transform(kernels, shape, coarsest):
    rng = np.random.default_rng(shape)
    pixels = rng.choice(np.uint8([0, 90, 255]), (*shape, 3))
    steps = rng.integers(1, coarsest, (2, 64), np.uint8, endpoint=True)
    scan = kernels("jpeg").encode_scan(pixels, steps, PLAIN_CODES)
    assert scan == best_build.encode_scan(pixels, steps, PLAIN_CODES)
    bits, last_dc = iter(np.unpackbits(np.frombuffer(scan, np.uint8)).tolist()), [0, 0, 0]
    for component, expected in reference(pixels, steps):
        block = read_block(bits)
        block[0] = last_dc[component] = last_dc[component] + block[0]
        assert np.abs(block - expected).max() < 0.51
    assert list(bits) in [[1] * n for n in range(8)]


def test_arguments_are_checked(kernels):
    pixels, steps = np.zeros((4, 4, 3), np.uint8), np.ones((2, 64), np.uint8)
    for arguments in (
        (pixels[:0], steps, PLAIN_CODES),
        (pixels[:, :, :2].copy(), steps, PLAIN_CODES),
        (pixels, steps[:1], PLAIN_CODES),
        (pixels, steps * 0, PLAIN_CODES),
        (pixels, steps, PLAIN_CODES * 3),
    ):
        with pytest.raises(ValueError):
            kernels("jpeg").encode_scan(*arguments)
