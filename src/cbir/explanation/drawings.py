"""The drawings: regions with their radar polygons, traced contours, and the overlap of copies. None holds text."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from cbir.explanation.findings import Points, Size
from cbir.methods.segmentation import Segmentation
from cbir.records import Bytes

PANEL = (720, 540)
TILE = (240, 180)
QUERY_INK, MATCH_INK = "#ff6a3d", "#2f7bff"

_OVERSAMPLING = 2
_LIGHT_CHEQUERS = (240, 240, 243), (227, 228, 232)
_DARK_CHEQUERS = (56, 58, 64), (68, 70, 77)
_CHEQUER_SIDE = 10


def fitted(size: Size, bounds: Size = PANEL) -> Size:
    scale = min(bounds[0] / size[0], bounds[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


class Canvas:
    """An `image` to draw on in the coordinates of its original, which has `size`."""

    def __init__(self, image: Image.Image, size: Size) -> None:
        self.image = image
        self.scale = np.divide(image.size, size)

    def line(self, points: ArrayLike, ink: str, width: float) -> "Canvas":
        """A closed line."""
        path = self._path(points)
        with self._stencil(ink) as draw:
            draw.line(path + path[:2], 255, round(width * _OVERSAMPLING), joint="curve")
        return self

    def outline(self, points: ArrayLike, ink: str, width: float) -> "Canvas":
        """A line cased in white, which shows on any colour."""
        return self.line(points, "white", 1.6 * width).line(points, ink, width)

    def dot(self, centre: tuple[float, float], ink: str, radius: float) -> "Canvas":
        with self._stencil(ink) as draw:
            draw.circle(self._path([centre])[0], radius * _OVERSAMPLING, 255)
        return self

    def dim_outside(self, points: ArrayLike) -> "Canvas":
        with self._stencil("#14161a", opacity=150) as draw:
            draw.polygon(self._path(points), 0)
        return self

    @contextmanager
    def _stencil(self, ink: str, opacity: int = 0) -> Iterator[ImageDraw.ImageDraw]:
        """Pillow's shapes have hard edges, so they are cut in a larger mask, through which the ink is then laid."""
        mask = Image.new("L", (self.image.width * _OVERSAMPLING, self.image.height * _OVERSAMPLING), opacity)
        yield ImageDraw.Draw(mask)
        self.image.paste(ink, mask=mask.reduce(_OVERSAMPLING))

    def _path(self, points: ArrayLike) -> list[tuple[float, float]]:
        return list(map(tuple, (np.asarray(points) * self.scale * _OVERSAMPLING).tolist()))


def picture(pixels: Bytes, size: Size) -> Image.Image:
    return Image.fromarray(pixels).resize(fitted(size))


def region_map(segmentation: Segmentation) -> Image.Image:
    """Every block in its region's colour."""
    colours = np.array([region.colour for region in segmentation.regions], np.uint8)
    return Image.fromarray(colours[_labels(segmentation, fitted(segmentation.size))])


def region(segmentation: Segmentation, position: int, ink: str) -> Image.Image:
    """One region on chequers, with its centroid and radar polygon."""
    shown, labels = segmentation.regions[position], _labels(segmentation, fitted(segmentation.size, TILE))
    rows, columns = (np.arange(side) // _CHEQUER_SIDE % 2 == 1 for side in labels.shape)
    chequers = _DARK_CHEQUERS if sum(shown.colour) > 3 * 170 else _LIGHT_CHEQUERS
    palette = np.array([*chequers, shown.colour], np.uint8)
    pixels = palette.take(np.where(labels == position, 2, rows[:, np.newaxis] ^ columns), axis=0)
    canvas = Canvas(Image.fromarray(pixels), segmentation.size)
    return canvas.outline(shown.polygon, ink, 2.5).dot(shown.centroid, ink, 6).image


def _labels(segmentation: Segmentation, size: Size) -> Bytes:
    labels = Image.fromarray(segmentation.labels)
    across, down = np.minimum(np.divide(segmentation.size, segmentation.block_size), labels.size)
    return np.asarray(labels.resize(size, Image.Resampling.NEAREST, (0, 0, across, down)))


def contour(pixels: Bytes, size: Size, points: Points, ink: str) -> Image.Image:
    return Canvas(picture(pixels, size), size).outline(points, ink, 5).image


def contours_together(first: Points, second: Points) -> Image.Image:
    """Two contours of as many evenly spaced points, the second moved, scaled, turned or mirrored onto the first."""
    target, moving = (points @ [1, 1j] for points in (first, second))
    target, moving = ((z - z.mean()) / (z.std() or 1) for z in (target, moving))
    # The correlation with every starting point at once: its size is the fit, and its angle the turn.
    candidates = np.array([moving, moving[::-1].conj()])
    fits = np.fft.ifft(np.fft.fft(target) * np.fft.fft(candidates).conj())
    mirror, start = np.unravel_index(np.abs(fits).argmax(), fits.shape)
    both = np.array([target, candidates[mirror] * np.exp(1j * np.angle(fits[mirror, start]))])

    points = np.stack([both.real, both.imag], axis=-1)
    low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
    scale = 0.88 / (((high - low) / PANEL).max() or 1)
    points = (points - (low + high) / 2) * scale + np.divide(PANEL, 2)
    canvas = Canvas(Image.new("RGB", PANEL, "white"), PANEL)
    return canvas.line(points[1], MATCH_INK, 9).line(points[0], QUERY_INK, 4).image


def overlap(pictures: tuple[Bytes, Bytes], sizes: tuple[Size, Size], corners: ArrayLike) -> list[Image.Image]:
    """Each picture with the part that both show picked out, then the first laid over the second.

    `corners` are where the first's corners fall in the second, clockwise from its top left.
    """
    first, second = (Canvas(picture(pixels, size), size) for pixels, size in zip(pictures, sizes, strict=True))
    corners = np.asarray(corners)
    to_first = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), _frame(sizes[0]), rcond=None)[0]

    between_canvases = to_first * first.scale / np.append(second.scale, 1)[:, np.newaxis]
    laid = first.image.convert("RGBA").transform(
        second.image.size, Image.Transform.AFFINE, between_canvases.T.ravel().tolist(), Image.Resampling.BILINEAR
    )
    together = Canvas(second.image.copy(), sizes[1]).dim_outside(corners)
    together.image.paste(laid, mask=laid)

    second_in_first = np.column_stack([_frame(sizes[1]), np.ones(4)]) @ to_first
    return [
        first.dim_outside(second_in_first).outline(second_in_first, MATCH_INK, 4).image,
        second.dim_outside(corners).outline(corners, QUERY_INK, 4).image,
        together.image,
    ]


def _frame(size: Size) -> Points:
    return np.array([(0, 0), (size[0], 0), size, (0, size[1])], float)
