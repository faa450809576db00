import numpy as np
import pytest

from cbir.methods.regions import REGIONS


def unpacked(layouts):
    planes = np.unpackbits(layouts, axis=-1, bitorder="little").reshape(-1, 3, 8, 8)
    return np.tensordot(planes, [1, 2, 4], ([1], [0]))


def coordinates(colours):
    red, green, blue = np.moveaxis(colours.astype(float), -1, 0)
    opponents = np.stack([0.866 * (red - green), (red + green) / 2 - blue], axis=-1)
    hues = opponents / np.sqrt((opponents**2).sum(axis=-1, keepdims=True) + 48**2)
    return np.concatenate([hues, 1.4 * colours.mean(axis=-1, keepdims=True) / 255], axis=-1)


def reference_cost(paints, amounts, record, layout):
    colours = record[:48].reshape(3, 8, 2).transpose(1, 0, 2).reshape(8, 6)[:, :3]
    squares = ((coordinates(paints)[:, None] - coordinates(colours)) ** 2).sum(axis=-1)
    prices = np.floor(255 * squares / (squares + 0.55**2))
    own = np.pad(prices[:, unpacked(layout)[0]], [(0, 0), (1, 1), (1, 1)], constant_values=255)
    near = [own[:, y : y + 8, x : x + 8] + 40 * (abs(y - 1) + abs(x - 1)) for y in range(3) for x in range(3)]
    costs = np.minimum(np.min(near, axis=0).reshape(-1, 64), prices.min(axis=1, keepdims=True) + 150)
    return np.average(costs, weights=amounts) / 255


@pytest.mark.parametrize("size", [(1, 1), (1, 128), (3, 5), (7, 9), (8, 8), (32, 48), (39, 39)])
def test_each_cell_holds_its_commonest_region(kernels, size):
    labels, layout = np.random.default_rng(0).integers(0, 8, size, np.uint8), np.empty(24, np.uint8)
    kernels("layout").describe(labels, layout)
    rows, columns = ([slice(i * n // 8, max((i + 1) * n // 8, i * n // 8 + 1)) for i in range(8)] for n in size)
    expected = [[np.bincount(labels[row, column].ravel()).argmax() for column in columns] for row in rows]
    np.testing.assert_array_equal(unpacked(layout)[0], expected)


@pytest.mark.parametrize("count", [0, 1, 33])
@pytest.mark.parametrize("n_paints", [1, 3, 8])
def test_costs_match_numpy_on_any_bytes(kernels, count, n_paints):
    rng = np.random.default_rng(count)
    paints, amounts = rng.integers(0, 256, (n_paints, 3), np.uint8), rng.integers(0, 400, (n_paints, 64), np.int16)
    regions, layouts = (rng.integers(0, 256, (count, width), np.uint8) for width in (REGIONS.width, 24))
    out = np.empty(count, np.float32)
    kernels("layout").scan(paints, amounts, regions, layouts, out)
    expected = [reference_cost(paints, amounts, *records) for records in zip(regions, layouts, strict=True)]
    np.testing.assert_allclose(out, expected, atol=1e-6)


def test_buffers_of_the_wrong_size_are_refused(kernels):
    paints, amounts, out = np.zeros((1, 3), np.uint8), np.zeros((1, 64), np.int16), np.empty(2, np.float32)
    with pytest.raises(ValueError, match="layouts must be 2 x 24"):
        kernels("layout").scan(
            paints, amounts, np.zeros((2, REGIONS.width), np.uint8), np.zeros((1, 24), np.uint8), out
        )
