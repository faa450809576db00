"""Fit the projections that shorten the default method's histograms, and write the table that the package ships.

    python scripts/fit_appearance.py FOLDER

FOLDER holds unlabelled pictures; the shipped table comes from the 1,400 of `unlabelled`. Each is seen in several
views: cropped, relit, mirrored. How the histograms vary among the views of one picture is what should not matter, so
they are whitened by that covariance, and the directions in which pictures then differ most are kept. This is linear
discriminant analysis with each picture as a class of its own. Raise `VECTOR`'s version after a new fit.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from cbir.images import read_picture
from cbir.methods.auto.appearance import CUE_BINS, TABLE, appearance
from cbir.methods.auto.vector import CUES
from cbir_core import appearance as kernel

BINS, HISTOGRAMS = kernel.BINS, kernel.HISTOGRAMS

Matrix = NDArray[np.float64]


class Recipe(NamedTuple):
    """`spreads` weighs the histograms. `shrinkage` tempers the whitening, and `flattening` evens out the kept axes."""

    spreads: dict[str, float]
    shrinkage: float
    flattening: float


RECIPES = {
    "colour": Recipe({"colours": 1, "bands": 0.4}, shrinkage=3, flattening=0.15),
    "texture": Recipe(
        {"contrasts": 0.5, "fine patterns": 1, "coarse patterns": 1, "columns": 1}, shrinkage=0.2, flattening=0.1
    ),
}
# Beyond this many principal axes the views are too few to estimate a covariance.
PRINCIPAL_AXES = 400


def cropped(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    side, stretch = np.sqrt(rng.uniform(0.4, 0.8)), np.exp(rng.uniform(-0.2, 0.2))
    size = np.minimum([side * stretch, side / stretch], 1) * image.size
    corner = rng.uniform(0, image.size - size)
    return image.crop((*corner, *(corner + size)))


def relit(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    gains, gamma = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.04, (3, 1))), np.exp(rng.normal(0, 0.15))
    return image.point(np.minimum(255 * gains * np.linspace(0, 1, 256) ** gamma, 255).astype(int).ravel().tolist())


def views(image: Image.Image, rng: np.random.Generator) -> list[Image.Image]:
    return [image, cropped(image, rng), relit(image, rng), ImageOps.mirror(image)]


def measure(folder: Path) -> Matrix:
    """Histograms as pictures x views x bins."""
    rng = np.random.default_rng(0)
    images = (Image.open(path).convert("RGB") for path in sorted(folder.glob("*.jpg")))
    return np.array(
        [[appearance(read_picture(view).pixels).histograms for view in views(image, rng)] for image in images], float
    )


def principal_axes(samples: Matrix) -> tuple[Matrix, Matrix]:
    """The variances of centred samples and their axes as columns, largest first and with a definite sign."""
    rows = samples.reshape(-1, samples.shape[-1])
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return variances[::-1], axes[:, ::-1]


def discriminant_axes(samples: Matrix, count: int, recipe: Recipe) -> Matrix:
    basis = principal_axes(samples)[1][:, :PRINCIPAL_AXES]
    reduced = samples @ basis
    within, axes = principal_axes(reduced - reduced.mean(axis=1, keepdims=True))
    whitening = axes / np.sqrt(within + recipe.shrinkage * within[:50].mean())
    total, axes = principal_axes(reduced @ whitening)
    return basis @ whitening @ (axes[:, :count] / total[:count] ** recipe.flattening)


def fit(histograms: Matrix, recipes: dict[str, Recipe] = RECIPES) -> dict[str, NDArray[np.generic]]:
    mean, variance = histograms.mean(axis=(0, 1)), histograms.var(axis=(0, 1))
    table: dict[str, NDArray[np.generic]] = {}
    for cue, recipe in recipes.items():
        bins, gains = CUE_BINS[cue], np.zeros(BINS)
        for name, spread in recipe.spreads.items():
            gains[HISTOGRAMS[name]] = spread / np.sqrt(variance[HISTOGRAMS[name]].sum())
        samples = (histograms[..., bins] - mean[bins]) * gains[bins]
        axes = discriminant_axes(samples, CUES[cue].stop - CUES[cue].start, recipe).T * gains[bins]
        axes = np.rint(axes * 127 / np.abs(axes).max())
        table[f"{cue}_axes"] = np.ascontiguousarray(axes, np.int8)
        table[f"{cue}_centre"] = np.rint(axes @ mean[bins])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=TABLE)
    arguments = parser.parse_args()
    np.savez(arguments.out, allow_pickle=False, **fit(measure(arguments.folder)))


if __name__ == "__main__":
    main()
