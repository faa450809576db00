"""Random kinds of shape, and varied drawings of each: what the outline cue's projection is fitted on.

A kind is a function that gives a new specimen at each call, as polygons of complex corners about the origin.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Polygon = NDArray[np.complex128]
Kind = Callable[[], list[Polygon]]

SIDE = 156
CIRCLE = np.exp(2j * np.pi * np.arange(240) / 240)


def creature(rng: Generator) -> Kind:
    """A body with jointed limbs: animals, tools, letters."""
    n_limbs = rng.integers(1, 9)
    body = np.array([rng.uniform(0.3, 1), rng.uniform(0.1, 0.6)])
    roots = rng.uniform(0, 2 * np.pi, n_limbs)
    bends = rng.normal(0, 0.6, (n_limbs, 3))
    lengths = rng.uniform(0.08, 0.5, (n_limbs, 1)) * np.ones(3)
    widths = rng.uniform(0.03, 0.22, (n_limbs, 1)) * np.exp(rng.normal(0, 0.35, (n_limbs, 4)))

    def specimen() -> list[Polygon]:
        a, b = _varied(rng, body, 0.1)
        parts = [a * CIRCLE.real + 1j * b * CIRCLE.imag]
        for root, bend, length, width in zip(roots + rng.normal(0, 0.08, n_limbs), bends, lengths, widths, strict=True):
            headings = np.exp(1j * (root + np.cumsum(bend + rng.normal(0, 0.2, 3))))
            start = 0.85 * (a * np.cos(root) + 1j * b * np.sin(root))
            joints = start + np.cumsum(np.r_[0, headings * _varied(rng, length, 0.15)])
            radii = _varied(rng, width, 0.15)
            for i, heading in enumerate(headings):
                is_ahead = (CIRCLE[::10] / heading).real > 0
                parts.append(joints[i + is_ahead] + radii[i + is_ahead] * CIRCLE[::10])
        return parts

    return specimen


def rosette(rng: Generator) -> Kind:
    """A regular polygon, star or flower."""
    n_points, depth, bulge = rng.integers(3, 13), rng.uniform(0.1, 1.2), np.exp(rng.normal(0, 0.5))

    def specimen() -> list[Polygon]:
        wave = abs(np.sin(n_points * np.angle(CIRCLE) / 2)) ** _varied(rng, bulge, 0.4)
        return [CIRCLE * np.exp(-_varied(rng, depth, 0.3) * wave)]

    return specimen


def spindle(rng: Generator) -> Kind:
    """A profile mirrored about an axis: leaves, vases, fish."""
    n_knots = rng.integers(3, 10)
    widths = np.exp(rng.uniform(-2.3, -0.3) + rng.normal(0, rng.uniform(0.1, 0.7), n_knots))
    places, bluntness = np.sort(rng.uniform(-1, 1, n_knots)), rng.uniform(0.05, 0.8)

    def specimen() -> list[Polygon]:
        profile = np.interp(CIRCLE.real, np.sort(places + rng.normal(0, 0.04, n_knots)), _varied(rng, widths, 0.08))
        return [CIRCLE.real + 1j * np.sign(CIRCLE.imag) * abs(CIRCLE.imag) ** (2 * bluntness) * profile]

    return specimen


def patch(rng: Generator) -> Kind:
    """An irregular polygon."""
    n_corners = rng.integers(4, 16)
    corners = np.exp(rng.normal(0, 0.35, n_corners) + 1j * np.sort(rng.uniform(0, 2 * np.pi, n_corners)))

    def specimen() -> list[Polygon]:
        moved = corners + rng.normal(0, 0.05, (n_corners, 2)) @ [1, 1j]
        return [np.interp(np.arange(0, n_corners, 0.1), np.arange(n_corners), moved, period=n_corners)]

    return specimen


FAMILIES = (creature, creature, rosette, spindle, spindle, patch)


def draw(rng: Generator, parts: list[Polygon]) -> NDArray[np.uint8]:
    """A specimen, white on black: bent, stretched, turned and scaled, and at times frayed or cracked."""
    z = np.concatenate(parts)
    z = (z - z.mean()) / abs(z - z.mean()).max()
    fraying = 0.012 * (rng.random() < 0.25)
    for frequency, amplitude in [(1.5, 0.05)] * 3 + [(4, 0.012)] * 3 + [(25, fraying)] * 3:
        across = (z * frequency * _direction(rng)).real
        z = z + amplitude * rng.normal() * _direction(rng) * np.sin(across + rng.uniform(0, 2 * np.pi))
    z = (z + rng.normal(0, 0.06) * _direction(rng) * z.conj()) * _direction(rng)
    z = z / abs(z).max() * SIDE * rng.uniform(0.55, 0.98) + SIDE * (1 + 1j)

    image = Image.new("L", (2 * SIDE, 2 * SIDE))
    pen = ImageDraw.Draw(image)
    for part in np.split(z, np.cumsum([len(part) for part in parts[:-1]], dtype=int)):
        pen.polygon(part.view(float).tolist(), fill=255)
    for start in rng.choice(z, rng.integers(1, 5) * (rng.random() < 0.2)):
        end = start + (z.mean() - start) * rng.uniform(0.3, 0.9) * np.exp(1j * rng.normal(0, 0.4))
        pen.line([start.real, start.imag, end.real, end.imag], fill=0, width=int(rng.integers(3, 10)))
    return np.asarray(image.reduce(2).convert("RGB"))


def _varied(rng: Generator, values: NDArray[np.float64] | float, spread: float) -> NDArray[np.float64]:
    return values * np.exp(rng.normal(0, spread, np.shape(values)))


def _direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))
