"""Telling a drawn shape from a painting."""

import numpy as np
from PIL import Image, ImageFilter

from cbir.images import Picture
from cbir.methods.silhouette import silhouette
from cbir.methods.sketch.rooms import Mask, depth, enclosed
from cbir.records import Bytes

# A colour whose channels differ by less than this is a grey.
_LEAST_CHROMA = 32
# The contrast with the paper that makes a grey ink, where a fainter one is paint.
_INK_CONTRAST = 160
# Widths of strokes, as shares of the page's longer side. A marker's must enclose paper to be an outline.
_WIDEST_PEN = 0.03
_WIDEST_MARKER = 0.08
# Coloured strokes that cover more of the paper round them than this are hatching.
_DENSEST_OUTLINE = 0.4


def drawn_shape(pixels: Bytes) -> Picture | None:
    """The silhouette that a drawing outlines or fills with ink, black on white, or None if the drawing is paint."""
    found = silhouette(_picture(pixels))
    ink = found.contrast >= found.threshold
    if ink.all() or not _is_grey(pixels[~ink]):
        return None
    # The mean depth of a stroke's pixels is about a quarter of its width, plus half a pixel.
    width = (4 * depth(np.pad(ink, 1)).sum() / ink.sum() - 2) / max(ink.shape)
    is_grey = _is_grey(pixels[ink])
    is_solid_ink = is_grey and found.plainness > 0 and found.contrast[ink].mean() >= _INK_CONTRAST
    is_line = width <= _WIDEST_MARKER and (is_grey or (_is_one_hue(pixels[ink]) and not _is_hatching(ink)))
    if not (is_solid_ink or is_line):
        return None

    figure = enclosed(ink) | ink
    if not is_solid_ink and width > _WIDEST_PEN and figure.sum() < 1.5 * ink.sum():
        return None
    levels = np.where(np.pad(figure, 1), 0, 255).astype(np.uint8)
    return _picture(np.dstack([levels] * 3))


def _picture(pixels: Bytes) -> Picture:
    return Picture(pixels, (pixels.shape[1], pixels.shape[0]))


def _is_grey(colours: Bytes) -> bool:
    return bool(np.mean(np.ptp(colours, axis=1) < _LEAST_CHROMA) > 0.8)


def _is_one_hue(colours: Bytes) -> bool:
    hues = colours - colours.mean(axis=1, keepdims=True)
    return bool(np.linalg.norm(hues.sum(axis=0)) > 0.9 * np.linalg.norm(hues, axis=1).sum())


def _is_hatching(ink: Mask) -> bool:
    marks = Image.fromarray(ink).convert("L")
    reach = int(np.ptp(np.nonzero(ink), axis=1).max()) / 6
    return bool(np.asarray(marks.filter(ImageFilter.BoxBlur(reach)))[ink].mean() > 255 * _DENSEST_OUTLINE)
