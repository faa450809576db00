"""TIFF, with a file that ends early called truncated."""

import os
from typing import IO

from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from cbir.images.exemption import exempt
from cbir.images.failures import Unreadable

_BIGTIFF = 43


def open_image(stream: IO[bytes], name: str) -> TiffImageFile:
    header = stream.read(16)
    directory = ImageFileDirectory_v2(header if header[2] == _BIGTIFF else header[:8]).next
    if directory >= stream.seek(0, os.SEEK_END):  # Most writers put it last. Pillow would warn of corrupt EXIF.
        raise Unreadable("the file is truncated (it ends before its TIFF directory)")
    stream.seek(0)
    with exempt():
        return _Tiff(stream, name)


class _Tiff(TiffImageFile):
    def load_prepare(self) -> None:
        with exempt():  # Pillow 11 and 12 check here
            super().load_prepare()
