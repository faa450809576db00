"""Shapes that tests draw for themselves."""

import numpy as np
from PIL import Image, ImageDraw

from cbir.images import Picture


def blob(seed):
    """The corners of a lobed shape within the unit disc, as complex numbers. Different seeds give unlike ones."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    lobes = rng.choice(np.arange(2, 9), 3, replace=False)
    radii = np.exp(sum(rng.uniform(0.1, 0.3) * np.cos(n * angles + rng.uniform(0, 7)) for n in lobes))
    return radii / radii.max() * np.exp(1j * angles)


def placed(corners, radius=55, turn=0.0, shift=0j, side=150):
    return [(z.real, z.imag) for z in corners * radius * np.exp(1j * turn) + shift + side * (0.5 + 0.5j)]


def filled(corners, ink="black", paper="white", side=150, **placement):
    """A flat shape with smooth edges."""
    image = Image.new("RGB", (3 * side, 3 * side), paper)
    ImageDraw.Draw(image).polygon([(3 * x, 3 * y) for x, y in placed(corners, side=side, **placement)], fill=ink)
    return image.reduce(3)


def picture(image):
    pixels = np.ascontiguousarray(image)
    return Picture(pixels, pixels.shape[1::-1])


def outlined(corners, ink="black", paper="white", pen=3, gaps=(), side=400, **placement):
    """A shape drawn in pen. Each of `gaps` is a corner at which the pen lifts for four."""
    image = Image.new("RGBA", (side, side), paper)
    points = placed(corners, side=side, **{"radius": 0.4 * side, **placement})
    for i, point in enumerate(points):
        if not any(0 <= i - gap < 4 for gap in gaps):
            ImageDraw.Draw(image).line([points[i - 1], point], ink, pen)
            ImageDraw.Draw(image).circle(point, pen / 2 - 0.5, ink)
    return image
