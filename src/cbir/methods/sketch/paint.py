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
        painted = np.pad(pixels.min(axis=2) < NEAR_WHITE, 1, mode="edge")
        # The rim of a blob is blended with the paper.
        core = depth(painted) > 1
        rows, columns = np.nonzero((core if core.any() else painted if painted.any() else ~painted)[1:-1, 1:-1])
        mixed = Image.fromarray(pixels[np.newaxis, rows, columns]).quantize(kernel.PAINT_LIMIT, Image.Quantize.FASTOCTREE)
        used, paints = np.unique(np.asarray(mixed)[0], return_inverse=True)

        (height, width, _), side = pixels.shape, kernel.GRID_SIDE
        cells = rows * side // height * side + columns * side // width
        amounts = np.bincount(paints * side**2 + cells, minlength=len(used) * side**2).reshape(len(used), -1)
        return cls(np.array(mixed.getpalette(), np.uint8).reshape(-1, 3)[used], amounts.astype(np.int16))

    def distances(self, regions: Bytes, layouts: Bytes, threads: int = 1) -> Distances:
        """How badly it matches each picture, from 0 to 1, given their `REGIONS` and `LAYOUT` records."""
        out = np.empty(len(layouts), np.float32)
        for_ranges(
            lambda part: kernel.scan(*self, regions[part], layouts[part], out[part]), len(out), threads, _RECORDS_PER_THREAD
        )
        return out
