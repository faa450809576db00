"""Camera raw files that tests draw for themselves."""

import struct

import numpy as np
from drawing import encoded

XYZ_TO_SRGB = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.2040, 1.0570]
BYTE, TEXT, SHORT, LONG, RATIO, SIGNED_RATIO = 1, 2, 3, 4, 5, 10
PACKING = {BYTE: "B", TEXT: "B", SHORT: "H", LONG: "I", RATIO: "I", SIGNED_RATIO: "i"}


def dng(image, orientation=1, preview=None):
    """`image` as an sRGB sensor behind a Bayer filter records it. The first page is a JPEG of `preview`, or a speck."""
    light = (np.asarray(image) / 255) ** 2.2
    rows, columns = np.indices(light.shape[:2])
    mosaic = (light[rows, columns, rows % 2 + columns % 2] * 65535).astype("<u2").tobytes()
    file = bytearray(b"II*\0\0\0\0\0")

    def append(content):
        file.extend(content + bytes(len(content) % 2))
        return len(file) - len(content) - len(content) % 2

    def page(size, content, tags):
        tags |= {256: (LONG, size[:1]), 257: (LONG, size[1:]), 278: (LONG, size[1:])}
        tags |= {273: (LONG, [append(content)]), 279: (LONG, [len(content)])}
        entries = b""
        for tag, (kind, values) in sorted(tags.items()):
            packed = struct.pack(f"<{len(values)}{PACKING[kind]}", *values)
            count = len(values) // 2 if kind in (RATIO, SIGNED_RATIO) else len(values)
            field = packed if len(packed) <= 4 else struct.pack("<I", append(packed))
            entries += struct.pack("<HHI4s", tag, kind, count, field)
        return append(struct.pack("<H", len(tags)) + entries + bytes(4))

    sensor = {
        254: (LONG, [0]),  # the main image
        258: (SHORT, [16]),  # bits a sample
        259: (SHORT, [1]),  # not compressed
        262: (SHORT, [32803]),  # a colour filter array
        277: (SHORT, [1]),  # samples a pixel
        33421: (SHORT, [2, 2]),  # the filter's size
        33422: (BYTE, [0, 1, 1, 2]),  # and colours
    }
    first = {
        254: (LONG, [1]),  # a reduced image
        258: (SHORT, [8, 8, 8]),
        259: (SHORT, [7 if preview else 1]),
        262: (SHORT, [6 if preview else 2]),
        271: (TEXT, b"Test\0"),  # make
        272: (TEXT, b"Drawn\0"),  # model
        274: (SHORT, [orientation]),
        277: (SHORT, [3]),
        330: (LONG, [page(image.size, mosaic, sensor)]),
        50706: (BYTE, [1, 4, 0, 0]),  # DNG's version
        50721: (SIGNED_RATIO, [part for value in XYZ_TO_SRGB for part in (round(value * 10000), 10000)]),
        50728: (RATIO, [1] * 6),  # white, as shot
    }
    start = page(preview.size, encoded(preview, quality=95), first) if preview else page((2, 2), bytes(12), first)
    file[4:8] = struct.pack("<I", start)
    return bytes(file)
