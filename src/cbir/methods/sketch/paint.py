"""Matching blobs of paint with the colours of pictures' regions, and with where those lie."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir.images import Picture
from cbir.images.colour import NEAR_WHITE
from cbir.methods.contract import Column
from cbir.methods.scan import Distances
from cbir.methods.segmentation import cluster_blocks
from cbir.methods.sketch.rooms import depth
from cbir.parallel import for_ranges
from cbir.records import Bytes
from cbir_core import layout as kernel

# Each colour takes as long to match, and one with less of the paint than this is mostly a blend of two others.
_LEAST_SHARE = 0.01
_RECORDS_PER_THREAD = 8192


def _describe(picture: Picture) -> Bytes:
    record = np.empty(kernel.RECORD_BYTES, np.uint8)
    kernel.describe(picture.analysed(cluster_blocks).labels, record)
    return record


# It numbers the regions as `REGIONS` does, so a change to the clustering raises the versions of both.
LAYOUT = Column("layout", version=1, width=kernel.RECORD_BYTES, describe=_describe)


class Paint(NamedTuple):
    """A few RGB `colours`, and the number of pixels of each in each cell of the layout's grid."""

    colours: Bytes
    amounts: NDArray[np.int16]

    @classmethod
    def of(cls, pixels: Bytes) -> Self:
        """All that is not white paper. A blank page is taken for white paint."""
        painted = pixels.min(axis=2) < NEAR_WHITE
        core = depth(painted) > 1  # the rim of a blob is blended with the paper
        rows, columns = np.nonzero(next(mask for mask in (core, painted, ~painted) if mask.any()))
        strip = Image.fromarray(pixels[np.newaxis, rows, columns])
        strip = strip.quantize(kernel.PAINT_LIMIT, Image.Quantize.FASTOCTREE)
        palette = np.array(strip.getpalette(), np.uint8).reshape(-1, 3)

        (height, width, _), side = pixels.shape, kernel.GRID_SIDE
        amounts = np.zeros((len(palette), side * side), np.int16)
        np.add.at(amounts, (np.asarray(strip)[0], rows * side // height * side + columns * side // width), 1)
        used = amounts.sum(axis=1) >= _LEAST_SHARE * len(rows)
        return cls(palette[used], amounts[used])

    def distances(self, regions: Bytes, layouts: Bytes, threads: int = 1) -> Distances:
        """How badly it matches each picture, from 0 to 1, given their `REGIONS` and `LAYOUT` records."""

        def scan(part: slice) -> None:
            kernel.scan(self.colours, self.amounts, regions[part], layouts[part], out[part])

        out = np.empty(len(layouts), np.float32)
        for_ranges(scan, len(out), threads, _RECORDS_PER_THREAD)
        return out
