"""The preview that an index keeps of a picture: a baseline JPEG file with the example tables of ITU-T T.81, annex K."""

import functools
import struct

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir.errors import IndexFileError
from cbir.images.pixels import pixels_of
from cbir.records import Bytes
from cbir_core import jpeg

MAX_PREVIEW_PIXELS = 1 << 18  # A damaged index must not be able to claim gigabytes.
STEP_PERCENT = 70  # What libjpeg calls quality 65.

# Quantisation steps of luma and of chroma, in zigzag order.
_STEPS = (
    "16 11 12 14 12 10 16 14 13 14 18 17 16 19 24 40 26 24 22 22 24 49 35 37 29 40 58 51 61 60 57 51 56 55 64 72 92 78"
    " 64 68 87 69 55 56 80 109 81 87 95 98 103 104 103 62 77 113 121 112 100 120 92 101 103 99",
    "17 18 18 24 21 24 47 26 26 47 99 66 56 66" + " 99" * 50,
)
# Each Huffman table's number, how many of its codes have each length from 1 to 16, and its first symbols.
# The rest of an AC table's symbols follow in ascending order.
_HUFFMAN = (
    (0x00, "00010501010101010100000000000000", "000102030405060708090a0b"),
    (0x10, "0002010303020403050504040000017d",
     "01020300041105122131410613516107227114328191a1082342b1c11552d1f02433627282"),
    (0x01, "00030101010101010101010000000000", "000102030405060708090a0b"),
    (0x11, "00020102040403040705040400010277",
     "000102031104052131061241510761711322328108144291a1b1c109233352f0156272d10a162434e125f1"),
)  # fmt: skip
_JFIF = b"JFIF\0\1\1\0\0\1\0\1\0\0"  # Version 1.1, square pixels, no thumbnail.
_SIZE = struct.Struct(">HH")


def encode_preview(pixels: Bytes) -> bytes:
    tables = _tables()
    scan = jpeg.encode_scan(pixels, tables.steps, tables.codes).replace(b"\xff", b"\xff\0")
    return b"".join((tables.before_size, _SIZE.pack(*pixels.shape[:2]), tables.after_size, scan, b"\xff\xd9"))


def decode_preview(preview: bytes) -> Bytes:
    """The pixels of a preview from an index file, which may be damaged."""
    tables = _tables()
    start = len(tables.before_size)
    try:
        if not (preview.startswith(tables.before_size) and preview.startswith(tables.after_size, start + _SIZE.size)):
            raise ValueError("its header is wrong")
        height, width = _SIZE.unpack_from(preview, start)
        if not 0 < width * height <= MAX_PREVIEW_PIXELS:
            raise ValueError(f"it claims {width} x {height} pixels")
        return pixels_of(Image.frombytes("RGB", (width, height), preview, "jpeg", "RGB", ""))
    except ValueError as error:
        raise IndexFileError(f"a preview in the index is damaged: {error}") from error


class _Tables:
    """What all previews share: the coder's tables, and the header around the height and width."""

    def __init__(self) -> None:
        self.steps = ((np.array([row.split() for row in _STEPS], int) * STEP_PERCENT + 50) // 100).astype(np.uint8)
        huffman = [(number, bytes.fromhex(counts), _symbols(number, first)) for number, counts, first in _HUFFMAN]
        self.codes = np.stack([_codes(counts, symbols) for _, counts, symbols in huffman])
        quantisation = b"".join(_segment(0xDB, bytes([i]) + row.tobytes()) for i, row in enumerate(self.steps))
        self.before_size = b"\xff\xd8" + _segment(0xE0, _JFIF) + quantisation + b"\xff\xc0\0\x11\x08"
        self.after_size = (
            bytes.fromhex("03 012200 021101 031101")  # Each component's number, sampling and quantisation table.
            + b"".join(_segment(0xC4, bytes([number]) + counts + symbols) for number, counts, symbols in huffman)
            + _segment(0xDA, bytes.fromhex("03 0100 0211 0311 003f00"))  # Their Huffman tables; all frequencies.
        )


_tables = functools.cache(_Tables)


def _symbols(table_number: int, first_symbols: str) -> bytes:
    first = bytes.fromhex(first_symbols)
    is_ac = table_number >= 0x10
    return first + bytes(symbol for symbol in range(256) if is_ac and 1 <= symbol % 16 <= 10 and symbol not in first)


def _codes(counts: bytes, symbols: bytes) -> NDArray[np.uint16]:
    """Each symbol's code and its length. Codes count upwards, and gain zeros on the right as they lengthen."""
    lengths = np.repeat(np.arange(1, 17), list(counts))
    shares = 1 << (16 - lengths)
    codes = np.ones((256, 2), np.uint16)
    codes[list(symbols)] = np.column_stack([(np.cumsum(shares) - shares) // shares, lengths])
    return codes


def _segment(marker: int, content: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content
