"""The drawings: regions with their radar polygons, traced contours, and the overlap of copies. None holds text."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from cbir.explanation.findings import Points, Size
from cbir.methods.segmentation import Segmentation
from cbir.records import Bytes

PANEL = (720, 540)
TILE = (240, 180)
QUERY_INK, MATCH_INK = "#ff6a3d", "#2f7bff"

_OVERSAMPLING = 2  # Pillow's lines have hard edges.
_LIGHT_CHEQUERS, _DARK_CHEQUERS, _CHEQUER_SIDE = (240, 228), (58, 70), 10


class Canvas:
    """A picture fitted into `bounds`, to draw on in the coordinates of its original, which has `size`."""

    def __init__(self, size: Size, bounds: Size = PANEL) -> None:
        scale = min(bounds[0] / size[0], bounds[1] / size[1])
        width, height = (_OVERSAMPLING * max(1, round(side * scale)) for side in size)
        self.image = Image.new("RGB", (width, height), "white")
        self.scale = np.divide(self.image.size, size)

    def show(self, pixels: Bytes, resample: Image.Resampling = Image.Resampling.BICUBIC) -> "Canvas":
        self.image = Image.fromarray(pixels).resize(self.image.size, resample)
        return self

    def outline(self, points: ArrayLike, ink: str, width: float) -> "Canvas":
        """A closed line, cased in white so that it shows on any colour."""
        path = self._path(points)
        for colour, breadth in ("white", 1.6 * width), (ink, width):
            ImageDraw.Draw(self.image).line(path + path[:2], colour, round(breadth * _OVERSAMPLING), joint="curve")
        return self

    def dot(self, centre: tuple[float, float], ink: str, radius: float) -> "Canvas":
        ImageDraw.Draw(self.image).circle(self._path([centre])[0], radius * _OVERSAMPLING, ink, "white", _OVERSAMPLING)
        return self

    def dim_outside(self, points: ArrayLike) -> "Canvas":
        veil = Image.new("L", self.image.size, 150)
        ImageDraw.Draw(veil).polygon(self._path(points), 0)
        self.image.paste("#14161a", mask=veil)
        return self

    def finished(self) -> Image.Image:
        return self.image.reduce(_OVERSAMPLING)

    def _path(self, points: ArrayLike) -> list[tuple[float, float]]:
        return list(map(tuple, (np.asarray(points) * self.scale).tolist()))


def picture(pixels: Bytes, size: Size) -> Image.Image:
    return Canvas(size).show(pixels).finished()


def region_map(segmentation: Segmentation) -> Image.Image:
    """Every block in its region's colour."""
    colours = np.array([region.colour for region in segmentation.regions], np.uint8)
    canvas = Canvas(segmentation.size)
    return canvas.show(colours[_labels_on(canvas, segmentation)]).finished()


def region(segmentation: Segmentation, position: int, ink: str) -> Image.Image:
    """One region on chequers, with its centroid and radar polygon."""
    canvas, shown = Canvas(segmentation.size, TILE), segmentation.regions[position]
    labels = _labels_on(canvas, segmentation)
    rows, columns = np.indices(labels.shape) // (_CHEQUER_SIDE * _OVERSAMPLING)
    greys = np.array(_DARK_CHEQUERS if sum(shown.colour) > 3 * 170 else _LIGHT_CHEQUERS)[(rows + columns) % 2]
    pixels = np.where(labels[..., np.newaxis] == position, shown.colour, greys[..., np.newaxis]).astype(np.uint8)
    return canvas.show(pixels).outline(shown.polygon, ink, 2.5).dot(shown.centroid, ink, 6).finished()


def _labels_on(canvas: Canvas, segmentation: Segmentation) -> Bytes:
    labels = Image.fromarray(segmentation.labels)
    across, down = np.minimum(np.divide(segmentation.size, segmentation.block_size), labels.size)
    return np.asarray(labels.resize(canvas.image.size, Image.Resampling.NEAREST, (0, 0, across, down)))


def contour(pixels: Bytes, size: Size, points: Points, ink: str) -> Image.Image:
    return Canvas(size).show(pixels).outline(points, ink, 5).finished()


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
    side = min(PANEL)
    points = (points - (low + high) / 2) * 0.88 * side / ((high - low).max() or 1) + side / 2
    return Canvas((side, side)).outline(points[1], MATCH_INK, 5).outline(points[0], QUERY_INK, 5).finished()


def overlap(pictures: tuple[Bytes, Bytes], sizes: tuple[Size, Size], corners: ArrayLike) -> list[Image.Image]:
    """Each picture with the part that both show picked out, then the first laid over the second.

    `corners` are where the first's corners fall in the second, clockwise from its top left.
    """
    first, second = (Canvas(size).show(pixels) for pixels, size in zip(pictures, sizes, strict=True))
    corners = np.asarray(corners)
    to_first = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), _frame(sizes[0]), rcond=None)[0]

    between_canvases = to_first * first.scale / np.append(second.scale, 1)[:, np.newaxis]
    laid = first.image.convert("RGBA").transform(
        second.image.size, Image.Transform.AFFINE, between_canvases.T.ravel().tolist(), Image.Resampling.BILINEAR
    )
    together = Canvas(sizes[1]).show(pictures[1]).dim_outside(corners)
    together.image.paste(laid, mask=laid)

    second_in_first = np.column_stack([_frame(sizes[1]), np.ones(4)]) @ to_first
    return [
        first.dim_outside(second_in_first).outline(second_in_first, MATCH_INK, 4).finished(),
        second.dim_outside(corners).outline(corners, QUERY_INK, 4).finished(),
        together.finished(),
    ]


def _frame(size: Size) -> Points:
    return np.array([(0, 0), (size[0], 0), size, (0, size[1])], float)
