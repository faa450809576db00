"""Paper 2's features against Zernike moments, and what they add to the cost of a photo."""

import io
from collections.abc import Iterator
from pathlib import Path

import mahotas
import numpy as np
from PIL import Image

from benchmarks.timing import Comparison, decode_all, race
from cbir.images import Picture
from cbir.methods.shape import SHAPE
from cbir.records import Bytes


def run(data: Path) -> Iterator[Comparison]:
    objects = [np.asarray(Image.open(path)) for path in sorted((data / "coil100").glob("*__0.jpg"))[:20]]
    greys = [np.asarray(Image.fromarray(pixels).convert("L")) for pixels in objects]
    ours, theirs = race(
        lambda: [_describe(pixels) for pixels in objects],
        lambda: [mahotas.features.zernike_moments(grey, radius=64, degree=8) for grey in greys],
        per=len(objects),
    )
    work = "Segmentation, Fourier and Chebyshev features of a 128x128 picture"
    yield Comparison(work, "mahotas Zernike moments, degree 8", ours, theirs, faster=50)

    files = [path.read_bytes() for path in sorted((data / "wang").glob("*.jpg"))[::5]]
    photos = [np.asarray(Image.open(io.BytesIO(file)).reduce(2)) for file in files]
    ours, theirs = race(
        lambda: [_describe(pixels) for pixels in photos],
        lambda: decode_all(files),
        per=len(files),
    )
    yield Comparison("The same features of a 384x256 photo", "Pillow's decode", ours, theirs)


def _describe(pixels: Bytes) -> Bytes:
    return SHAPE.describe(Picture(pixels, (pixels.shape[1], pixels.shape[0])))
