"""Fit the projections that shorten the default method's histograms, and write the table that the package ships.

    python scripts/fit_appearance.py FOLDER

FOLDER holds unlabelled JPEGs; the shipped table comes from the 1,400 of `unlabelled`. Each is seen in several views:
cropped, relit, shrunk and so on. How the histograms differ between a picture and its views is what should not matter,
so they are whitened by that covariance, and the directions in which pictures then differ most are kept. This is linear
discriminant analysis with each picture as a class of its own. Raise `VECTOR`'s version after a new fit.
"""

import argparse
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageOps

from cbir.images import read_picture
from cbir.methods.auto.appearance import CUE_BINS, TABLE, appearance
from cbir.methods.auto.vector import CUES
from cbir_core import appearance as kernel

BINS, HISTOGRAMS = kernel.BINS, kernel.HISTOGRAMS

Matrix = NDArray[np.float64]


class Recipe(NamedTuple):
    """`spreads` weighs the histograms, and `shrinkage` tempers the whitening."""

    spreads: dict[str, float]
    shrinkage: float


RECIPES = {
    "colour": Recipe({"colours": 1, "bands": 0.4}, shrinkage=0.04),
    "texture": Recipe({"contrasts": 0.3, "fine patterns": 1, "coarse patterns": 1, "columns": 1.2}, shrinkage=0.02),
}
# Beyond this many principal axes the views are too few to estimate a covariance.
PRINCIPAL_AXES = 500
# Each kept axis is divided by this power of its variance, so that the first few do not decide alone.
FLATTENING = 0.08


def cropped(image: Image.Image, rng: Generator) -> Image.Image:
    side, stretch = np.sqrt(rng.uniform(0.4, 0.8)), np.exp(rng.uniform(-0.2, 0.2))
    size = np.minimum([side * stretch, side / stretch], 1) * image.size
    corner = rng.uniform(0, image.size - size)
    return image.crop((*corner, *(corner + size)))


def relit(image: Image.Image, rng: Generator) -> Image.Image:
    gains, gamma = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.04, (3, 1))), np.exp(rng.normal(0, 0.15))
    return image.point(np.minimum(255 * gains * np.linspace(0, 1, 256) ** gamma, 255).astype(int).ravel().tolist())


def tilted(image: Image.Image, rng: Generator) -> Image.Image:
    return ImageOps.crop(image.rotate(rng.uniform(-20, 20), Image.Resampling.BICUBIC), min(image.size) // 8)


def thumbnail(image: Image.Image, rng: Generator) -> Image.Image:
    side, file = int(rng.integers(64, 160)), io.BytesIO()
    ImageOps.contain(image, (side, side)).save(file, "JPEG", quality=int(rng.integers(50, 95)))
    return Image.open(file)


# Each view, and how much it matters that the vector should ignore it.
VIEWS: list[tuple[Callable[[Image.Image, Generator], Image.Image], float]] = [
    (thumbnail, 3),
    (relit, 2),
    (cropped, 1.5),
    (tilted, 1),
    (lambda image, _: ImageOps.mirror(image), 1),
    (lambda image, _: image.rotate(90, expand=True), 0.4),
    (lambda image, _: image.convert("P"), 0.3),
]


def poster(image: Image.Image, rng: Generator) -> Image.Image:
    """The picture in two random inks. Photos alone would leave the vector blind to the vivid colours of graphics."""
    inks = np.rint(255 * rng.beta(0.5, 0.5, (2, 3))).astype(int).tolist()
    return ImageOps.colorize(image.convert("L"), *map(tuple, inks), blackpoint=96, whitepoint=160)


def pictures(folder: Path, rng: Generator) -> Iterator[Image.Image]:
    for number, path in enumerate(sorted(folder.glob("*.jpg"))):
        with Image.open(path) as file:
            image = file.convert("RGB")
        yield image
        if number % 3 == 0:
            yield poster(image, rng)


def measure(folder: Path) -> Matrix:
    """Histograms as pictures x views x bins. The first view is the picture itself."""
    rng = np.random.default_rng(0)
    rows = ([image, *(view(image, rng) for view, _ in VIEWS)] for image in pictures(folder, rng))
    return np.array([[appearance(read_picture(view)).histograms for view in row] for row in rows], float)


def principal_axes(samples: Matrix) -> tuple[Matrix, Matrix]:
    """The variances of centred samples and their axes as columns, largest first and with a definite sign."""
    rows = samples.reshape(-1, samples.shape[-1])
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return variances[::-1], axes[:, ::-1]


def discriminant_axes(samples: Matrix, count: int, shrinkage: float) -> Matrix:
    basis = principal_axes(samples)[1][:, :PRINCIPAL_AXES]
    reduced = samples @ basis
    changes = (reduced[:, 1:] - reduced[:, :1]) * np.sqrt([[weight] for _, weight in VIEWS])
    within, axes = principal_axes(changes)
    whitening = axes / np.sqrt(within + shrinkage * within[:50].mean())
    total, axes = principal_axes(reduced @ whitening)
    return basis @ whitening @ (axes[:, :count] / total[:count] ** FLATTENING)


def fit(histograms: Matrix, recipes: dict[str, Recipe] = RECIPES) -> dict[str, NDArray[np.generic]]:
    mean, variance = histograms.mean(axis=(0, 1)), histograms.var(axis=(0, 1))
    table: dict[str, NDArray[np.generic]] = {}
    for cue, recipe in recipes.items():
        bins, gains = CUE_BINS[cue], np.zeros(BINS)
        for name, spread in recipe.spreads.items():
            gains[HISTOGRAMS[name]] = spread / np.sqrt(variance[HISTOGRAMS[name]].sum())
        samples = (histograms[..., bins] - mean[bins]) * gains[bins]
        axes = discriminant_axes(samples, CUES[cue].stop - CUES[cue].start, recipe.shrinkage).T * gains[bins]
        axes = np.rint(axes * 127 / np.abs(axes).max())
        table[f"{cue}_axes"] = np.ascontiguousarray(axes, np.int8)
        table[f"{cue}_centre"] = np.rint(axes @ mean[bins])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=TABLE)
    arguments = parser.parse_args()
    table = fit(measure(arguments.folder))
    with arguments.out.open("wb") as file:
        for cue in CUE_BINS:
            np.save(file, table[f"{cue}_axes"])
            np.save(file, table[f"{cue}_centre"])


if __name__ == "__main__":
    main()
