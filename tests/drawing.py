"""Pictures that tests draw for themselves."""

import io

import numpy as np
from PIL import Image, ImageDraw


def scene(seed, size=(384, 256)):
    """A detailed, colourful picture. Different seeds give unrelated ones."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.integers(0, 256, (3, 4, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(image)
    palette = rng.integers(0, 256, (4, 3))
    for i in range(60):
        centre, radius = rng.random(2) * size, min(size) * 0.6 / (i + 4) ** 0.7
        corners = centre + rng.normal(0, radius, (rng.integers(3, 6), 2))
        colour = np.clip(palette[i % 4] + rng.normal(0, 25, 3), 0, 255)
        draw.polygon(corners.ravel().tolist(), fill=tuple(colour.astype(int).tolist()))
    return image


def encoded(image, format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
