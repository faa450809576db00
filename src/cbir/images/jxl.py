"""JPEG XL, with decoding put off until `load`.

The plug-in decodes a file as it opens it, before its size could be checked or its memory reserved. So the size is read
here, from the first bits of the codestream (the layout is `SizeHeader` in libjxl).
"""

import os
import struct
from typing import IO, Any

from PIL import Image, ImageFile
from pillow_jxl.JpegXLImagePlugin import JXLImageFile

_SIGNATURE = b"\xff\x0a"
_ASPECT_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def open_image(stream: IO[bytes], name: str) -> ImageFile.ImageFile:
    return _Deferred(stream, name)


class _Deferred(ImageFile.ImageFile):
    """Its mode, and its size if it is turned, are known only once it is loaded."""

    format = "JXL"

    def _open(self) -> None:
        assert self.fp
        _seek_codestream(self.fp)
        header = _Bits(self.fp.read(16))
        small = header.take(1)
        height = header.take_side(small)
        if ratio := header.take(3):
            width = height * _ASPECT_RATIOS[ratio - 1][0] // _ASPECT_RATIOS[ratio - 1][1]
        else:
            width = header.take_side(small)
        all_default, extra_fields = header.take(1), header.take(1)
        self._turned = not all_default and extra_fields and header.take(3)
        self._mode, self._size = "RGB", (width, height)

    def load(self) -> Any:
        if self.fp:
            self.fp.seek(0)
            decoded = _Decoded(self.fp)
            decoded.load()  # type: ignore[no-untyped-call]
            self.im, self.info, self._mode, self._size = decoded.im, decoded.info, decoded.mode, decoded.size
            self.fp = None
            if self._turned and not decoded.jpeg:  # libjxl has turned it, and EXIF says so again.
                self.info.pop("exif", None)
        return Image.Image.load(self)


class _Decoded(JXLImageFile):
    def load_prepare(self) -> None:
        """The plug-in gives its tile as a plain tuple, which Pillow 13 does not take."""
        self.tile = [ImageFile._Tile(*tile) for tile in self.tile]
        super().load_prepare()


def _seek_codestream(stream: IO[bytes]) -> None:
    """Move past the signature of a bare codestream, or of one in a container of boxes."""
    while (head := stream.read(2)) != _SIGNATURE:
        length, kind = struct.unpack(">I4s", head + stream.read(6))
        if length == 1:
            length = struct.unpack(">Q", stream.read(8))[0] - 8
        if kind in (b"jxlc", b"jxlp"):
            stream.seek(2 if kind == b"jxlc" else 6, os.SEEK_CUR)  # A partial codestream has a number first.
            return
        stream.seek(max(length - 8, 0), os.SEEK_CUR)


class _Bits:
    def __init__(self, content: bytes) -> None:
        self._bits = int.from_bytes(content, "little")

    def take(self, count: int) -> int:
        self._bits, value = divmod(self._bits, 1 << count)
        return value

    def take_side(self, small: int) -> int:
        return 8 * (self.take(5) + 1) if small else self.take((9, 13, 18, 30)[self.take(2)]) + 1
