"""Writing drawings without ever writing over a user's picture."""

from contextlib import suppress

import click
from PIL import ExifTags, Image

import cbir

_MAKERS = "cbir", "Matplotlib"


def check_free(path: str) -> None:
    """An earlier drawing may be replaced, and so may a file that is no picture."""
    try:
        cbir.load_image(path, max_side=1)
    except cbir.ImageError:
        return
    with suppress(OSError), Image.open(path) as image:
        if str(image.info.get("Software") or image.getexif().get(ExifTags.Base.Software)).startswith(_MAKERS):
            return
    raise click.UsageError(f"this would write over the picture {path}; choose another name")


def save_drawing(image: Image.Image, path: str) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _MAKERS[0]
    image.save(path, exif=exif)
