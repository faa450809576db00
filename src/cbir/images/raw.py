"""Camera raw files, through rawpy. The picture is the camera's own JPEG where the file holds a large one."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import rawpy
from PIL import ExifTags, Image, ImageFile

from cbir.images import jpeg
from cbir.images.orientation import exif_orientation

MIN_PREVIEW_SIDE = 1024
MAX_FILE_SIZE = 512 << 20  # rawpy reads all of a file before it says whether it is raw.

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)  # LibRaw's bits mirror, flip and transpose; EXIF has its own numbers.


def open_image(stream: BinaryIO, name: str) -> ImageFile.ImageFile:
    if stream.seek(0, os.SEEK_END) > MAX_FILE_SIZE:
        raise SyntaxError("too long for a raw file")
    stream.seek(0)
    sensor = rawpy.RawPy()
    try:
        sensor.open_buffer(stream)
    except rawpy.LibRawError as error:
        raise SyntaxError(error) from error
    return _preview(sensor) or _Developed(stream, sensor)


def _preview(sensor: Any) -> ImageFile.ImageFile | None:
    try:
        thumbnail = sensor.extract_thumb()
        preview = jpeg.open_image(io.BytesIO(thumbnail.data))
    except (rawpy.LibRawError, SyntaxError, OSError):  # There is none, or it is a bitmap, or it is damaged.
        return None
    if max(preview.size) < MIN_PREVIEW_SIDE:
        return None
    if exif_orientation(preview.info) is None:
        preview.info["exif"] = _orientation_as_exif(sensor)
    return preview


def _orientation_as_exif(sensor: Any) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = _ORIENTATION_OF_FLIP[sensor.sizes.flip & 7]
    return exif.tobytes()


class _Developed(ImageFile.ImageFile):
    """The sensor's data, developed on loading with the camera's white balance."""

    format = "RAW"

    def __init__(self, stream: BinaryIO, sensor: Any) -> None:
        self._sensor = sensor
        self._halved = False
        super().__init__(stream)

    def _open(self) -> None:
        self._mode = "RGB"
        self._size = self._sensor.sizes.width, self._sensor.sizes.height
        self.info["exif"] = _orientation_as_exif(self._sensor)

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> tuple[str, tuple[int, int, float, float]] | None:
        """Take each 2 x 2 cell of the sensor as one pixel, which spares demosaicing."""
        if not size or 2 * size[0] > self.width or 2 * size[1] > self.height:
            return None
        box = 0, 0, self.width / 2, self.height / 2
        self._halved, self._size = True, ((self.width + 1) // 2, (self.height + 1) // 2)
        return self.mode, box

    def load(self) -> Any:
        if self._sensor:
            # LibRaw's OpenMP workers last as long as the thread that calls it, and a fork would leave that one stuck.
            with self._sensor as sensor, ThreadPoolExecutor(1) as pool:
                pixels = pool.submit(
                    sensor.postprocess, use_camera_wb=True, half_size=self._halved, user_flip=0
                ).result()
            developed = Image.fromarray(pixels.squeeze()).convert("RGB")
            # A sensor with oblong or diagonal cells develops to another size than its header gives.
            self.im, self._sensor = developed.resize(self.size).im, None
        return Image.Image.load(self)
