"""The steps from a source of pixels to a small, upright sRGB picture: draft, decode, shrink, correct, turn."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray
from PIL import Image, ImageFile

from cbir.errors import RegionError
from cbir.images import files
from cbir.images.arrays import checked_pixels
from cbir.images.colour import to_srgb
from cbir.images.failures import Unreadable
from cbir.images.formats import FORMAT_NAMED, decode, memory_to_decode, open_image
from cbir.images.limits import check_memory, check_size, reserved
from cbir.images.orientation import orientation_of
from cbir.images.picture import Picture
from cbir.images.shrink import Size, shrink_array, shrink_image
from cbir.records import Box

MEMORY_TO_RENDER = 20  # Bytes for each pixel of the result, on its way through the later steps.


class Request(NamedTuple):
    """`fit` gives the size to shrink to. It must treat width and height alike, as they may yet be swapped."""

    fit: Callable[[int, int], Size]
    region: Box | None = None

    def box_in(self, size: Size) -> Box:
        if self.region is None:
            return 0, 0, *size
        left, top, right, bottom = self.region
        if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
            problem = "is empty" if left >= right or top >= bottom else "reaches outside the picture"
            raise RegionError(
                f"the region {self.region} {problem}: it is (left, top, right, bottom)"
                f" in a picture of {size[0]} x {size[1]} pixels"
            )
        return self.region


def render_file(file: files.Encoded, request: Request) -> Picture:
    image = open_image(file)
    full_size = image.size
    part = _size_of(request.region) if request.region else full_size
    if min(part) < 1:
        part = full_size  # An empty region is refused once the upright size is known.
    small = request.fit(*part)
    drafted = _draft(image, min(part[0] / small[0], part[1] / small[1]))
    memory = memory_to_decode(image, full_size)
    check_memory(memory, *full_size)
    with reserved(memory + MEMORY_TO_RENDER * small[0] * small[1]):
        try:
            decode(image)
            picture = _render(image, full_size if drafted else image.size, drafted or image.size, request)
            picture.is_sequence = _is_sequence(image)
            return picture
        finally:
            del image  # Free the memory before it is lent again.


def render_image(image: Image.Image, request: Request) -> Picture:
    """A caller's image. One that is fresh from `Image.open` is read again from its file, and so stays unloaded."""
    with files.lock_of(image):
        file = _unread_file(image)
        if not file:
            image.load()
    if file:
        with file:
            return render_file(file, request)
    if 0 in image.size:
        raise Unreadable(f"the image is empty: its size is {image.width} x {image.height}")
    return _render(image, image.size, image.size, request)


def render_array(array: NDArray[Any], request: Request) -> Picture:
    pixels = checked_pixels(array)
    box = left, top, right, bottom = request.box_in((pixels.shape[1], pixels.shape[0]))
    size = _size_of(box)
    return Picture(to_srgb(shrink_array(pixels[top:bottom, left:right], request.fit(*size)), {}), size)


def _is_sequence(image: Image.Image) -> bool:
    try:
        return bool(getattr(image, "is_animated", False))
    except Exception:  # A GIF looks for its second frame, which is there if it can be damaged.
        return True


def _unread_file(image: Image.Image) -> files.Encoded | None:
    # WebP, AVIF and JPEG XL have no tiles until they are loaded.
    if not (isinstance(image, ImageFile.ImageFile) and (image.tile or (image.fp and not vars(image).get("_im", True)))):
        return None
    if image.format == "EPS":
        raise Unreadable("EPS is not read, as that would start Ghostscript")
    if image.fp is None:
        raise Unreadable("its file was closed before its pixels were read")
    if image.format in FORMAT_NAMED and image.tell() == 0 and not image.decoderconfig:
        return files.from_file(image.fp)
    check_size(*image.size)
    return None


def _draft(image: ImageFile.ImageFile, ratio: float) -> tuple[float, float] | None:
    """Let the decoder shrink by up to `ratio`. If it will, give the picture's exact extent in the pixels to come."""
    if ratio < 2:
        return None
    drafted = image.draft(None, (math.ceil(image.width / ratio - 1e-6), math.ceil(image.height / ratio - 1e-6)))
    return drafted[1][2:] if drafted else None


def _render(loaded: Image.Image, full_size: Size, extent: tuple[float, float], request: Request) -> Picture:
    """The original's `full_size` spans `extent` pixels of the loaded image."""
    orientation = orientation_of(loaded.info)
    upright_size = orientation.turn_size(full_size)
    box = left, top, right, bottom = orientation.stored_box(request.box_in(upright_size), upright_size)
    (width, height), (across, down) = full_size, extent
    area = left * across / width, top * down / height, right * across / width, bottom * down / height
    size = _size_of(box)
    small = to_srgb(shrink_image(loaded, area, request.fit(*size)), loaded.info, inks=loaded.mode == "CMYK")
    return Picture(orientation.upright(small), orientation.turn_size(size))


def _size_of(box: Box) -> Size:
    return box[2] - box[0], box[3] - box[1]
