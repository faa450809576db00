"""Fit the projection whose signs are a keypoint's code: python scripts/fit_copy_codes.py DATA/unlabelled

Patches at the same spot of a photo and of an edited copy say which differences are noise. The projections are the
directions with the most signal for their noise (a generalised eigenproblem), so bits are uncorrelated and the most
reliable come first. Even bits ignore mirroring and odd bits flip with it, so one XOR mirrors a code.
Raise the version of the column of points after a new fit.
"""

import io
import random
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.linalg import eigh, null_space

from cbir.images import read_picture
from cbir.methods.copy import keypoints

TABLE = Path(keypoints.__file__).with_name("projection.npy")


def matched_patches(path: Path, rng: random.Random) -> tuple[np.ndarray, np.ndarray]:
    """The patches of a photo, and those of the same keypoints in a cropped, stretched and recompressed copy."""
    photo = Image.open(path).convert("RGB")
    width, height = (round(side * rng.uniform(0.6, 0.9)) for side in photo.size)
    left, top = rng.randint(0, photo.width - width), rng.randint(0, photo.height - height)
    copy = photo.crop((left, top, left + width, top + height))
    copy = copy.resize((round(width * rng.uniform(0.88, 1.12)), height), Image.Resampling.BICUBIC)
    file = io.BytesIO()
    gamma = rng.uniform(0.7, 1.4)
    copy.point(lambda level: 255 * (level / 255) ** gamma).save(file, "JPEG", quality=rng.randint(25, 90))
    stored, query = (keypoints.luma(read_picture(source).pixels) for source in (photo, file.getvalue()))
    zoom = (width * height / (photo.width * photo.height)) ** 0.5 * rng.uniform(0.94, 1.06)
    points, patches = (found[: keypoints.WORDS_PER_RECORD] for found in keypoints.find_patches(stored, 1))
    their_points, their_patches = keypoints.find_patches(query, zoom)
    if not len(points) or not len(their_points):
        return patches[:0], patches[:0]

    here = points[:, :2] / stored.shape[::-1] * photo.size
    there = their_points[:, :2] / query.shape[::-1] * (width, height) + (left, top)
    distances = np.linalg.norm(here[:, None] - there, axis=2) / (photo.width * photo.height) ** 0.5
    nearest = distances.argmin(axis=1)
    turns = np.angle((points[:, 2] + 1j * points[:, 3]) / (their_points[nearest, 2] + 1j * their_points[nearest, 3]))
    same = (distances.min(axis=1) < 0.012) & (np.abs(turns) < 0.3)
    return patches[same], their_patches[nearest[same]]


def normalised(patches: np.ndarray) -> np.ndarray:
    patches = patches - patches.mean(axis=1, keepdims=True, dtype=float)
    return patches / np.linalg.norm(patches, axis=1, keepdims=True)


def fit(patches: np.ndarray, twins: np.ndarray, parity: int) -> np.ndarray:
    """The 24 best projections that mirroring multiplies by `parity`. They ignore brightness and the mean patch."""
    mirror = np.eye(64).reshape(8, 8, 64)[::-1].reshape(64, 64)
    mean = patches.mean(axis=0)
    basis = null_space(np.vstack([mirror - parity * np.eye(64), np.ones(64), mean + mirror @ mean]))
    signal, noise = patches @ basis, (patches - twins) @ basis
    _, directions = eigh(signal.T @ signal, noise.T @ noise)
    # eigh gives each direction unit noise, so a projection's magnitude says how reliable its sign is.
    return basis @ directions[:, ::-1][:, :24]


def main() -> None:
    rng = random.Random(0)
    pairs = [matched_patches(path, rng) for path in sorted(Path(sys.argv[1]).glob("*.jpg"))]
    patches, twins = (normalised(np.concatenate(side)) for side in zip(*pairs, strict=True))
    table = np.stack([fit(patches, twins, 1), fit(patches, twins, -1)], axis=2).reshape(64, 48)
    np.save(TABLE, np.rint(table * 32767 / np.abs(table).max()).astype(np.int16))
    errors = ((patches @ table > 0) != (twins @ table > 0)).mean(axis=0)
    print(f"{len(patches)} pairs; share of them in which each bit differs:", errors.round(2))


if __name__ == "__main__":
    main()
