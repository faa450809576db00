"""Fit the outline vector's projection on drawn shapes, and write it into the package.

    python scripts/fit_outline.py

This is linear discriminant analysis: it keeps the directions in which kinds of shape differ most, measured against
how much the drawings of one kind vary.
"""

from pathlib import Path

import numpy as np
from drawn_shapes import FAMILIES, SIDE, draw
from numpy.typing import NDArray
from scipy.linalg import eigh

from cbir.images import Picture
from cbir.methods.outline import VECTOR_LENGTH, outline_features

TABLE = Path(__file__).parents[1] / "src/cbir/methods/outline_projection.npy"
KINDS = 2400
DRAWINGS = 6
# Real shapes vary in ways that the drawn ones do not, so every direction gets this share of the mean variation.
SHRINKAGE = 0.1
LARGEST_WEIGHT = 2047


def drawn_features() -> NDArray[np.float64]:
    """KINDS x DRAWINGS x features."""
    rng = np.random.default_rng(0)
    kinds = [FAMILIES[i % len(FAMILIES)](rng) for i in range(KINDS)]
    rows = [[outline_features(Picture(draw(rng, kind()), (SIDE, SIDE))) for _ in range(DRAWINGS)] for kind in kinds]
    return np.array(rows, np.float64)


def fit(features: NDArray[np.float64]) -> NDArray[np.int16]:
    n_features = features.shape[-1]
    total = np.cov(features.reshape(-1, n_features).T)
    within = np.cov((features - features.mean(axis=1, keepdims=True)).reshape(-1, n_features).T)
    within += SHRINKAGE * within.diagonal().mean() * np.eye(n_features)
    weights = eigh(total, within)[1].T[::-1][:VECTOR_LENGTH]
    weights *= np.sign(weights.sum(axis=1, keepdims=True))  # an eigenvector's sign is the library's whim
    weights *= LARGEST_WEIGHT / abs(weights).max()
    return np.ascontiguousarray(np.vstack([features.mean(axis=(0, 1)), weights]).round(), np.int16)


if __name__ == "__main__":
    np.save(TABLE, fit(drawn_features()))
