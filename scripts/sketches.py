"""Measure `method="sketch"` on drawings that are made from labelled pictures: python scripts/sketches.py DATA"""

import argparse
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.measure import find_contours

import cbir
from cbir.evaluation.labels import read_labels

Curve = NDArray[np.complex128]

CANVAS = 480
POINTS = 400
FOLDS = 10
# How far the hand strays, as a share of the drawing's size; the number of gaps; and each one's share of the outline.
HANDS = {"steady, no gaps": (0.005, 0, 0.0), "rough, 4 gaps": (0.012, 4, 0.015), "very rough, 8 gaps": (0.02, 8, 0.02)}


def traced(path: Path) -> Curve:
    """Evenly spaced points round a silhouette, centred and one unit across."""
    light = np.asarray(Image.open(path).convert("L")) > 127
    is_backdrop_light = light[[0, 0, -1, -1], [0, -1, 0, -1]].mean() > 0.5
    points = max(find_contours(np.pad(light != is_backdrop_light, 1), 0.5), key=len) @ [1j, 1]
    along = np.r_[0, np.abs(np.diff(points)).cumsum()]
    points = np.interp(np.linspace(0, along[-1], POINTS, endpoint=False), along, points)
    middle = (points.real.min() + points.real.max() + 1j * (points.imag.min() + points.imag.max())) / 2
    return (points - middle) / max(np.ptp(points.real), np.ptp(points.imag))


def outline(curve: Curve, rng: np.random.Generator, stray: float, n_gaps: int, gap: float) -> Image.Image:
    """The curve in pen, stretched by up to a tenth, tilted, and with a slow wander and a quick tremor."""

    def wobble(smoothness: float) -> Curve:
        noise = ndimage.gaussian_filter1d(rng.normal(size=(POINTS, 2)), smoothness, axis=0, mode="wrap")
        return noise / noise.std() @ [1, 1j]

    curve = curve.real * rng.uniform(0.9, 1.1) + 1j * curve.imag + stray * (wobble(16) + wobble(2) / 4)
    curve = CANVAS * (curve * rng.uniform(0.55, 0.75) * np.exp(1j * rng.normal(0, 0.2)) + 0.5 + 0.5j)
    is_drawn = np.ones(POINTS, bool)
    for start in rng.integers(POINTS, size=n_gaps):
        is_drawn[np.arange(start, start + round(gap * POINTS)) % POINTS] = False

    image = Image.new("RGB", (CANVAS, CANVAS), "white")
    draw, radius, ink = ImageDraw.Draw(image), rng.integers(1, 5), rng.choice(["black", "#333333", "navy", "crimson"])
    for a, b in zip(curve[is_drawn], np.roll(curve, -1)[is_drawn], strict=True):
        draw.line([a.real, a.imag, b.real, b.imag], ink, 2 * radius)
        draw.circle((a.real, a.imag), radius - 0.5, ink)
    return image


def blobs(path: Path, rng: np.random.Generator, count: int) -> Image.Image:
    """Discs of a photo's colours, each rounded to one of 216 and put down a little out of place."""
    photo = Image.open(path).convert("RGB")
    image = Image.new("RGB", photo.size, "white")
    for centre in rng.uniform(0.15, 0.85, (count, 2)):
        patch = np.asarray(photo.crop((*(centre - 0.08) * photo.size, *(centre + 0.08) * photo.size)))
        colour = np.rint(np.median(patch, axis=(0, 1)) / 51).astype(int) * 51
        place = (centre + rng.normal(0, 0.05, 2)) * photo.size
        ImageDraw.Draw(image).circle(place.tolist(), 0.1 * max(photo.size), tuple(colour.tolist()))
    return image


def labels_of(folder: Path) -> dict[str, str]:
    return {str(path): label for path, label in sorted(read_labels(folder)[0].items())}


def score_outlines(folder: Path) -> Iterator[tuple[str, float]]:
    """How often the first hit is of the right class. Each tenth of the shapes is drawn while the rest are indexed."""
    labels = labels_of(folder)
    right: dict[str, list[bool]] = {hand: [] for hand in HANDS}
    rng, index = np.random.default_rng(0), cbir.Index()
    index.add_many(labels, labels)
    for fold in range(FOLDS):
        absent = list(labels)[fold::FOLDS]
        index.remove(*absent)
        for path in absent:
            curve = traced(Path(path))
            for hand, faults in HANDS.items():
                [hit] = index.query(outline(curve, rng, *faults), k=1, method="sketch")
                right[hand].append(labels[hit.id] == labels[path])
        index.add_many(absent, absent)
    for hand, answers in right.items():
        yield f"Outline, {hand}: right class first", float(np.mean(answers))


def score_blobs(folder: Path) -> Iterator[tuple[str, float]]:
    """How often a painting of every other photo finds that photo among its first ten hits."""
    paths, rng, index = list(labels_of(folder)), np.random.default_rng(0), cbir.Index()
    index.add_many(paths, paths)
    for count in 3, 6:
        answers = {path: index.query(blobs(Path(path), rng, count), method="sketch") for path in paths[::2]}
        found = [any(hit.id == path for hit in hits) for path, hits in answers.items()]
        yield f"{count} blobs: the photo in the first 10 of {len(paths):,}", float(np.mean(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mpeg7 and wang")
    data = parser.parse_args().data
    for name, share in chain(score_outlines(data / "mpeg7"), score_blobs(data / "wang")):
        print(f"| {name} | {share:.1%} |", flush=True)
