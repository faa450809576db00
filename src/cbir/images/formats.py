"""Which decoder opens a file, and how much memory it will take.

This is the loop of `Image.open`, over Pillow's own register of decoders, with three differences: our limit on pixels
stands in for Pillow's process-wide one; only the formats below are tried, so Ghostscript is never started; and when a
decoder recognises a file but cannot open it, its reason is kept.
"""

import importlib
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from PIL import ExifTags, Image, ImageFile

from cbir.images.failures import Unreadable, detail_of
from cbir.images.files import Encoded
from cbir.images.limits import check_size

READ_SIZE = 1 << 22  # Pillow's 64 kB would have a decoder stop and take the GIL dozens of times a photo.

Opener = Callable[[IO[bytes], str], ImageFile.ImageFile]
Recogniser = Callable[[bytes], bool | str] | None


class Format(NamedTuple):
    name: str  # As Pillow registers it.
    module: str  # Importing it provides the decoder: a Pillow plug-in, or one of ours with an `open_image`.
    suffixes: str
    working_memory: int = 0  # Bytes a pixel that the decoder holds, besides the image that it fills.
    package: str | None = None  # What to install, if Pillow lacks the decoder.


JPEG = Format("JPEG", "cbir.images.jpeg", ".jpg .jpeg .jpe .jfif .jif .mpo")
TIFF = Format("TIFF", "cbir.images.tiff", ".tif .tiff")
HEIF = Format("HEIF", "pillow_heif", ".heic .heif .heics .heifs .hif", 12, "pillow-heif")
JXL = Format("JXL", "cbir.images.jxl", ".jxl", 16, "pillow-jxl-plugin")
RAW_SUFFIXES = (
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .k25 .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .raw .rw2"
    " .rwl .sr2 .srf .srw .x3f"
)
RAW = Format("RAW", "cbir.images.raw", RAW_SUFFIXES, 16, "rawpy")
FORMATS = (
    JPEG,
    Format("PNG", "PIL.PngImagePlugin", ".png .apng"),
    Format("WEBP", "PIL.WebPImagePlugin", ".webp", 15),
    Format("GIF", "PIL.GifImagePlugin", ".gif", 1),
    Format("BMP", "PIL.BmpImagePlugin", ".bmp"),
    TIFF,
    Format("AVIF", "cbir.images.avif", ".avif .avifs", 12),
    Format("PPM", "PIL.PpmImagePlugin", ".pbm .pgm .ppm .pnm .pfm"),
    Format("JPEG2000", "PIL.Jpeg2KImagePlugin", ".jp2 .j2k .jpf .jpx", 20),
    Format("PSD", "PIL.PsdImagePlugin", ".psd"),
    Format("QOI", "PIL.QoiImagePlugin", ".qoi", 8),
    Format("ICO", "PIL.IcoImagePlugin", ".ico"),
    Format("DDS", "PIL.DdsImagePlugin", ".dds"),
    Format("DIB", "PIL.BmpImagePlugin", ".dib"),
    Format("PCX", "PIL.PcxImagePlugin", ".pcx"),
    Format("TGA", "PIL.TgaImagePlugin", ".tga"),
    HEIF,
    JXL,
    RAW,
)
FORMAT_NAMED = {format.name: format for format in FORMATS} | {"MPO": JPEG}

# A suffix only says which decoder to ask first.
_ORDERS = {
    suffix: (first, *(format for format in FORMATS if format is not first))
    for first in FORMATS
    for suffix in first.suffixes.split()
}
IMAGE_SUFFIXES = frozenset(_ORDERS)


def open_image(file: Encoded) -> ImageFile.ImageFile:
    """The file's first frame, not yet decoded."""
    prefix = file.stream.read(16)
    if not prefix:
        raise Unreadable("the file is empty")
    order = _ORDERS.get(file.suffix, FORMATS)
    expected = None if order is FORMATS else order[0]
    complaint = None
    missing = []
    for format in order:
        try:
            opener, recognises = _decoder(format)
        except ImportError:
            missing.append(format)
            continue
        if recognises and recognises(prefix) is not True:
            continue
        file.stream.seek(0)
        try:
            image = opener(file.stream, "")
        except (SyntaxError, ValueError, OSError, RuntimeError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            if recognises and not complaint:
                complaint = f"the {format.name} file is truncated, damaged or of a rare kind ({detail_of(error)})"
            continue
        if format is TIFF and (RAW in missing or _is_raw_thumbnail(image, prefix)):
            expected, complaint = RAW, "the camera raw file is truncated, damaged or from a camera that LibRaw lacks"
            continue
        check_size(*image.size)
        return image
    raise Unreadable(_refusal(expected, complaint, missing))


def _decoder(format: Format) -> tuple[Opener, Recogniser]:
    module = importlib.import_module(format.module)
    if format is RAW:
        return module.open_image, None
    if format is HEIF and format.name not in Image.OPEN:
        module.register_heif_opener()
    opener, recognises = Image.OPEN[format.name]
    return getattr(module, "open_image", opener), recognises


def _is_raw_thumbnail(tiff: Any, prefix: bytes) -> bool:
    """Whether a TIFF's first page only stands in for a camera's sensor data, which lies further on."""
    tags, names = tiff.tag_v2, ExifTags.Base
    reduced = tags.get(names.NewSubfileType, 0) & 1
    return names.DNGVersion in tags or prefix[8:11] == b"CR\x02" or bool(reduced and names.Make in tags)


def _refusal(expected: Format | None, complaint: str | None, missing: list[Format]) -> str:
    install = 'pip install "cbir[photos]"'
    if expected and expected in missing:
        return f"{expected.name} files need the package {expected.package}: {install}"
    cause = complaint or "not an image, or not in a format that cbir reads"
    if not missing:
        return cause
    return f"{cause}; {install} adds {', '.join(f'{format.package} for {format.name}' for format in missing)}"


def decode(image: ImageFile.ImageFile) -> None:
    """Load an image from `open_image`."""
    image.decodermaxblock = READ_SIZE
    image.load()


def memory_to_decode(image: ImageFile.ImageFile, full_size: tuple[int, int]) -> int:
    """About the most bytes that loading `image` will hold, given its size before any `draft`."""
    pixel_size = 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4
    format = FORMAT_NAMED[image.format or ""]
    working = format.working_memory
    if format is TIFF:  # libtiff may hold the picture as one strip, and Pillow copies it to turn it upright.
        working = max(pixel_size, sum(image.tag_v2.get(ExifTags.Base.BitsPerSample, ())) // 8)  # type: ignore[attr-defined]
    memory = image.width * image.height * (pixel_size + working)
    if format is JPEG and image.info.get("progressive"):  # Two bytes for every coefficient, at any scale.
        samplings = [across * down for _, across, down, _ in image.layer]  # type: ignore[attr-defined]
        memory += 2 * full_size[0] * full_size[1] * sum(samplings) // max(samplings)
    return memory
