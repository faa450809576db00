"""JPEG, opened for its pixels alone."""

from typing import IO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from cbir.images.exemption import exempt


def open_image(stream: IO[bytes], name: str = "") -> JpegImageFile:
    """Unlike Pillow's opener, this does not look for the further views of an MPO file."""
    with exempt():
        return _Jpeg(stream, name)


class _Jpeg(JpegImageFile):
    def getexif(self) -> Image.Exif:
        """Pillow would parse all EXIF on opening, to learn the dots per inch, and warn of any damage to it."""
        return Image.Exif()
